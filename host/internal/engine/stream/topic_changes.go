package stream

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Observe tells the threads which of their topics exist now, and the changelogs' offset ranges. A task whose topics
// were deleted or truncated since it was opened is opened again, which checks for lost data. An idle task would not
// notice the change otherwise.
func (s *Threads) Observe(topics map[string]topiclog.Topic, changelogs map[string]topiclog.Extent) {
	for _, t := range s.threads {
		t.post(func() error { return t.tasks.reopenChanged(topics, changelogs) })
	}
}

func (m *TaskManager) reopenChanged(topics map[string]topiclog.Topic, changelogs map[string]topiclog.Extent) error {
	for _, t := range m.active {
		if t.phase == created {
			continue
		}
		for topic, id := range t.topicIDs {
			if topics[topic].ID != id {
				return m.recover([]*activeTask{t}, fmt.Errorf("topic %q: %w", topic, topiclog.ErrRecreated))
			}
		}
		for topic, expected := range t.changelogs {
			if now := changelogs[topic]; now.ID == expected.TopicID && now.Partitions[t.ID.Partition].Start > expected.Start {
				return m.recover([]*activeTask{t}, fmt.Errorf("the changelog %s has lost its first records", topic))
			}
		}
	}
	return nil
}

// ChangeLayout switches the threads to a new layout, after inputs have gained partitions or a pattern's topics have
// changed. The caller must then tell the group about the new tasks.
func (s *Threads) ChangeLayout(layout plan.Layout) {
	s.Environment().SetLayout(layout)
	s.each(func(_ int, t *thread) {
		t.do(func() error {
			t.taskContext.Layout = layout
			for _, a := range t.tasks.active {
				if a.phase == running {
					a.LayoutChanged()
				}
			}
			return t.tasks.takeUpInputs()
		})
	})
}

// takeUpInputs recreates the tasks whose input partitions have changed, and closes the tasks that have none left.
func (m *TaskManager) takeUpInputs() error {
	gained := func(t *activeTask) bool { return !slices.Equal(t.inputs, m.env.inputsOf(t.ID)) }
	if !slices.ContainsFunc(m.active, gained) {
		return nil
	}
	if err := m.commit(); err != nil {
		return err
	}
	return m.reopen(slices.DeleteFunc(slices.Clone(m.active), func(t *activeTask) bool { return !gained(t) }))
}
