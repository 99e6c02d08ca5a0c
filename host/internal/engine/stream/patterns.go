package stream

import (
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// The topics that a pattern matches come and go. Each instance notices that separately, so for some seconds it may
// still list a deleted topic, or have a task that other instances no longer have.

// Matched records that, at the given time, the layout had every topic that the patterns matched. If new topics were
// found, call Threads.ChangeLayout first.
func (e *Environment) Matched(at time.Time) { e.matchedAt.Store(at.UnixMilli()) }

func (m *TaskManager) takeUpMatchedAt() {
	at := m.env.matchedAt.Load()
	if at == m.creator.taskContext.MatchedAt {
		return
	}
	m.creator.taskContext.MatchedAt = at
	for _, t := range m.active {
		if t.phase == running {
			t.Matched()
		}
	}
}

func (o *opening) wasRecreated(p topiclog.Partition) bool {
	return o.commits[p].TopicID != "" && o.commits[p].TopicID != o.extents[p.Topic].ID
}

// arrivedLater reports whether the application was already reading pattern when topic appeared. Partition 0 shows that:
// one task reads partition 0 of all the pattern's topics, and commits them together before it processes anything.
func (o *opening) arrivedLater(topic, pattern string) bool {
	if first := (topiclog.Partition{Topic: topic}); o.commits[first].Source != 0 {
		return o.commits[first].Arrived || o.wasRecreated(first)
	}
	for p, record := range o.commits {
		if p.Number == 0 && record.Pattern == pattern {
			return true
		}
	}
	return false
}

// isOutdated reports whether p's commit belongs to a deleted topic of the same name, while another input of the task
// has a commit that is still valid.
func (o *opening) isOutdated(p topiclog.Partition, inputs []topiclog.Partition) bool {
	return o.commits[p].Pattern != "" && o.wasRecreated(p) &&
		slices.ContainsFunc(inputs, func(other topiclog.Partition) bool { return o.commits[other].Source != 0 && !o.wasRecreated(other) })
}

// lacksMatch reports whether an input of t that a pattern had matched is gone. The layout is then about to change.
func (o *opening) lacksMatch(p *plan.Plan, t *activeTask) bool {
	return slices.ContainsFunc(t.inputs, func(input topiclog.Partition) bool {
		_, exists := o.extents[input.Topic].Partitions[input.Number]
		return !exists && p.HasPattern(input.Topic)
	})
}
