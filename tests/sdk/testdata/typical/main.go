// Command typical does what processors commonly do to a record, and tells how
// many allocations it has made when it gets the key "report".
package main

import (
	"errors"
	"runtime"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

type order struct {
	ID      string  `doc:"id"`
	Country string  `doc:"country"`
	Amount  float64 `doc:"amount"`
	Items   int     `doc:"items"`
}

type totals struct {
	Orders  int64   `doc:"orders"`
	Revenue float64 `doc:"revenue"`
}

func init() { processor.Register(setup) }

func main() {}

func setup(s *processor.Setup) (processor.Func, error) {
	store, err := s.Store("totals")
	return func(c *processor.Context, r *plugin.Record) error {
		if string(r.Key) == "report" {
			return report(c, r)
		}
		var o order
		var t totals
		if err := errors.Join(r.Value.Decode(&o), store.Get([]byte(o.Country)).Decode(&t)); err != nil {
			return err
		}
		sum, err := value.Encode(totals{t.Orders + 1, t.Revenue + o.Amount})
		if err != nil {
			return err
		}
		store.Put([]byte(o.Country), sum)
		if r.Key, err = r.Value.Get("items").Key(); err != nil {
			return err
		}
		r.Value, err = value.With(r.Value, "before", t)
		r.Headers = r.Headers.With("order", []byte(o.ID))
		plugin.AddToCounter("orders", 1)
		c.Emit(r)
		return err
	}, err
}

func report(c *processor.Context, r *plugin.Record) (err error) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	r.Value, err = value.Encode(stats.Mallocs)
	c.Emit(r)
	return err
}
