// Package driver runs a whole pipeline through the real task code, with topics
// in memory and a wall clock that moves only when told.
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
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// maxStall is how long records may wait for a schema registry.
const maxStall = 30 * time.Second

// Driver is one instance with one thread, and the cluster that it works on.
type Driver struct {
	*cluster
	pipeline *app.Pipeline
	context  *task.Context
	cache    *state.Cache
	tasks    []*activeTask
	globals  []*global
	now      int64
	// FetchSize bounds the records that a task is handed at once. Zero is no bound.
	FetchSize int
}

type activeTask struct {
	*task.StreamTask
	// fetched is the next offset to hand over, by topic.
	fetched map[string]int64
}

type global struct {
	*task.GlobalTask
	store *state.Store
	topic string
	// applied is the next offset, by partition.
	applied map[int32]int64
}

// New starts pipeline on empty topics, with the wall clock at now, in epoch
// milliseconds. Db serves one Driver at a time.
func New(pipeline *app.Pipeline, db *state.DB, now int64) (*Driver, error) {
	c := newCluster(pipeline)
	layout, err := pipeline.Plan.Partitions(c.counts)
	if err != nil {
		return nil, err
	}
	for topic, count := range layout.Topics {
		c.counts[topic] = count
	}
	d := &Driver{cluster: c, pipeline: pipeline, context: pipeline.TaskContext(layout, "task"), cache: db.NewCache(), now: now}
	// Nothing arrives while the driver works, so there is never an input to wait for.
	d.context.MaxTaskIdle = min(d.context.MaxTaskIdle, 0)
	if err = d.ReplacePlugins(); err == nil {
		err = errors.Join(d.openGlobals(db.NewCache()), d.openTasks())
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close leaves the database empty.
func (d *Driver) Close() error {
	for i, g := range d.globals {
		d.context.Globals.Serve(i, nil)
		g.store.Close()
	}
	d.context.Plugins.Close()
	return d.closeTasks(true)
}

// ReplacePlugins gives every node new instances of its plugins, as a swap does.
func (d *Driver) ReplacePlugins() error {
	t := d.pipeline.Plan
	plugins, err := d.pipeline.Versions.Start(t, slices.Concat(t.Globals, t.Subtopologies)...)
	if err != nil {
		return err
	}
	d.context.Plugins.Close()
	d.context.Plugins = plugins
	for _, t := range d.tasks {
		t.Redecode()
	}
	return nil
}

func (d *Driver) openGlobals(cache *state.Cache) error {
	for i, sub := range d.pipeline.Plan.Globals {
		store, err := cache.Open(state.ID{Name: sub.Stores[0].Name, Partition: state.GlobalPartition}, state.Options{})
		if err != nil {
			return err
		}
		d.globals = append(d.globals, &global{task.NewGlobalTask(d.context, sub, store), store, sub.Sources[0].Topic, map[int32]int64{}})
		d.context.Globals.Serve(i, store)
	}
	return nil
}

// Now reads the wall clock.
func (d *Driver) Now() int64 { return d.now }

// Advance moves the wall clock, and does the upkeep that depends on it.
func (d *Driver) Advance(span time.Duration) error {
	d.now += span.Milliseconds()
	for _, t := range d.tasks {
		if err := t.Tick(d.now); err != nil {
			return err
		}
	}
	return nil
}

// Settle works until every input is processed and nothing is due.
func (d *Driver) Settle(ctx context.Context) error {
	for stalled := time.Duration(0); ctx.Err() == nil; {
		switch worked, err := d.Step(); {
		case err != nil:
			return err
		case worked:
			stalled = 0
		case !d.behind():
			return nil
		case stalled >= maxStall:
			return fmt.Errorf("a record has waited %v for the schema registry; check schema.registry.url", maxStall)
		default:
			time.Sleep(plugin.RetryDelay)
			stalled += plugin.RetryDelay
			if err := d.Advance(plugin.RetryDelay); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// Step does one short piece of work, and reports whether there was any. It goes
// to the globals, or else to the first task that has some, so the order of every
// task's input is the same however the work is cut up.
func (d *Driver) Step() (bool, error) {
	for _, g := range d.globals {
		if worked, err := d.update(g); worked || err != nil || d.loading(g) {
			return worked, err
		}
	}
	for _, t := range d.tasks {
		d.fetch(t)
		if worked, err := t.Process(); err != nil {
			return false, err
		} else if worked {
			return true, d.trim()
		}
	}
	return false, nil
}

func (d *Driver) update(g *global) (worked bool, err error) {
	for number := int32(0); number < d.count(g.topic) && err == nil; number++ {
		records := d.from(topiclog.Partition{Topic: g.topic, Number: number}, g.applied[number])
		_, err = g.Apply(records, d.now, func(next int64) error {
			worked, g.applied[number] = true, next
			return nil
		})
	}
	return worked, err
}

func (d *Driver) loading(g *global) bool {
	for number := range d.count(g.topic) {
		if len(d.from(topiclog.Partition{Topic: g.topic, Number: number}, g.applied[number])) > 0 {
			return true
		}
	}
	return false
}

func (d *Driver) behind() bool {
	for _, t := range d.tasks {
		for input := range t.Inputs() {
			if input.Buffered > 0 {
				return true
			}
		}
	}
	return slices.ContainsFunc(d.globals, d.loading)
}

// fetch fills the task's empty queues.
func (d *Driver) fetch(t *activeTask) {
	for input := range t.Inputs() {
		partition := topiclog.Partition{Topic: input.Topic, Number: t.ID.Partition}
		next, end := d.ends[partition], d.ends[partition]
		if input.Buffered > 0 || t.fetched[input.Topic] == end {
			continue
		}
		records := d.from(partition, t.fetched[input.Topic])
		if d.FetchSize > 0 && len(records) > d.FetchSize {
			records, next = records[:d.FetchSize], records[d.FetchSize].Offset
		}
		t.fetched[input.Topic] = next
		t.AddRecords(input.Topic, slices.Clip(records), next, end)
	}
}

// trim answers a full cache as a stream thread does.
func (d *Driver) trim() error {
	if d.cache.Trim() {
		return nil
	}
	err := d.Checkpoint()
	d.cache.Trim()
	return err
}

// Visit is told of an entry of a store. It must not keep what it is given.
type Visit func(key []byte, kind abi.Kind, value []byte) bool

// ScanStore visits the entries of a store, one partition after another.
func (d *Driver) ScanStore(name string, visit Visit) (err error) {
	for _, t := range d.tasks {
		for _, store := range t.State.Stores {
			if store.ID.Name == name && err == nil {
				err = store.Scan(state.Range{}, t.Now(), visit)
			}
		}
	}
	return err
}

// ScanGlobal visits the entries of a global.
func (d *Driver) ScanGlobal(name string, visit Visit) error {
	for _, g := range d.globals {
		if g.store.ID.Name == name {
			return g.store.Scan(state.Range{}, state.Now{}, visit)
		}
	}
	return nil
}

// Write appends record to its topic. With a partition of -1 it goes by its key,
// as Java clients place it, and to partition 0 when it has none.
func (d *Driver) Write(record *kgo.Record) error {
	if count := d.count(record.Topic); record.Partition >= count {
		return fmt.Errorf("topic %s has no partition %d: it has %d; set its partitions under topics", record.Topic, record.Partition, count)
	}
	d.append(record)
	return nil
}
