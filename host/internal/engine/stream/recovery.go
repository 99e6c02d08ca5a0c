package stream

import (
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
)

// checkSends recovers as soon as a write has failed, since the commit could only fail too.
func (m *TaskManager) checkSends() error {
	for _, t := range m.active {
		if err := t.producer.Err(); err != nil {
			return m.recover([]*activeTask{t}, err)
		}
	}
	return nil
}

// lose drops every active task with its uncommitted work.
func (m *TaskManager) lose() error {
	if len(m.active) == 0 {
		return nil
	}
	m.log.Warn("Dropping tasks that may have gone to another instance", "tasks", len(m.active))
	m.env.Stats.Aborts.Add(1)
	err := m.dropActive()
	m.openCreated()
	return errors.Join(err, m.creator.ReplaceThreadProducer())
}

func (m *TaskManager) dropActive() (err error) {
	for _, t := range slices.Clone(m.active) {
		m.detach(t)
		t.State.Rollback()
		err = errors.Join(err, m.closeCleanly(t.State))
	}
	return err
}

// recover handles a failed write, commit or read of tasks. The error cannot be trusted to say whether a commit took
// effect, so the tasks start again from the last commit in Kafka. It returns an error if a retry cannot help.
func (m *TaskManager) recover(tasks []*activeTask, cause error) error {
	if errors.Is(cause, group.ErrLost) {
		return m.lose()
	}
	if !m.learnFrom(cause) && m.env.Cluster.Incurable(cause) {
		return errors.Join(cause, m.dropActive())
	}
	m.log.Warn("Dropping uncommitted work, and resuming from the last commit", "cause", cause)
	m.env.Stats.Aborts.Add(1)
	m.failures++
	if slices.ContainsFunc(tasks, func(t *activeTask) bool { return t.producer.Overdue() }) {
		m.log.Warn("A transaction outlasted transaction.timeout.ms; if slow plugins are the cause, raise it", "timeout", m.env.Settings.TransactionTimeout)
		m.steps.timedOut()
	}
	if m.creator.threadProducer != nil {
		tasks = m.active
	}
	return errors.Join(m.creator.ReplaceThreadProducer(), m.reopen(slices.Clone(tasks)))
}

// reopen recreates tasks, with their stores rolled back to their last commit.
func (m *TaskManager) reopen(tasks []*activeTask) error {
	var errs []error
	for _, old := range tasks {
		m.detach(old)
		old.State.Rollback()
		inputs := m.env.inputsOf(old.ID)
		if inputs == nil {
			errs = append(errs, m.closeCleanly(old.State))
			continue
		}
		t, err := m.creator.create(old.ID, inputs, old.State)
		if errs = append(errs, err); err == nil {
			m.active = append(m.active, t)
		}
	}
	m.openCreated()
	return errors.Join(errs...)
}

// backoff returns the delay before the next opening, so that a lasting failure does not cause a busy loop.
func (m *TaskManager) backoff() time.Duration {
	return min(time.Duration(max(0, m.failures-1))*200*time.Millisecond, 5*time.Second)
}
