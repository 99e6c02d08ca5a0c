package stream

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

type standbyTask struct {
	*task.StandbyTask
	// reading means that the standby's changelogs are registered, loaded that it has since caught up with them, and
	// announced that the group has been told so.
	reading, loaded, announced bool
}

// TaskManager creates, restores, commits and closes the tasks of one thread. It handles recoverable failures itself, so
// any error that it returns ends the process.
type TaskManager struct {
	ctx        context.Context
	env        *Environment
	creator    *ActiveTaskCreator
	changelogs *ChangelogReader
	consumer   topiclog.Consumer
	cache      *state.Cache
	log        *slog.Logger
	// post runs a function on the thread.
	post func(func() error)

	active  []*activeTask
	standby []*standbyTask
	// readers maps each input partition to the running task that reads it.
	readers map[topiclog.Partition]*activeTask
	epoch   int64
	opening *opening
	// failures counts the recoveries since the last commit.
	failures int
	steps    stepLimit
	// cautiousUntil is when the thread stops committing early after a broker has refused a batch.
	cautiousUntil time.Time
	purger        purger
	reporter      reporter
	// following says that followSenders is waiting.
	following bool
	// fetched says that the last poll brought something.
	fetched bool
	// overloaded says that the last poll found the thread busy and its queues full.
	overloaded bool
	// inOrder is as in NewStepper.
	inOrder bool
	// turn is the index of the task that process starts with. turns is a slice that process reuses.
	turn  int
	turns []*activeTask
}

// release commits and gives up the tasks that are not in assignment a. A task that only changes between active and
// standby keeps its stores open.
func (m *TaskManager) release(a group.Assignment) error {
	if a.Epoch != m.epoch {
		if err := m.lose(); err != nil {
			return err
		}
		m.epoch, m.creator.epoch = a.Epoch, a.Epoch
		if err := m.creator.ReplaceThreadProducer(); err != nil {
			return err
		}
	}
	revoked := func(t *activeTask) bool { return !slices.Contains(a.Active, t.ID) }
	if slices.ContainsFunc(m.active, revoked) {
		if err := m.commit(); err != nil {
			return err
		}
	}

	var errs []error
	for _, t := range slices.Clone(m.active) {
		if !revoked(t) {
			continue
		}
		m.detach(t)
		if slices.Contains(a.Standby, t.ID) {
			m.standby = append(m.standby, &standbyTask{StandbyTask: &task.StandbyTask{ID: t.ID, State: t.State}})
		} else {
			errs = append(errs, m.closeCleanly(t.State))
		}
	}
	m.standby = slices.DeleteFunc(m.standby, func(t *standbyTask) bool {
		gone := !slices.Contains(a.Active, t.ID) && !slices.Contains(a.Standby, t.ID)
		if gone {
			m.changelogs.Unregister(t.State)
			errs = append(errs, m.closeCleanly(t.State))
		}
		return gone
	})
	m.openCreated()
	return errors.Join(errs...)
}

func (m *TaskManager) closeCleanly(states *task.StateManager) error {
	defer states.Close()
	return states.Checkpoint(m.env.Now(), true)
}

// adopt creates the tasks of assignment a that the thread lacks. Every thread must have called release first.
func (m *TaskManager) adopt(a group.Assignment) error {
	fresh := map[plan.TaskID][]topiclog.Partition{}
	for _, id := range a.Active {
		inputs := m.env.inputsOf(id)
		if inputs == nil || slices.ContainsFunc(m.active, func(t *activeTask) bool { return t.ID == id }) {
			continue
		}
		i := m.standbyIndex(id)
		if i < 0 {
			fresh[id] = inputs
			continue
		}
		standby := m.standby[i]
		m.standby = slices.Delete(m.standby, i, i+1)
		m.changelogs.Unregister(standby.State)
		t, err := m.creator.CreateActiveTaskFromStandby(standby.StandbyTask, inputs)
		if err != nil {
			return err
		}
		m.active = append(m.active, t)
		m.log.Info("Promoted a standby", "task", id.String())
	}
	tasks, err := m.creator.CreateTasks(fresh)
	if m.active = append(m.active, tasks...); err != nil {
		return err
	}

	for _, id := range a.Standby {
		if i := m.standbyIndex(id); i >= 0 {
			m.standby[i].announced = false
			continue
		}
		states, err := task.OpenStateManager(m.cache, m.env.Plan.Subtopologies[id.Subtopology], id.Partition, m.env.Now())
		if err != nil {
			return err
		}
		m.standby = append(m.standby, &standbyTask{StandbyTask: &task.StandbyTask{ID: id, State: states}})
	}
	m.openCreated()
	return nil
}

