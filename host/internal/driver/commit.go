package driver

import (
	"bytes"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

// Phase is a step of a commit, in the order that a stream thread takes them.
type Phase int

// The phases.
const (
	Outputs Phase = iota
	Puts
	Deletes
	Offsets
)

// Crash says how far a commit gets. The zero Crash leaves nothing of it, as any
// crash does under exactly-once.
type Crash struct {
	// In is the phase that is cut short. Those before it are complete.
	In Phase
	// Stage says which of a task's Commit.Stages is cut short, in Puts or Deletes.
	Stage int
	// Kept says how many of that phase's writes to one partition arrive.
	Kept func(writes int) int
	// LosesDisk restores from the changelogs alone, as a move to another instance does.
	LosesDisk bool
}

func (c Crash) during(stage int) Crash {
	switch {
	case c.In != Puts && c.In != Deletes || stage == c.Stage:
		return c
	case stage < c.Stage:
		return Crash{In: Offsets}
	}
	return Crash{}
}

func (c Crash) kept(phase Phase, writes int) int {
	switch {
	case phase < c.In:
		return writes
	case phase > c.In || c.Kept == nil:
		return 0
	}
	return c.Kept(writes)
}

// Commit makes all work so far durable.
func (d *Driver) Commit() error {
	if err := d.commit(Crash{In: Offsets + 1}); err != nil {
		return err
	}
	for _, t := range d.tasks {
		for _, store := range t.State.Stores {
			store.Advance(t.ID.Partition, d.ends[changelogOf(store)])
		}
	}
	return nil
}

// Checkpoint commits, and writes the stores to disk.
func (d *Driver) Checkpoint() error {
	err := d.Commit()
	for _, t := range d.tasks {
		err = errors.Join(err, t.State.Checkpoint(time.UnixMilli(d.now), true))
	}
	return err
}

// Restart dies in a commit, and opens every task anew from its checkpoint, its
// changelogs and its committed offsets. Globals stay as they are.
func (d *Driver) Restart(crash Crash) error {
	if err := errors.Join(d.commit(crash), d.closeTasks(crash.LosesDisk), d.ReplacePlugins()); err != nil {
		return err
	}
	return d.openTasks()
}

func (d *Driver) commit(crash Crash) error {
	if crash.In == Outputs {
		d.loseOutputs(crash)
	}
	d.unflushed = nil
	for _, t := range d.tasks {
		if !t.NeedsCommit() {
			continue
		}
		commit, err := t.PrepareCommit()
		if err != nil {
			return err
		}
		for stage, stores := range commit.Stages {
			for _, i := range stores {
				d.log(t.State.Stores[i], commit.Changes[i].Puts, Puts, crash.during(stage))
				d.log(t.State.Stores[i], commit.Changes[i].Deletes, Deletes, crash.during(stage))
			}
		}
		if crash.kept(Offsets, 1) == 0 {
			continue
		}
		for topic, offset := range commit.Offsets {
			d.offsets[kafka.Partition{Topic: topic, Number: t.ID.Partition}] = kafka.Committed{Offset: offset, Metadata: commit.Metadata}
		}
	}
	return nil
}

func (d *Driver) loseOutputs(crash Crash) {
	writes, kept := map[kafka.Partition]int{}, map[kafka.Partition]int{}
	for _, record := range d.unflushed {
		writes[partitionOf(record)]++
	}
	var lost []*kgo.Record
	for _, record := range d.unflushed {
		partition := partitionOf(record)
		if _, decided := kept[partition]; !decided {
			kept[partition] = crash.kept(Outputs, writes[partition])
		}
		if kept[partition]--; kept[partition] < 0 {
			lost = append(lost, record)
		}
	}
	d.remove(lost)
}

func changelogOf(store *task.LoggedStore) kafka.Partition {
	return kafka.Partition{Topic: store.Changelog, Number: store.ID.Partition}
}

func (d *Driver) log(store *task.LoggedStore, changes func(func(key, value []byte) bool), phase Phase, crash Crash) {
	var records []*kgo.Record
	for key, value := range changes {
		records = append(records, &kgo.Record{Topic: store.Changelog, Partition: store.ID.Partition, Key: bytes.Clone(key), Value: bytes.Clone(value)})
	}
	for _, record := range records[:crash.kept(phase, len(records))] {
		d.append(record)
	}
}

func (d *Driver) openTasks() error {
	for _, id := range taskIDs(d.context.Layout) {
		if err := d.openTask(id); err != nil {
			return err
		}
	}
	return nil
}

func (d *Driver) openTask(id topology.TaskID) error {
	sub := d.pipeline.Topology.Subtopologies[id.Subtopology]
	states, err := task.OpenStateManager(d.cache, sub, id.Partition, time.UnixMilli(d.now))
	if err != nil {
		return err
	}
	var topics []string
	starts, fetched := map[string]task.InputStart{}, map[string]int64{}
	for _, source := range sub.Sources {
		if id.Partition < d.count(source.Topic) {
			partition := kafka.Partition{Topic: source.Topic, Number: id.Partition}
			committed := d.offsets[partition]
			topics, fetched[source.Topic] = append(topics, source.Topic), committed.Offset
			starts[source.Topic] = task.InputStart{Offset: committed.Offset, End: d.ends[partition], Committed: committed.Offset, Metadata: committed.Metadata}
		}
	}
	t := task.NewStreamTask(d.context, id, topics, states, task.NewRecordCollector(d.cluster))
	d.tasks = append(d.tasks, &activeTask{t, fetched})
	for _, store := range states.Stores {
		if err := d.restore(store); err != nil {
			return err
		}
	}
	return t.Start(starts, d.now)
}

func (d *Driver) restore(store *task.LoggedStore) error {
	changelog := changelogOf(store)
	end := d.ends[changelog]
	store.Resume(state.Feed{Topic: changelog.Topic, Partitions: map[int32]state.Bounds{changelog.Number: {End: end}}}, time.UnixMilli(d.now))
	for _, record := range d.from(changelog, store.Offset(changelog.Number)) {
		if err := store.Apply(record.Key, record.Value); err != nil {
			return err
		}
	}
	store.Advance(changelog.Number, end)
	return nil
}

func (d *Driver) closeTasks(wipe bool) (err error) {
	for _, t := range d.tasks {
		for _, store := range t.State.Stores {
			// A store that is back at offset 0 has nothing on disk.
			if store.Discard(); wipe && store.Offset(t.ID.Partition) > 0 {
				err = errors.Join(err, store.Wipe())
			}
		}
		t.State.Close()
	}
	d.tasks = nil
	return err
}
