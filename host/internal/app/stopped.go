package app

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// StateRequest says what ReadState is to copy.
type StateRequest struct {
	// Name names a store or a global. Check must return an error if the pipeline has neither of that name.
	Name  string
	Check func(plan.View) error
	// Partition is nil for all partitions. Partition and Wanted only save work: more than they select may be copied.
	Partition *int32
	Wanted    func(key []byte) bool
	// Wait is how long to wait for open transactions. Stale does not wait, and reads only up to the first open one.
	Wait  time.Duration
	Stale bool
}

// ReadState copies a store or a global from Kafka to a temporary folder, and calls read with a client of that copy. It
// writes nothing to Kafka and joins no group. It does not use the state directory, which may be out of date or hold
// only some partitions.
func ReadState(ctx context.Context, cfg *config.Config, request StateRequest, log *slog.Logger, read func(*api.Client) error) (err error) {
	folder, err := os.MkdirTemp("", "wasmstreams-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	db, err := state.Open(&state.Dir{Path: folder}, cfg.Settings.CacheBytes, logging.Component(log, "state"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	return observe(ctx, cfg, change.Consent{}, log, func(in *instance) error {
		last, err := in.fleet.Last(ctx)
		if err != nil {
			return err
		}
		if err := request.Check(last.Plan.View()); err != nil {
			return err
		}
		in.db = db
		d := &deployment{instance: in, Pipeline: last.Pipeline, globals: task.NewGlobals(len(last.Plan.Globals))}
		named := func(store *plan.Store) bool { return store.Name == request.Name }
		for _, sub := range d.Plan.Subtopologies {
			if index := slices.IndexFunc(sub.Stores, named); index >= 0 {
				return d.readStore(ctx, sub, sub.Stores[index], last.InForce, request, read)
			}
		}
		return d.readGlobal(ctx, last.InForce, request.Name, read)
	})
}

// readGlobal loads the globals as a new instance would.
func (d *deployment) readGlobal(ctx context.Context, versions plugin.Versions, name string, read func(*api.Client) error) (err error) {
	consumer, err := global.ConsumeGlobals(d.settings, d.cluster, d.db, versions, d.taskContext("global"), time.Now)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, consumer.Close()) }()
	err = consumer.Initialize(ctx)
	for err == nil && consumer.Remaining() > 0 {
		err = errors.Join(consumer.PollAndUpdate(ctx), ctx.Err())
	}
	if err != nil {
		return err
	}
	index := slices.IndexFunc(d.Plan.Globals, func(sub *plan.Subtopology) bool { return sub.Stores[0].Name == name })
	err = errors.New("the global has not loaded")
	d.globals.Read(index, func(store *state.Store) { err = read(api.ClientOfCopies(name, true, []api.Copy{{Store: store}})) })
	return err
}
