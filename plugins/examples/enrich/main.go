// Command enrich is a processor that adds the customer to each order, from a
// global table, and makes the customer's country the key.
package main

import (
	"errors"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func init() { processor.Register(setup) }

func main() {}

func setup(s *processor.Setup) (processor.Func, error) {
	customers, err := s.Global("customers")
	if err != nil {
		return nil, err
	}
	return func(c *processor.Context, r *plugin.Record) error {
		var order struct {
			CustomerID string `doc:"customer_id,required"`
		}
		err := r.Value.Decode(&order)
		if err != nil {
			return err
		}
		customer := customers.Get([]byte(order.CustomerID))
		if customer.IsNone() {
			return errors.New("unknown customer " + order.CustomerID)
		}
		if r.Key, err = customer.Get("country").Key(); err != nil {
			return err
		}
		if r.Key == nil {
			return errors.New("customer " + order.CustomerID + " has no country")
		}
		if r.Value, err = value.With(r.Value, "customer", customer); err != nil {
			return err
		}
		c.Emit(r)
		return nil
	}, nil
}
