package stream

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// position decides where t begins to read each of its inputs, and drafts their commit records.
func (m *TaskManager) position(t *activeTask, o *opening) error {
	t.starts, t.records = map[string]task.InputStart{}, map[string]commits.Record{}
	for _, p := range t.inputs {
		last, extent := o.commits[p], o.extents[p.Topic]
		offset, err := m.startOf(p, o)
		if err != nil {
			return err
		}
		record := commits.Record{TopicID: extent.ID, Partitions: int32(len(extent.Partitions)), Changelogs: t.changelogs}
		record.FirstPartitions = o.firstPartitions(p)
		if record.FirstPartitions == 0 {
			record.FirstPartitions = record.Partitions
		}
		if slices.Contains(m.env.Plan.Repartitions, p.Topic) {
			record.Partitioner, record.Route = m.env.Plan.Partitioners[p.Topic].String(), m.env.Plan.Source(p.Topic).Route.String()
		}
		if pattern := m.env.Plan.Source(p.Topic).Pattern; pattern != nil {
			record.Pattern, record.Arrived = pattern.Name, o.arrivedLater(p.Topic, pattern.Name)
		}
		if err := m.checkPlacement(p, last, record, extent); err != nil {
			return err
		}

		start := task.InputStart{Offset: offset, End: o.readableEnd(p), Written: extent.Partitions[p.Number].End, Committed: offset, Metadata: string(last.Task)}
		if o.isOutdated(p, t.inputs) {
			start.Metadata = ""
		}
		for i := 0; last.Source != commits.Moved && i < len(t.State.Stores); i++ {
			version := m.env.Plan.Subtopologies[t.ID.Subtopology].Stores[i].Options.Version
			start.Metadata = o.commits.InheritStoreMetadata(start.Metadata, p, t.inputs, t.State.Stores[i].Changelog, version)
		}
		if last.Source != commits.Intact || last.Offset != offset || last.TopicID != record.TopicID || last.Partitions != record.Partitions ||
			last.Partitioner != record.Partitioner || last.Route != record.Route || !maps.Equal(last.Changelogs, record.Changelogs) {
			start.Committed = -1
		}
		t.starts[p.Topic], t.records[p.Topic] = start, record
	}
	return nil
}

// startOf returns the offset at which to start reading p. That is the committed offset, unless p has no commit or has
// lost records. A loss is an error unless the user has accepted it.
func (m *TaskManager) startOf(p topiclog.Partition, o *opening) (int64, error) {
	last, extent := o.commits[p], o.extents[p.Topic]
	bounds, exists := extent.Partitions[p.Number]
	switch {
	case extent.ID == "":
		return 0, fmt.Errorf("the topic %s was deleted while the application ran, with any records from offset %d on that %s had not yet given\n"+
			"  create it, and start once with --set accept.data.loss=%[1]s", p.Topic, last.Offset, p)
	case !exists:
		return 0, fmt.Errorf("the topic %s has no partition %d any more; start again, so that tasks are made for those that it has", p.Topic, p.Number)
	case last.Source == 0:
		return m.firstStartOf(p, o)
	case o.wasRecreated(p) && last.Pattern != "" && m.env.Plan.HasPattern(p.Topic):
		// CheckDeletions has already checked the deleted topic for unprocessed records.
		m.log.Info("A topic that a pattern matches was deleted and created again; reading the new one from its start", "partition", p.String(), "old_read_up_to", last.Offset)
		return bounds.Start, nil
	case last.Source == commits.OffsetGone:
		m.log.Info("The group has no offset, so the task goes on from its last commit", "partition", p.String(), "offset", last.Offset)
	case last.Source == commits.RecordGone:
		topic := m.env.Settings.CommitsTopic()
		if err := m.env.AcceptLoss(topic, fmt.Sprintf("the topic %s has lost the last commit of %s, with the task's clocks and the proof that its state is whole", topic, p),
			"to go on from the group's offsets"); err != nil {
			return 0, err
		}
	}

	resume, loss := bounds.Start, ""
	switch {
	case o.wasRecreated(p):
		loss = fmt.Sprintf("was deleted and created again: the old one was read up to offset %d, and any later records in it are lost; the new one holds %d offsets",
			last.Offset, bounds.End-bounds.Start)
	case last.Offset < bounds.Start:
		loss = fmt.Sprintf("has lost %d offsets that were not yet read, %d to %d, as by its retention", bounds.Start-last.Offset, last.Offset, bounds.Start-1)
	case last.Offset > bounds.End && last.TopicID == "":
		loss = fmt.Sprintf("was read up to offset %d, but ends at %d, as if it was deleted and created again", last.Offset, bounds.End)
	case last.Offset > bounds.End:
		resume, loss = bounds.End, fmt.Sprintf("has lost its last %d offsets, which were already read: it ends at %d", last.Offset-bounds.End, bounds.End)
	default:
		return last.Offset, nil
	}
	return resume, m.env.AcceptLoss(p.Topic, fmt.Sprintf("the input %s %s", p, loss), fmt.Sprintf("to keep the state and go on from offset %d", resume))
}

// firstStartOf returns the start of a partition with no commit. auto.offset.reset does not apply to a repartition, an
// added partition or a newly matched topic: all their records came after the first start, and must be read.
func (m *TaskManager) firstStartOf(p topiclog.Partition, o *opening) (int64, error) {
	first := o.firstPartitions(p)
	added := first > 0 && p.Number >= first || m.env.Plan.HasPattern(p.Topic) && o.arrivedLater(p.Topic, m.env.Plan.Source(p.Topic).Pattern.Name)
	switch reset := m.env.Settings.AutoOffsetReset; {
	case reset == "earliest" || added || slices.Contains(m.env.Plan.Repartitions, p.Topic):
		return o.extents[p.Topic].Partitions[p.Number].Start, nil
	case reset == "latest":
		return o.readableEnd(p), nil
	case reset == config.ResetByDuration:
		if offset, found := o.recent[p]; found {
			return min(offset, o.readableEnd(p)), nil
		}
		return o.readableEnd(p), nil
	}
	return 0, fmt.Errorf("%s has no committed offset, and auto.offset.reset is none\n  set it to earliest or latest, or run `wasmstreams reset`", p)
}

// checkPlacement fails if p's partition count or partitioner has changed so that keys would not meet their state.
func (m *TaskManager) checkPlacement(p topiclog.Partition, last, next commits.Record, extent topiclog.Extent) error {
	if source := m.env.Plan.Source(p.Topic); source.Placement != nil && last.SeparatesKeysFromState(next.Partitions) {
		return source.PartitionsChanged(p.Topic, last.Partitions, next.Partitions)
	}
	if last.Source == commits.Version1 && next.Partitioner != "" {
		last.Partitioner = "murmur2"
	}
	if last.Partitioner != "" && last.Partitioner != next.Partitioner && extent.Partitions[p.Number].End > 0 {
		return fmt.Errorf("the repartition %s was written with the partitioner %s, and must now be written with %s, which moves keys away from their state\n"+
			"  run `wasmstreams reset`", p.Topic, last.Partitioner, next.Partitioner)
	}
	return nil
}

// startIsUncommitted reports whether t's starting point differs from its last commit. The starting point must be
// committed before any input is processed. Otherwise a later start could not tell what has been lost, and a start at
// the end of a topic would find a later end.
func (t *activeTask) startIsUncommitted() bool {
	return slices.ContainsFunc(t.inputs, func(p topiclog.Partition) bool { return t.starts[p.Topic].Committed < 0 })
}
