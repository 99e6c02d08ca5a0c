// Command go is the benchmark's Go processor, written as a user would: with struct tags.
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
	switch mode, _ := s.Config.Get("mode").Text(); mode {
	case "filter":
		return filter, nil
	case "enrich":
		customers, err := s.Global("customers")
		return func(c *processor.Context, r *plugin.Record) error { return enrich(customers, c, r) }, err
	case "aggregate":
		totals, err := s.Store("totals")
		return func(c *processor.Context, r *plugin.Record) error { return aggregate(totals, c, r) }, err
	}
	return nil, errors.New("unknown mode")
}

func filter(c *processor.Context, r *plugin.Record) error {
	var order struct {
		ID       int64  `doc:"id"`
		Product  string `doc:"product"`
		Amount   int64  `doc:"amount"`
		Quantity int64  `doc:"quantity"`
		Currency string `doc:"currency"`
	}
	err := r.Value.Decode(&order)
	if err != nil || order.Quantity <= 2 {
		return err
	}
	r.Value, err = value.Encode(struct {
		Order    int64  `doc:"order"`
		Product  string `doc:"product"`
		Total    int64  `doc:"total"`
		Currency string `doc:"currency"`
	}{order.ID, order.Product, order.Amount * order.Quantity, order.Currency})
	c.Emit(r)
	return err
}

func enrich(customers processor.Global, c *processor.Context, r *plugin.Record) error {
	customer, err := r.Value.Get("customer").Bytes()
	if err != nil {
		return err
	}
	r.Value, err = value.With(r.Value, "buyer", customers.Get(customer))
	c.Emit(r)
	return err
}

func aggregate(store processor.Store, c *processor.Context, r *plugin.Record) error {
	var totals struct {
		Orders  int64 `doc:"orders"`
		Revenue int64 `doc:"revenue"`
	}
	amount, err := r.Value.Get("amount").Int()
	if err != nil {
		return err
	}
	if err := store.Get(r.Key).Decode(&totals); err != nil {
		return err
	}
	totals.Orders++
	totals.Revenue += amount
	if r.Value, err = value.Encode(totals); err != nil {
		return err
	}
	store.Put(r.Key, r.Value)
	c.Emit(r)
	return nil
}
