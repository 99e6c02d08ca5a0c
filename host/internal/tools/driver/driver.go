// Package driver runs a whole pipeline through the stream loop that `run` uses, with
// topics in memory and a wall clock that moves only when told.
package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// maxStall is how long records may wait for a schema registry.
const maxStall = 30 * time.Second

var errStalled = fmt.Errorf("a record has waited %v for the schema registry; check schema.registry.url", maxStall)

// Driver is one instance with one thread, and the cluster that it works on.
type Driver struct {
	pipeline *app.Pipeline
	db       *state.DB
	layout   plan.Layout
	clock    clock
	broker   *memory.Broker
	network  memory.Network
	// committed holds the records of each topic, in the order of their writing.
	committed map[string][]*kgo.Record

	// plugins are the thread's. The thread is nil while the instance is down.
	thread  *stream.Stepper
	plugins plugin.Set
	globals *global.StateConsumer
	// globalsBehind says that a global's topic has records that it may not have read.
	globalsBehind bool
}

// New starts pipeline on empty topics, with the wall clock at now, in epoch
// milliseconds. Db serves one Driver at a time. The error is a Refusal if what is given cannot be migrated.
func New(ctx context.Context, pipeline *app.Pipeline, db *state.DB, now int64, given ...Given) (*Driver, error) {
	return newOnNetwork(ctx, pipeline, db, now, memory.Direct{}, given...)
}

func newOnNetwork(ctx context.Context, pipeline *app.Pipeline, db *state.DB, now int64, network memory.Network, given ...Given) (d *Driver, err error) {
	d = &Driver{pipeline: pipeline, db: db, clock: clock{time.UnixMilli(now)}, network: network, committed: map[string][]*kgo.Record{}}
	d.broker = memory.NewBroker(memory.Config{Now: d.clock.Now, TransactionTimeout: pipeline.Config.Settings.TransactionTimeout, OnCommitted: d.note})
	if d.layout, err = CreateTopics(d.broker, pipeline); err != nil {
		return nil, err
	}
	if err := d.give(ctx, given); err != nil {
		return nil, err
	}
	if err := d.start(ctx, false); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Driver) note(record *kgo.Record) {
	d.committed[record.Topic] = append(d.committed[record.Topic], record)
	d.globalsBehind = d.globalsBehind || slices.ContainsFunc(d.pipeline.Plan.Globals, func(sub *plan.Subtopology) bool { return sub.Reads(record.Topic) })
}

// start starts the instance. With losesDisk, its tasks restore from their changelogs alone.
func (d *Driver) start(ctx context.Context, losesDisk bool) (err error) {
	p := d.pipeline
	d.globals, err = global.ConsumeGlobals(p.Config.Settings, d.broker.Connect(memory.Direct{}), d.db, p.Versions, p.TaskContext(d.layout, "global"), d.clock.Now)
	if err != nil {
		return err
	}
	if err := d.globals.Initialize(ctx); err != nil {
		return err
	}
	d.globalsBehind = true
	if losesDisk {
		if err := d.removeClosedStores(); err != nil {
			return err
		}
	}
	return d.startThread(ctx)
}

func (d *Driver) startThread(ctx context.Context) (err error) {
	p := d.pipeline
	env := p.Environment(&d.clock, d.broker.Connect(d.network), d.db, "driver", d.layout)
	env.Member, env.Topics = soleMember{}, stream.NewTopics(env.Cluster, p.Config, map[string]map[string]string{})
	// The topics start empty, so there is no earlier record to pass over.
	env.Settings.AutoOffsetReset = "earliest"

	taskContext := p.TaskContext(d.layout, "task")
	// Nothing arrives while the driver works, so there is never an input to wait for.
	taskContext.MaxTaskIdle, taskContext.InputIsBounded = min(taskContext.MaxTaskIdle, 0), true
	taskContext.EarliestPresent = time.Now().UnixMilli()
	if d.plugins, err = p.Versions.Start(p.Plan, p.Plan.Subtopologies...); err != nil {
		return err
	}
	taskContext.Plugins = d.plugins
	if d.thread, err = stream.NewStepper(ctx, env, taskContext, true); err != nil {
		return err
	}

	var all group.Assignment
	for _, info := range env.Tasks() {
		all.Active = append(all.Active, info.ID)
	}
	if err := d.thread.Assign(all); err != nil {
		return err
	}
	return d.thread.AwaitStart()
}

func (d *Driver) stop() (err error) {
	if d.thread != nil {
		err = d.thread.Close()
	}
	if d.globals != nil {
		err = errors.Join(err, d.globals.Close())
	}
	d.thread, d.globals = nil, nil
	return err
}

func (d *Driver) removeClosedStores() error { return d.db.RemoveUnused(time.Now().Add(time.Hour)) }

