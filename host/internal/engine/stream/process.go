package stream

import (
	"slices"
	"time"
)

// slice is how long a thread processes records before it turns to its other duties.
const slice = 5 * time.Millisecond

// startRestored starts the tasks whose stores are restored, and tells the group about standbys that have caught up. It
// reports whether it had to commit.
func (m *TaskManager) startRestored(now time.Time) (bool, error) {
	var started, uncommitted bool
	for _, t := range m.active {
		if t.phase != restoring || m.changelogs.Remaining(t.State) > 0 {
			continue
		}
		m.changelogs.Unregister(t.State)
		if err := t.Start(t.starts, now.UnixMilli()); err != nil {
			return false, err
		}
		for _, input := range t.inputs {
			m.consumer.Expect(input.Topic, t.topicIDs[input.Topic])
			m.consumer.Assign(input, t.starts[input.Topic].Offset, t.starts[input.Topic].End)
			m.readers[input] = t
		}
		m.log.Debug("Task is running", "task", t.ID.String(), "restore", now.Sub(t.since).Round(time.Millisecond))
		t.phase, t.since = running, now
		m.announce(t, now)
		started, uncommitted = true, uncommitted || t.startIsUncommitted() || t.RaisesVersions() || t.SteppedOn()
	}
	if uncommitted {
		if err := m.commit(); err != nil {
			return false, err
		}
	}
	if started && len(m.active) > 0 && !m.starting() {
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
	return uncommitted, nil
}

// starting reports whether an active task is not running yet.
func (m *TaskManager) starting() bool {
	return slices.ContainsFunc(m.active, func(t *activeTask) bool { return t.phase != running })
}

// process gives the running tasks turns for one slice, and reports whether work is left.
func (m *TaskManager) process(now time.Time) (bool, error) {
	if m.inOrder {
		m.turn = 0
	}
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
			if err := m.judgeMisplaced(err); err != nil {
				return false, err
			}
			if !worked {
				continue
			}
			busy = append(busy, t)
			m.steps.taken++
			if m.inOrder || m.steps.reached() || m.env.Now().Sub(now) >= slice {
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
		if t.phase == restoring && m.env.Now().Sub(t.since) > progressInterval {
			m.log.Info("Still restoring task", "task", t.ID.String(), "offsets", m.changelogs.Remaining(t.State))
		}
	}
}

// Standing says how far the tasks of an instance have got, for a drain.
type Standing struct {
	// CaughtUp means that the instance's tasks are assigned and running, with no timers due and no migration going on.
	CaughtUp bool
	// Finished means that they have also closed every window that they can under task.Context.Finishes.
	Finished bool
}

func (m *TaskManager) standing() Standing {
	caughtUp := !slices.ContainsFunc(m.active, func(t *activeTask) bool { return t.phase != running || t.EventsDue() || t.Migrating() })
	return Standing{caughtUp, caughtUp && !slices.ContainsFunc(m.active, func(t *activeTask) bool { return !t.Finished() })}
}
