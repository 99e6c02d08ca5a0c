package stream

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
)

// position decides where t begins to read each of its inputs.
func (m *TaskManager) position(t *activeTask, o *opening) (err error) {
	t.starts = map[string]task.InputStart{}
	for _, p := range t.inputs {
		// Offsets are committed by the topic's name, so one for a topic that
		// was deleted under the task may have reached its successor.
		known, id := t.topicIDs[p.Topic], o.inputs[p.Topic].ID
		if t.starts[p.Topic], err = m.startOf(p, o, known != "" && known != id); err != nil {
			return err
		}
		t.topicIDs[p.Topic] = id
	}

	committed := func(p kafka.Partition) bool { _, found := o.committed[p]; return found }
	logged := func(s *task.LoggedStore) bool {
		return o.changelogs[s.Changelog.Topic].Partitions[s.Changelog.Number].End > 0
	}
	if !slices.ContainsFunc(t.inputs, committed) && slices.ContainsFunc(t.State.Stores, logged) {
		m.log.Warn("A task has a changelog and no committed offsets; if they have expired, input may count twice or be missed: see docs/guarantees.md", "task", t.ID.String())
	}
	return nil
}

// startOf applies auto.offset.reset. A repartition always starts at its beginning.
func (m *TaskManager) startOf(p kafka.Partition, o *opening, recreated bool) (task.InputStart, error) {
	bounds, exists := o.inputs[p.Topic].Partitions[p.Number]
	if !exists {
		return task.InputStart{}, fmt.Errorf("the topic %s has no partition %d any more; start again, so that tasks are made for those that it has", p.Topic, p.Number)
	}
	committed, found := o.committed[p]
	if _, err := task.ParseMetadata(committed.Metadata); err != nil {
		return task.InputStart{}, fmt.Errorf("%s: %w", p, err)
	}
	readable := max(bounds.Start, o.readable[p.Topic].Partitions[p.Number].End)
	start := task.InputStart{Offset: committed.Offset, End: readable, Committed: committed.Offset, Metadata: committed.Metadata}

	var problem string
	switch {
	case !found:
		problem = "has no committed offset"
	case recreated:
		problem = "was deleted and created again"
	case committed.Offset < bounds.Start || committed.Offset > bounds.End:
		problem = fmt.Sprintf("is committed at offset %d, but holds %d to %d", committed.Offset, bounds.Start, bounds.End)
	default:
		return start, nil
	}

	start.Committed = -1
	switch reset := m.env.Settings.AutoOffsetReset; {
	case reset == "earliest" || slices.Contains(m.env.Topology.Repartitions, p.Topic):
		start.Offset = bounds.Start
	case reset == "latest":
		start.Offset = readable
	default:
		return start, fmt.Errorf("%s %s, and auto.offset.reset is none\n  set it to earliest or latest, or run `wasmstreams reset`", p, problem)
	}
	if found {
		m.log.Warn("Resetting an offset that is out of range", "partition", p.String(), "cause", problem, "offset", start.Offset)
	}
	return start, nil
}

// startsAtLatest reports whether t begins at an end that only this thread knows.
// That must be committed at once: after a failure, the end would be further on.
func (m *TaskManager) startsAtLatest(t *activeTask) bool {
	return m.env.Settings.AutoOffsetReset == "latest" &&
		slices.ContainsFunc(t.inputs, func(p kafka.Partition) bool { return t.starts[p.Topic].Committed < 0 })
}