func (m *TaskManager) standbyIndex(id plan.TaskID) int {
	return slices.IndexFunc(m.standby, func(t *standbyTask) bool { return t.ID == id })
}

// detach ends an active task, and leaves its stores to the caller.
func (m *TaskManager) detach(t *activeTask) {
	m.withdraw(t)
	m.creator.CloseTaskProducer(t)
}

// withdraw ends an active task, and leaves both its stores and its producer to the caller.
func (m *TaskManager) withdraw(t *activeTask) {
	m.active = slices.DeleteFunc(m.active, func(other *activeTask) bool { return other == t })
	for _, input := range t.inputs {
		m.consumer.Unassign(input)
		delete(m.readers, input)
	}
	m.changelogs.Unregister(t.State)
	t.Close()
	// The task's last progress reports may have been aborted, so all reports must be sent again.
	clear(m.reporter.sent)
	m.env.Stats.TasksClosed.Add(1)
}

// commit commits every running task that has anything to commit.
func (m *TaskManager) commit() error {
	var groups [][]*activeTask
	for _, t := range m.active {
		if t.phase != running || !t.NeedsCommit() {
			continue
		}
		if len(groups) == 0 || groups[len(groups)-1][0].producer != t.producer {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], t)
	}

	// Tasks with separate producers commit concurrently.
	errs, started := make([]error, len(groups)), m.env.Now()
	var waits []func()
	for i, tasks := range groups {
		waits = append(waits, m.env.Go(func() { errs[i] = tasks[0].producer.commit(tasks) }))
	}
	for _, wait := range waits {
		wait()
	}
	var failed []*activeTask
	for i, tasks := range groups {
		if errs[i] != nil {
			failed = append(failed, tasks...)
		} else {
			m.committed(tasks, m.env.Now().Sub(started))
		}
	}
	if failed != nil {
		return m.recover(failed, errors.Join(errs...))
	}
	m.steps.committed(m.env.Now().Sub(started), m.env.Settings.TransactionTimeout)
	return nil
}

func (m *TaskManager) committed(tasks []*activeTask, took time.Duration) {
	if m.env.OnCommit != nil {
		m.env.OnCommit(took)
	}
	m.failures = 0
	m.env.Stats.Commits.Add(1)
	for _, t := range tasks {
		if m.env.Swaps != nil {
			t.ReportCutovers(m.env.Swaps.Record)
		}
		for input := range t.Inputs() {
			if slices.Contains(m.env.Plan.Repartitions, input.Topic) {
				m.purger.note(topiclog.Partition{Topic: input.Topic, Number: t.ID.Partition}, input.Position)
			}
		}
	}
}

// checkpoint begins a checkpoint of each store that is due for one or, if all is set, of every store that it can.
func (m *TaskManager) checkpoint(now time.Time, all bool) error {
	heard := m.consumer.Heard()
	checkpoint := func(states *task.StateManager, caughtUp bool) error {
		for i := 0; caughtUp && i < len(states.Stores); i++ {
			states.Stores[i].CaughtUp(heard)
		}
		return states.BeginCheckpoint(now, all)
	}
	for _, t := range m.active {
		if err := checkpoint(t.State, t.phase == running); err != nil {
			return err
		}
	}
	for _, t := range m.standby {
		if err := checkpoint(t.State, t.reading && m.changelogs.Remaining(t.State) == 0); err != nil {
			return err
		}
	}
	return nil
}

// close commits, checkpoints and closes everything.
func (m *TaskManager) close() error {
	err := m.release(group.Assignment{Epoch: m.epoch})
	err = errors.Join(err, m.dropActive())
	for _, t := range m.standby {
		t.State.Close()
	}
	m.standby = nil
	if m.opening != nil {
		m.opening.cancel()
	}
	m.creator.Close()
	m.purger.finish(m.ctx, m.env)
	return err
}
