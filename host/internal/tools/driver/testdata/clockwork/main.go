// Command clockwork is a processor for tests that uses every clock. Its input
// is {"n": NUMBER}, and so is its output.
package main

import (
	"errors"
	"strconv"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func init() { processor.Register(setup) }

func main() {}

type config struct {
	// Mode is "churn" or "remind".
	Mode       string        `doc:"mode"`
	StreamTick time.Duration `doc:"stream_tick"`
	WallTick   time.Duration `doc:"wall_tick"`
}

type number struct {
	N int64 `doc:"n"`
}

type clockwork struct{ store processor.Store }

func setup(s *processor.Setup) (_ processor.Func, err error) {
	var cfg config
	if err := s.Config.DecodeStrict(&cfg); err != nil {
		return nil, err
	}
	var w clockwork
	w.store, err = s.Store(s.Stores[0])
	for clock, interval := range []time.Duration{cfg.StreamTick, cfg.WallTick} {
		if interval > 0 {
			s.Every(processor.Clock(clock), interval, w.report)
		}
	}
	if cfg.Mode == "remind" {
		s.OnTimer(w.deliver)
		return w.remind, err
	}
	s.OnTimer(w.ring)
	return w.churn, err
}

func read(v value.Value) int64 {
	var n number
	_ = v.Decode(&n) // What is absent counts as 0.
	return n.N
}

func write(n int64) value.Value {
	v, _ := value.Encode(number{n}) // A number always encodes.
	return v
}

// timer picks one of the three clocks, and a time that may have passed already.
func timer(c *processor.Context, r *plugin.Record, n int64, key []byte) processor.Timer {
	readings := [...]int64{c.StreamTime(), c.WallTime(), c.AdvanceWatermark(r.Timestamp)}
	return processor.Timer{Clock: processor.Clock(n % 3), Due: max(0, readings[n%3]+n%7*5-5), Key: key}
}

// mix folds n into the key's entry, so that any change of order shows in all later output.
func (w *clockwork) mix(c *processor.Context, key []byte, n, timestamp int64) int64 {
	n = (read(w.store.Get(key))*31 + n) % 1_000_003
	w.store.Put(key, write(n))
	c.Emit(&plugin.Record{Key: key, Value: write(n), Timestamp: timestamp})
	return n
}

// churn writes, emits and sets a timer. Only then does it fail, now and again.
func (w *clockwork) churn(c *processor.Context, r *plugin.Record) error {
	n := w.mix(c, r.Key, read(r.Value), r.Timestamp)
	t := timer(c, r, n, r.Key)
	c.SetTimer(t)
	if t.Due += 5; n%2 == 0 {
		c.CancelTimer(t)
	}
	switch {
	case n%149 == 0:
		panic("a trap")
	case n%13 == 0:
		return errors.New("an error")
	case n%17 == 0:
		w.store.Delete(r.Key)
	}
	return nil
}

func (w *clockwork) ring(c *processor.Context, t processor.Timer) error {
	n := w.mix(c, t.Key, t.Due+int64(t.Clock), c.StreamTime())
	if t.Due += n % 4; n%5 == 0 {
		c.SetTimer(t)
	}
	if n%11 == 0 {
		return errors.New("an error in a timer")
	}
	return nil
}

func (w *clockwork) report(c *processor.Context, now int64) error {
	sum := now
	for _, v := range w.store.Scan(processor.Range{}) {
		sum += read(v)
	}
	c.Emit(&plugin.Record{Key: []byte("sum"), Value: write(sum), Timestamp: max(0, c.StreamTime())})
	return nil
}

// remind holds each record back until its timer fires.
func (w *clockwork) remind(c *processor.Context, r *plugin.Record) error {
	n := read(r.Value)
	key := strconv.AppendInt(nil, n, 10)
	w.store.Put(key, write(n))
	c.SetTimer(timer(c, r, n, key))
	return nil
}

func (w *clockwork) deliver(c *processor.Context, t processor.Timer) error {
	if held := w.store.Get(t.Key); !held.IsNone() {
		c.Emit(&plugin.Record{Key: t.Key, Value: held, Timestamp: t.Due})
		w.store.Delete(t.Key)
	}
	return nil
}
