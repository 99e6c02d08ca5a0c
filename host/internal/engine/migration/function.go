// Package migration runs the plugin function that converts a store's old entries to the store's current version.
//
// Start with [Function], which calls the plugin. Tasks use it, and store the results. A [Trial] uses it beforehand on
// the whole changelog, and stores nothing, so that a migration that fails can be refused.
package migration

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// MaxBatch is the most entries for one call.
const MaxBatch = 256

// Of returns the store's migration without a Convert function, for a copy of the store that runs no plugin. Such a copy
// can still keep or delete old entries.
func Of(store *plan.Store) state.Migration {
	how := store.Options.Migration.Name
	return state.Migration{Version: store.Options.Version, Keep: how == config.MigrateKeep, Empty: how == config.MigrateEmpty}
}

// Function is the migration of one partition of a store.
type Function struct {
	Store     *plan.Store
	Partition int32
	// Instance is the plugin instance for the slot Store.Migration.
	Instance *plugin.Instance
	// MaxEntryBytes is as in plugin.Scope.
	MaxEntryBytes int
}

// Check returns an error if the plugin has no migration.
func (f Function) Check() error {
	if f.Instance.Version.Has(abi.RoleMigration) {
		return nil
	}
	return fmt.Errorf("store %q has entries from before version %d, and plugin %q has no migration for them\n"+
		"  give it one, or say under the store what to do: `migration: keep` leaves them as they are, "+
		"`migration: empty` deletes them, and `migration: PLUGIN` has another plugin migrate them",
		f.Store.Name, f.Store.Options.Version, f.Store.Migration.Plugin.Name)
}

// Convert implements state.Migration.Convert. Its error is not a plugin.Fault, so it never goes to an error handler.
func (f Function) Convert(entries []state.Entry) error {
	var first error
	err := f.run(entries, func(index int, cause string) bool {
		first = fmt.Errorf("store %q, partition %d: plugin %q cannot migrate the key %s from version %d to %d: %s\n"+
			"  the entry is as it was; mend the migration, which may return null to delete an entry, and start again",
			f.Store.Name, f.Partition, f.Store.Migration.Plugin.Name, quote(entries[index].Key), entries[index].Version, f.Store.Options.Version, cause)
		first = logging.QuotingData(first, fmt.Sprintf("store %q, partition %d: plugin %q cannot migrate an entry", f.Store.Name, f.Partition, f.Store.Migration.Plugin.Name))
		return false
	})
	return errors.Join(err, first)
}

func quote(key []byte) string { return fmt.Sprintf("%.200q", key) }

// run replaces each entry with its migrated form, and calls failed for each entry that cannot be migrated. It stops
// when failed returns false.
func (f Function) run(entries []state.Entry, failed func(index int, cause string) bool) error {
	if err := f.Check(); err != nil {
		return err
	}
	for done, size := 0, MaxBatch; done < len(entries); {
		batch := entries[done:min(len(entries), done+size)]
		causes, err := f.call(batch)
		if err != nil {
			return err
		}
		if causes == nil {
			// Go on one entry at a time: limits apply to a single entry, and only then is it certain which entry is at
			// fault.
			size = 1
			continue
		}
		for i, cause := range causes {
			if cause != "" && !failed(done+i, logging.Printable(cause)) {
				return nil
			}
		}
		done += len(batch)
	}
	return nil
}

// call migrates entries in place, in one call to the plugin. It returns the cause of each entry's failure, or "" for a
// success. It returns nil if there are several entries and the call failed as a whole.
func (f Function) call(entries []state.Entry) (causes []string, err error) {
	frame := plugin.Frame{Partition: f.Partition, Records: make([]plugin.Record, len(entries))}
	for i, e := range entries {
		frame.Records[i] = plugin.Record{Key: e.Key, Kind: e.Kind, Value: e.Value, Offset: e.Version, StreamTime: -1}
	}
	reply, err := f.Instance.Call(&frame, nil)
	if err != nil && len(entries) == 1 {
		// Try once more: a fault counts only if it happens again on a new plugin instance.
		reply, err = f.Instance.Call(&frame, nil)
	}
	switch fault, isFault := errors.AsType[*plugin.Fault](err); {
	case isFault && len(entries) > 1:
		return nil, nil
	case isFault:
		return []string{string(fault.Kind) + ": " + fault.Message}, nil
	case err != nil:
		return nil, err
	case reply.RetryAt >= 0:
		return nil, fmt.Errorf("store %q: plugin %q asked the schema registry, which a migration may not do", f.Store.Name, f.Store.Migration.Plugin.Name)
	}
	causes = make([]string, len(entries))
	for i := range entries {
		causes[i] = f.accept(&entries[i], &reply.Records[i])
	}
	return causes, nil
}

func (f Function) accept(e *state.Entry, result *plugin.Record) (cause string) {
	switch size := len(e.Key) + len(result.Value); {
	case result.Status != abi.StatusResult && len(result.Value) == 0:
		return "it gave no reason"
	case result.Status != abi.StatusResult:
		return result.Fault().Message
	case size > f.MaxEntryBytes:
		return fmt.Sprintf("the new entry has %d bytes, past the limit of %d; raise max.request.size and the changelog's max.message.bytes", size, f.MaxEntryBytes)
	}
	e.Kind, e.Value = result.Kind, bytes.Clone(result.Value)
	return ""
}
