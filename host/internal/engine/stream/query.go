package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/migration"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// querySlice is how long a thread answers queries between two slices of processing.
const querySlice = slice / 5

// ErrUnavailable means that this process does not have the task ready.
var ErrUnavailable = errors.New("the task is moving or restoring")

// Query says which store to read.
type Query struct {
	// Plan is the one that numbers Task and Store. Nil stands for the one that runs.
	Plan *plan.Plan
	Task plan.TaskID
	// Store indexes Subtopology.Stores.
	Store int
	// Key, if not nil, is all that will be read, so changes to other keys need no commit.
	Key []byte
	// Stale lets a standby answer.
	Stale bool
}

// Holds reports whether the process has the task, or with standby a copy of it.
func (s *Threads) Holds(id plan.TaskID, standby bool) bool { return s.holder(id, standby) != nil }

func (s *Threads) holder(id plan.TaskID, standby bool) *thread {
	for _, t := range s.threads {
		if slices.ContainsFunc(t.status.Load().Tasks, func(held TaskStatus) bool { return held.ID == id && (standby || !held.Standby) }) {
			return t
		}
	}
	return nil
}

type readResult struct {
	epoch int64
	err   error
}

// Read runs read on the task's thread, at a moment when what q covers is all
// committed. Read must be quick, and may still be running when ctx ends.
func (s *Threads) Read(ctx context.Context, q Query, read func(*state.Store, state.Now) error) error {
	t := s.holder(q.Task, q.Stale)
	if t == nil {
		return ErrUnavailable
	}
	answer := make(chan readResult, 1)
	select {
	case t.queries <- func() { t.read(ctx, q, read, answer) }:
		t.consumer.Wake()
	case <-t.done:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case result := <-answer:
		// A process that was frozen or cut off may hold a task that has long gone on elsewhere.
		if result.err == nil && !q.Stale && s.Environment().Member.Confirm(ctx, result.epoch) != nil {
			return ErrUnavailable
		}
		return result.err
	case <-t.done:
		return ErrUnavailable
	case <-ctx.Done():
		return ctx.Err()
	}
}

// answerQueries leaves for the next round those that querySlice has no room for.
func (t *thread) answerQueries() {
	if len(t.queries) == 0 {
		return
	}
	for started := time.Now(); len(t.queries) > 0 && time.Since(started) < querySlice; {
		(<-t.queries)()
	}
}

func (t *thread) read(ctx context.Context, q Query, read func(*state.Store, state.Now) error, answer chan<- readResult) {
	store, now := t.tasks.queryable(q)
	switch {
	case ctx.Err() != nil || store == nil:
		answer <- readResult{err: ErrUnavailable}
	case q.Key != nil && store.Uncommitted(q.Key) || q.Key == nil && store.HasUncommitted():
		t.atNextCommit(func() { t.read(ctx, q, read, answer) })
	default:
		answer <- readResult{t.tasks.epoch, read(store, now)}
	}
}

func (m *TaskManager) queryable(q Query) (*state.Store, state.Now) {
	if q.Plan != nil && q.Plan != m.env.Plan {
		return nil, state.Now{}
	}
	for _, t := range m.active {
		if t.ID == q.Task && t.phase == running {
			return t.State.Stores[q.Store].Store, t.Now()
		}
	}
	if i := m.standbyIndex(q.Task); q.Stale && i >= 0 && m.standby[i].reading && m.standby[i].loaded {
		// A standby runs no plugin, so reading an entry that has yet to be migrated fails.
		store := m.standby[i].State.Stores[q.Store].Store
		store.SetMigration(migration.Of(m.env.Plan.Subtopologies[q.Task.Subtopology].Stores[q.Store]))
		return store, state.Now{Stream: -1, Wall: m.env.Now().UnixMilli()}
	}
	return nil, state.Now{}
}
