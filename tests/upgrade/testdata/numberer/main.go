// Command numberer gives each value the field "number", which counts its key's records, and
// the field "by", which says what build did that. It is built with the last release's SDK.
package main

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// build is set by the linker.
var build string

func init() { processor.Register(setup) }

func main() {}

func setup(s *processor.Setup) (processor.Func, error) {
	numbers, err := s.Store("numbers")
	return func(c *processor.Context, r *plugin.Record) error {
		var number int64
		if err := numbers.Get(r.Key).Decode(&number); err != nil {
			return err
		}
		number++
		stored, err := value.Encode(number)
		if err != nil {
			return err
		}
		numbers.Put(r.Key, stored)
		if r.Value, err = value.With(r.Value, "number", number); err != nil {
			return err
		}
		if r.Value, err = value.With(r.Value, "by", build); err != nil {
			return err
		}
		c.Emit(r)
		return nil
	}, err
}
