// Package migration gives a plugin a migration, which turns a store's old entries
// into new ones when the pipeline raises the store's version.
//
//	func init() {
//		processor.Register(setup)
//		migration.Register(func(*migration.Setup) (migration.Func, error) {
//			return func(e *migration.Entry) (value.Value, error) {
//				var euros int64
//				if err := e.Value.Decode(&euros); err != nil {
//					return value.Value{}, err
//				}
//				return value.Encode(100 * euros)
//			}, nil
//		})
//	}
package migration

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Func returns the new value of an entry. Nothing, the zero Value, deletes it. An
// error leaves the entry as it is, and fails the migration.
//
// The host may ask about an entry several times, and stores only one answer. So the
// result must depend on nothing but the entry and the setup.
type Func func(e *Entry) (value.Value, error)

// Entry is an old entry of the store. It lasts until the function returns.
type Entry struct {
	Key   []byte
	Value value.Value
	// From is the version that the entry is at, and To the one that it must reach.
	// They may be more than one apart.
	From, To int64
}

// Setup describes the store that an instance migrates. Its Node and Config are
// those of the node that writes the store.
type Setup struct {
	plugin.Setup
	Store string
	// Version is the one that entries must reach.
	Version int64
}

// Register names the function that sets up each instance. Call it once, from init.
func Register(setup func(*Setup) (Func, error)) {
	guest.Register(guest.Migration, func(s *guest.Setup) (guest.Step, error) {
		migrate, err := setup(&Setup{Setup: s.Setup, Store: s.Stores[0], Version: s.Version})
		var entry Entry
		return func(e *guest.Event) error {
			entry = Entry{Key: e.Record.Key, Value: e.Record.Value, From: e.Record.Origin.Offset, To: s.Version}
			migrated, err := migrate(&entry)
			if err != nil {
				return err
			}
			guest.Answer(guest.StatusResult, &plugin.Record{Value: migrated}, "", "")
			return nil
		}, err
	})
}
