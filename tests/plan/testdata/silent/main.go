// A processor that declares nothing unless its config says to.
package main

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
)

func init() { processor.Register(setup) }

func main() {}

func setup(s *processor.Setup) (processor.Func, error) {
	var config struct {
		// Key names the field to take each record's key from.
		Key     string `doc:"key"`
		Write   bool   `doc:"write"`
		Declare bool   `doc:"declare"`
	}
	err := s.Config.Decode(&config)
	if err == nil && config.Declare {
		err = s.Declare(processor.Manifest{Keys: processor.KeysChanged})
	}
	var store processor.Store
	if err == nil && config.Write {
		store, err = s.Store(s.Stores[0])
	}
	return func(c *processor.Context, r *plugin.Record) (err error) {
		if config.Write {
			store.Put(r.Key, r.Value)
		}
		if config.Key != "" {
			r.Key, err = r.Value.Get(config.Key).Key()
		}
		c.Emit(r)
		return err
	}, err
}
