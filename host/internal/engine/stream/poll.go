package stream

import (
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// pauseAbove is the number of queued records above which a partition is paused.
	pauseAbove = 1000
	// maxQueuedBytes is the size of all a thread's queues at which partitions are paused sooner; see pauseThreshold.
	maxQueuedBytes = 32 << 20
)

// pauseThreshold returns the number of queued records above which a partition is paused. -1 pauses every input.
func (m *TaskManager) pauseThreshold(busy bool) int {
	queued := 0
	for _, t := range m.active {
		if t.phase == running {
			queued += t.QueuedBytes()
		}
	}
	wasOverloaded := m.overloaded
	m.overloaded = busy && queued >= maxQueuedBytes
	switch {
	case m.inOrder:
		return 0
	case queued < maxQueuedBytes:
		return pauseAbove
	case busy && wasOverloaded:
		return -1
	default:
		// Keep fetching the empty partitions, since the queued records may be waiting for them. A busy thread also
		// needs one more poll before it pauses all: a pause drops responses that are not yet polled, so the slowest
		// broker's records would never be taken.
		return 0
	}
}

// poll fetches inputs and changelogs, and passes the records to their tasks and stores. busy means that the tasks still
// have records to process.
func (m *TaskManager) poll(wait time.Duration, busy bool) error {
	pauseThreshold := m.pauseThreshold(busy)
	for _, t := range m.active {
		if t.phase == running {
			for topic, backlog := range t.Backlogs() {
				m.consumer.Pause(topiclog.Partition{Topic: topic, Number: t.ID.Partition}, backlog > pauseThreshold)
			}
		}
	}
	polled, err := m.consumer.Poll(m.ctx, wait)
	if err != nil {
		return err
	}
	m.fetched = len(polled) > 0
	m.takeUpMatchedAt()
	// Handle invalid positions last. They may recreate tasks, which must not get records fetched for the old ones.
	var invalid []topiclog.Fetched
	now := m.env.Now().UnixMilli()
	for _, fetched := range polled {
		if err := m.creator.taskContext.Spill.Fetched(fetched.Records); err != nil {
			// Drop the tasks, because a commit would skip the records that were lost here.
			return errors.Join(err, m.dropActive())
		}
		if fetched.Invalid != nil {
			invalid = append(invalid, fetched)
		} else if t := m.readers[fetched.Partition]; t != nil {
			if record := t.records[fetched.Topic]; record.Pattern != "" {
				m.env.Topics.sightings.noteEnd(matchedTopic{fetched.Topic, record.TopicID}, fetched.Number, fetched.End)
			}
			t.AddRecords(fetched.Topic, fetched.Records, fetched.Next, fetched.End, now)
		} else if err := m.changelogs.Apply(fetched); err != nil {
			return err
		}
	}
	for _, fetched := range invalid {
		if err := m.reposition(fetched); err != nil {
			return err
		}
	}
	return nil
}

// reposition handles a partition whose position has become invalid, by opening its task again.
func (m *TaskManager) reposition(fetched topiclog.Fetched) error {
	if m.readers[fetched.Partition] != nil {
		// Commit the work so far, unless the topic was recreated: the old topic's offset is wrong for the new one.
		if !errors.Is(fetched.Invalid, topiclog.ErrRecreated) {
			if err := m.commit(); err != nil {
				return err
			}
		}
		if t := m.readers[fetched.Partition]; t != nil {
			return m.recover([]*activeTask{t}, fetched.Invalid)
		}
		return nil
	}

	if err := m.changelogs.Apply(fetched); err != nil {
		return err
	}
	logsThere := func(states *task.StateManager) bool {
		return slices.ContainsFunc(states.Stores, func(s *task.LoggedStore) bool { return s.Changelog == fetched.Partition })
	}
	for _, t := range m.active {
		if t.phase == restoring && logsThere(t.State) {
			m.changelogs.Unregister(t.State)
			t.phase, t.since = created, m.env.Now()
		}
	}
	for _, t := range m.standby {
		if logsThere(t.State) {
			m.changelogs.Unregister(t.State)
			t.reading, t.loaded, t.announced = false, false, false
		}
	}
	m.openCreated()
	return nil
}
