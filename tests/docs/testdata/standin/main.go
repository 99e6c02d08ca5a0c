// This plugin has every role and accepts any config. It is started, and never called.
package main

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/deserializer"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/handler"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/serializer"
)

func init() {
	processor.Register(func(*processor.Setup) (processor.Func, error) {
		return func(*processor.Context, *plugin.Record) error { return nil }, nil
	})
	deserializer.Register(func(*plugin.Setup) (deserializer.Func, error) { return nil, nil })
	serializer.Register(func(*plugin.Setup) (serializer.Func, error) { return nil, nil })
	handler.Register(func(*plugin.Setup) (handler.Func, error) { return nil, nil })
}

func main() {}
