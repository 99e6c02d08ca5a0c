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

// querySlice is how long a thread may spend on queries between two slices of processing.
const querySlice = slice / 5

// ErrUnavailable means that this process does not have the task ready.
var ErrUnavailable = errors.New("the task is moving or restoring")

// Query says which store to read.
type Query struct {
	// Plan is the plan that Task and Store refer to. Nil means the running plan.
	Plan *plan.Plan
	Task plan.TaskID
	// Store indexes Subtopology.Stores.
	Store int
	// Key, if not nil, is the only key that will be read, so the query need not wait for other keys to be committed.
	Key []byte
	// Stale lets a standby answer.
	Stale bool
}

// Holds reports whether this instance has the task. If standby is set, a standby copy counts too.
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

// Read calls read on the task's thread, at a moment when the data that q covers is all committed. The callback must be
// quick, and may still be running after ctx has ended and Read has returned.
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
		// After a freeze or a network cut, the task may have moved to another instance, so this answer would be stale.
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

// answerQueries answers waiting queries for up to querySlice, and leaves the rest for the next round.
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
