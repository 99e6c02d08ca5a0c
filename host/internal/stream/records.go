package stream

import (
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
)

const (
	// pauseAbove is how many records a partition may have waiting and still be fetched.
	pauseAbove = 1000
	// slice is how long a thread processes before it sees to anything else.
	slice = 5 * time.Millisecond
)

// poll fetches for inputs and changelogs, and hands out what came.
func (m *TaskManager) poll(wait time.Duration) error {
	for _, t := range m.active {
		if t.phase == running {
			for input := range t.Inputs() {
				m.consumer.Pause(kafka.Partition{Topic: input.Topic, Number: t.ID.Partition}, input.Buffered > pauseAbove)
			}
		}
	}
	polled, err := m.consumer.Poll(m.ctx, wait)
	if err != nil {
		return err
	}
	// Whatever an invalid offset undoes, the rest of this poll must not reach its successor.
	var invalid []kafka.Fetched
	for _, fetched := range polled {
		if fetched.Invalid != nil {
			invalid = append(invalid, fetched)
		} else if t := m.readers[fetched.Partition]; t != nil {
			t.AddRecords(fetched.Topic, fetched.Records, fetched.Next, fetched.End)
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

// reposition answers a partition that cannot be read on.
func (m *TaskManager) reposition(fetched kafka.Fetched) error {
	if m.readers[fetched.Partition] != nil {
		// An offset into the old topic must not be committed for the new one.
		if !errors.Is(fetched.Invalid, kafka.ErrRecreated) {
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
			t.phase = created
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

// startRestored starts the tasks whose stores are complete, and tells the group
// of standbys that have caught up.
func (m *TaskManager) startRestored(now time.Time) error {
	var started, atLatest bool
	for _, t := range m.active {
		if t.phase != restoring || m.changelogs.Remaining(t.State) > 0 {
			continue
		}
		m.changelogs.Unregister(t.State)
		if err := t.Start(t.starts, now.UnixMilli()); err != nil {
			return err
		}
		for _, input := range t.inputs {
			m.consumer.Assign(input, t.starts[input.Topic].Offset, t.starts[input.Topic].End)
			m.readers[input] = t
		}
		m.log.Debug("Task is running", "task", t.ID.String(), "restore", now.Sub(t.since).Round(time.Millisecond))
		t.phase, t.since = running, now
		started, atLatest = true, atLatest || m.startsAtLatest(t)
	}
	if atLatest {
		if err := m.commit(); err != nil {
			return err
		}
	}
	if started && len(m.active) > 0 && !slices.ContainsFunc(m.active, func(t *activeTask) bool { return t.phase != running }) {
		m.log.Info("All tasks of the thread are running", "tasks", len(m.active))
	}
	for _, t := range m.standby {
		if t.reading && !t.announced && m.changelogs.Remaining(t.State) == 0 {
			if !t.loaded {
				m.log.Info("Standby has caught up", "task", t.ID.String())
			}
			t.loaded, t.announced = true, true
			m.env.Member.Restored(t.ID)
		}
	}
	return nil
}

// process gives the running tasks turns for one slice, and reports whether work is left.
func (m *TaskManager) process(now time.Time) (bool, error) {
	m.turns = m.turns[:0]
	for i := range m.active {
		// Starting where the last slice ended keeps a slow task from starving the rest.
		if t := m.active[(m.turn+i)%len(m.active)]; t.phase == running {
			if err := t.Tick(now.UnixMilli()); err != nil {
				return false, err
			}
			m.turns = append(m.turns, t)
		}
	}
	for len(m.turns) > 0 {
		busy := m.turns[:0]
		for _, t := range m.turns {
			worked, err := t.Process()
			if err != nil {
				return false, err
			}
			if !worked {
				continue
			}
			if busy = append(busy, t); time.Since(now) >= slice || m.hasty > 0 {
				m.turn = slices.Index(m.active, t) + 1
				return true, nil
			}
		}
		m.turns = busy
	}
	return false, nil
}

// logRestoring says how far the restoring tasks are.
func (m *TaskManager) logRestoring() {
	for _, t := range m.active {
		if t.phase == restoring && time.Since(t.since) > progressInterval {
			m.log.Info("Still restoring task", "task", t.ID.String(), "offsets", m.changelogs.Remaining(t.State))
		}
	}
}

// settled reports whether every task is running and has fired all that its input made due.
func (m *TaskManager) settled() bool {
	return !slices.ContainsFunc(m.active, func(t *activeTask) bool { return t.phase != running || t.EventsDue() })
}