// Restart stops the instance, and starts one that has none of its tasks' local state.
func (d *Driver) Restart(ctx context.Context) error {
	if err := d.stop(); err != nil {
		return err
	}
	return d.start(ctx, true)
}

// Close leaves the database empty.
func (d *Driver) Close() error { return errors.Join(d.stop(), d.removeClosedStores()) }

// Now reads the wall clock.
func (d *Driver) Now() int64 { return d.clock.now.UnixMilli() }

// Advance moves the wall clock.
func (d *Driver) Advance(span time.Duration) { d.clock.now = d.clock.now.Add(span) }

// Drain works until every input is processed and nothing is due, and then commits.
// After a failure it commits all that came before, as a process does when it stops.
func (d *Driver) Drain(ctx context.Context) error {
	var stalled time.Duration
	for committed := false; ctx.Err() == nil; {
		switch worked, err := d.step(ctx); {
		case err != nil:
			return errors.Join(err, d.thread.Commit(false))
		case worked:
			stalled, committed = 0, false
		case !committed:
			// What the commit writes may be input in turn.
			if err := d.thread.Commit(false); err != nil {
				return err
			}
			committed = true
		case !d.thread.Paused():
			return nil
		case stalled >= maxStall:
			return errStalled
		default:
			time.Sleep(plugin.RetryDelay)
			stalled += plugin.RetryDelay
			d.Advance(plugin.RetryDelay)
		}
	}
	return ctx.Err()
}

// step brings the globals up to date, does one short piece of work, and reports whether there was any.
func (d *Driver) step(ctx context.Context) (worked bool, err error) {
	if err := d.updateGlobals(ctx); err != nil {
		return false, err
	}
	if worked, err = d.thread.Step(); err != nil {
		return false, err
	}
	// A commit at once keeps the order of every task's input the same, however the work is cut up.
	for _, sub := range slices.Concat(d.pipeline.Plan.Globals, d.pipeline.Plan.Subtopologies) {
		if slices.ContainsFunc(sub.Sources, func(source *plan.Node) bool { return slices.ContainsFunc(source.NamedTopics(), d.broker.HasOpenWrites) }) {
			return true, d.thread.Commit(false)
		}
	}
	return worked, nil
}

func (d *Driver) updateGlobals(ctx context.Context) (err error) {
	if !d.globalsBehind {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxStall, errStalled)
	defer cancel()
	for err == nil && d.globalsBehind {
		err = d.globals.PollAndUpdate(ctx)
		d.globalsBehind = d.globals.Remaining() > 0
	}
	return err
}

// Write appends record to its topic. With a partition of -1 it goes by its key,
// as Java clients place it, and to partition 0 when it has none.
func (d *Driver) Write(record *kgo.Record) error {
	if err := d.place(record); err != nil {
		return err
	}
	d.broker.Write(record)
	return nil
}

func (d *Driver) place(record *kgo.Record) error {
	switch count := d.broker.Partitions(record.Topic); {
	case record.Partition >= count:
		return fmt.Errorf("topic %s has no partition %d: it has %d; set its partitions under topics", record.Topic, record.Partition, count)
	case record.Partition < 0:
		by, named := d.pipeline.Plan.Partitioners[record.Topic]
		if !named {
			by = d.pipeline.Config.PartitionerOf(record.Topic)
		}
		record.Partition = d.broker.Place(record, by)
	}
	return nil
}

// Records returns what is committed to a topic, in the order of its writing.
func (d *Driver) Records(topic string) []*kgo.Record { return d.committed[topic] }

// Visit is told of an entry of a store. It must not keep what it is given.
type Visit func(key []byte, kind abi.Kind, value []byte) bool

// ScanStore visits the entries of a store, one partition after another.
func (d *Driver) ScanStore(name string, visit Visit) (err error) {
	scan := func(store *state.Store, now state.Now) error { return store.ScanPublic(nil, nil, now, visit) }
	for _, sub := range d.pipeline.Plan.Subtopologies {
		index := slices.IndexFunc(sub.Stores, func(store *plan.Store) bool { return store.Name == name })
		for partition := int32(0); index >= 0 && err == nil && partition < d.layout.Tasks[sub.ID]; partition++ {
			err = d.thread.Read(stream.Query{Task: plan.TaskID{Subtopology: sub.ID, Partition: partition}, Store: index}, scan)
		}
	}
	return err
}

// ScanGlobal visits the entries of a global.
func (d *Driver) ScanGlobal(name string, visit Visit) (err error) {
	for i, sub := range d.pipeline.Plan.Globals {
		if sub.Stores[0].Name == name {
			d.pipeline.Globals.Read(i, func(store *state.Store) { err = store.ScanPublic(nil, nil, state.Now{}, visit) })
		}
	}
	return err
}
