package stream

import (
	"context"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Stepper is a stream thread with no goroutine: its caller drives the same loop that Threads runs, one round at a time.
// Pipeline tests and the simulation use it.
type Stepper struct{ thread *thread }

// NewStepper takes ownership of taskContext. If inOrder is set, each Step does one piece of work, for the first task
// that has any, so the order of results does not depend on batch sizes.
func NewStepper(ctx context.Context, env *Environment, taskContext *task.Context, inOrder bool) (*Stepper, error) {
	t, err := newThread(ctx, env, 1, taskContext)
	if err != nil {
		return nil, err
	}
	t.tasks.inOrder = inOrder
	return &Stepper{t}, nil
}

// Step goes round the loop once, and reports whether there may be more to do at once.
func (s *Stepper) Step() (bool, error) {
	err := s.thread.runOnce()
	return s.thread.backlog || s.thread.tasks.fetched || s.thread.tasks.starting(), err
}

// Assign is Threads.Assign.
func (s *Stepper) Assign(a group.Assignment) error {
	if err := s.thread.tasks.release(a); err != nil {
		return err
	}
	return s.thread.tasks.adopt(a)
}

// AwaitStart steps until every task is running. Under inOrder, no task has processed a record by then.
func (s *Stepper) AwaitStart() (err error) {
	for err == nil && s.thread.tasks.starting() {
		_, err = s.Step()
	}
	return err
}

// Swap has a later Step switch to the plugin instances in set, right after its commit, and then call done.
func (s *Stepper) Swap(set plugin.Set, done func()) {
	s.thread.atNextCommit(func() {
		s.thread.cutOver(set)
		set.Close()
		done()
	})
}

// Commit commits now. If checkpoint is set, every store then begins a checkpoint.
func (s *Stepper) Commit(checkpoint bool) error {
	return s.thread.commit(s.thread.env.Now(), checkpoint)
}

// Paused reports whether a task waits for something that a record needs, such as its schema.
func (s *Stepper) Paused() bool {
	return slices.ContainsFunc(s.thread.tasks.active, func(t *activeTask) bool { return t.Paused() })
}

// Standing returns what Threads.Commit would, without committing.
func (s *Stepper) Standing() Standing { return s.thread.tasks.standing() }

// Read is Threads.Read, but shows uncommitted changes too.
func (s *Stepper) Read(q Query, read func(*state.Store, state.Now) error) error {
	store, now := s.thread.tasks.queryable(q)
	if store == nil {
		return ErrUnavailable
	}
	return read(store, now)
}

// Close commits what it can, and closes the tasks and the plugins.
func (s *Stepper) Close() error { return s.thread.close() }
