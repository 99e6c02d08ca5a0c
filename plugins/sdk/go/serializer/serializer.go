// Package serializer makes a plugin a serializer, which turns keys or values
// into the bytes that a sink writes.
package serializer

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Func converts r.Value, which holds the key's text form as raw bytes when the
// setup's Part is "key". Null never reaches it. A nil result is null, and the
// function may reuse the result's memory. An error goes to the node's handler.
type Func func(r *plugin.Record) ([]byte, error)

// Register names the function that sets up each instance. Call it once, from init.
func Register(setup func(*plugin.Setup) (Func, error)) {
	guest.Register(guest.Serializer, func(s *guest.Setup) (guest.Step, error) {
		serialize, err := setup(&s.Setup)
		return func(e *guest.Event) error {
			data, err := serialize(&e.Record)
			if err != nil {
				return err
			}
			var result plugin.Record
			if data != nil {
				result.Value = value.Raw(data)
			}
			guest.Answer(guest.StatusResult, &result, "", "")
			return nil
		}, err
	})
}
