// Package deserializer makes a plugin a deserializer, which turns the bytes of
// a topic's keys or values into what processors see.
package deserializer

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Func converts r.Value.Data(), which holds the key when the setup's Part is
// "key". Null never reaches it. An error goes to the node's handler.
type Func func(r *plugin.Record) (value.Value, error)

// Register names the function that sets up each instance. Call it once, from init.
func Register(setup func(*plugin.Setup) (Func, error)) {
	guest.Register(guest.Deserializer, func(s *guest.Setup) (guest.Step, error) {
		deserialize, err := setup(&s.Setup)
		var result plugin.Record
		return func(e *guest.Event) (err error) {
			if result.Value, err = deserialize(&e.Record); err == nil {
				guest.Answer(guest.StatusResult, &result, "", "")
			}
			return err
		}, err
	})
}
