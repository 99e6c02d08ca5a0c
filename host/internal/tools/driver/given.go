package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Given is an entry that a store holds before the pipeline starts.
type Given struct {
	Store *plan.Store
	state.Entry
	// Beside is an input of the store's task. The entry lies in the partition that Write would give it.
	Beside *kgo.Record
}

// Refusal is why a pipeline does not start on the entries that it was given.
type Refusal struct{ error }

// give writes entries to the changelogs, and tries the migrations that they need, as a start does.
func (d *Driver) give(ctx context.Context, entries []Given) error {
	var old []*plan.Store
	for _, e := range entries {
		if err := d.place(e.Beside); err != nil {
			return fmt.Errorf("store %q: %w", e.Store.Name, err)
		}
		key, value := e.Logged()
		d.broker.Write(&kgo.Record{Topic: e.Store.Changelog, Partition: e.Beside.Partition, Key: key, Value: value, Timestamp: d.clock.now})
		if e.Version < e.Store.Options.Version && !slices.Contains(old, e.Store) {
			old = append(old, e.Store)
		}
	}
	for _, store := range old {
		trial, err := migration.NewTrial(d.broker.Connect(memory.Direct{}), d.pipeline.Plan, d.pipeline.Versions, store)
		if err == nil {
			err = trial.CatchUp(ctx)
			trial.Close()
		}
		if err != nil {
			return Refusal{err}
		}
	}
	return nil
}
