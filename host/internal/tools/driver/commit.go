package driver

import (
	"bytes"
	"errors"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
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
	// Stage says which stage of a task's commit is cut short, in Puts or Deletes.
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
			store.Committed()
			store.Advance(t.ID.Partition, d.ends[store.Changelog])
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
		for _, step := range commit.Steps {
			d.log(step, crash.during(step.Stage))
		}
		if crash.kept(Offsets, 1) > 0 {
			maps.Copy(d.offsets, commit.Offsets)
		}
	}
	return nil
}

func (d *Driver) loseOutputs(crash Crash) {
	writes, kept := map[topiclog.Partition]int{}, map[topiclog.Partition]int{}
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

func (d *Driver) log(step task.CommitStep, crash Crash) {
	phase := Puts
	if step.Deletes {
		phase = Deletes
	}
	for _, write := range step.Writes {
		var records []*kgo.Record
		for key, value := range write.Records {
			records = append(records, &kgo.Record{Topic: write.To.Topic, Partition: write.To.Number, Key: bytes.Clone(key), Value: bytes.Clone(value)})
		}
		for _, record := range records[:crash.kept(phase, len(records))] {
			d.append(record)
		}
	}
}
