// Command fraud is a stateful processor for card payments, keyed by card. A
// payment goes to the output "flagged", with a reason, when its card was used
// too often or in another country within a short time.
package main

import (
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

type config struct {
	Within      time.Duration `doc:"within"`
	MaxPayments int           `doc:"max_payments"`
}

// use is one payment. The store holds each card's latest.
type use struct {
	Time    int64  `doc:"time"`
	Country string `doc:"country"`
}

type check struct {
	config
	cards processor.Store
	// recent is only a buffer, which saves an allocation for each payment.
	recent []use
}

func init() { processor.Register(setup) }

func main() {}

func setup(s *processor.Setup) (_ processor.Func, err error) {
	k := check{config: config{Within: 10 * time.Minute, MaxPayments: 3}}
	if err := s.Config.DecodeStrict(&k.config); err != nil {
		return nil, err
	}
	if k.MaxPayments < 1 {
		return nil, &value.Error{Path: "max_payments", Problem: "must be at least 1"}
	}
	k.cards, err = s.Store("cards")
	return k.process, err
}

func (k *check) process(c *processor.Context, r *plugin.Record) error {
	if r.Key == nil {
		return errors.New("a payment needs its card as the key")
	}
	var payment struct {
		Country string `doc:"country,required"`
	}
	if err := r.Value.Decode(&payment); err != nil {
		return err
	}
	if err := k.cards.Get(r.Key).Decode(&k.recent); err != nil {
		return err
	}
	now := use{r.Timestamp, payment.Country}
	reason := k.suspicion(now)
	if err := k.remember(r.Key, now); err != nil {
		return err
	}
	if reason == "" {
		c.Emit(r)
		return nil
	}
	flagged, err := value.With(r.Value, "reason", reason)
	if err != nil {
		return err
	}
	r.Value = flagged
	c.EmitTo("flagged", r)
	plugin.AddToCounter("flagged_payments", 1)
	return nil
}

// suspicion says what is wrong with a payment, if anything.
func (k *check) suspicion(now use) string {
	near := 0
	for _, other := range k.recent {
		// Payments may arrive out of order.
		if max(now.Time-other.Time, other.Time-now.Time) > k.Within.Milliseconds() {
			continue
		}
		if other.Country != now.Country {
			return "also used in " + other.Country
		}
		near++
	}
	if near >= k.MaxPayments {
		return "too many payments"
	}
	return ""
}

// remember keeps a card's latest MaxPayments uses, which bounds its state.
func (k *check) remember(card []byte, now use) error {
	at := len(k.recent)
	for at > 0 && k.recent[at-1].Time > now.Time {
		at--
	}
	k.recent = slices.Insert(k.recent, at, now)
	state, err := value.Encode(k.recent[max(0, len(k.recent)-k.MaxPayments):])
	if err != nil {
		return err
	}
	k.cards.Put(card, state)
	return nil
}
