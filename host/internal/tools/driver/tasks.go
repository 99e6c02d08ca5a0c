package driver

import (
	"errors"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func (d *Driver) openTasks() error {
	for sub, count := range d.context.Layout.Tasks {
		for partition := range count {
			if err := d.openTask(plan.TaskID{Subtopology: sub, Partition: partition}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) openTask(id plan.TaskID) error {
	sub := d.pipeline.Plan.Subtopologies[id.Subtopology]
	states, err := task.OpenStateManager(d.cache, sub, id.Partition, time.UnixMilli(d.now))
	if err != nil {
		return err
	}
	var topics []string
	starts, fetched := map[string]task.InputStart{}, map[string]int64{}
	for _, source := range sub.Sources {
		if id.Partition < d.count(source.Topic) {
			partition := topiclog.Partition{Topic: source.Topic, Number: id.Partition}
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
	changelog := store.Changelog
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
