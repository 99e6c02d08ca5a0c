// Command forward is a Go processor that passes every record on.
package main

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
)

func init() {
	processor.Register(func(*processor.Setup) (processor.Func, error) {
		return func(c *processor.Context, r *plugin.Record) error {
			c.Emit(r)
			return nil
		}, nil
	})
}

func main() {}
