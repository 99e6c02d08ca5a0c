package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/state"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

// ErrUnavailable means that this process does not have the task ready.
var ErrUnavailable = errors.New("the task is moving or restoring")

// Query says which store to read.
type Query struct {
	Task topology.TaskID
	// Store indexes Subtopology.Stores.
	Store int
	// Key, if not nil, is all that will be read, so changes to other keys need no commit.
	Key []byte
	// Stale lets a standby answer.
	Stale bool
}

// Read runs read on the task's thread, at a moment when what q covers is all
// committed. Read must be quick, and may still be running when ctx ends.
func (s *Threads) Read(ctx context.Context, q Query, read func(*state.Store, state.Now) error) error {
	for _, t := range s.threads {
		if !slices.ContainsFunc(t.status.Load().Tasks, func(status TaskStatus) bool { return status.ID == q.Task }) {
			continue
		}
		answer := make(chan error, 1)
		work := func() error {
			t.read(ctx, q, read, answer)
			return nil
		}
		select {
		case t.mail <- work:
			t.consumer.Wake()
		case <-t.done:
			return ErrUnavailable
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case err := <-answer:
			return err
		case <-t.done:
			return ErrUnavailable
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ErrUnavailable
}

func (t *thread) read(ctx context.Context, q Query, read func(*state.Store, state.Now) error, answer chan<- error) {
	store, now := t.tasks.queryable(q)
	switch {
	case ctx.Err() != nil || store == nil:
		answer <- ErrUnavailable
	case q.Key != nil && store.Uncommitted(q.Key) || q.Key == nil && store.HasUncommitted():
		t.atCommit = append(t.atCommit, func() { t.read(ctx, q, read, answer) })
		t.commitWanted.Store(true)
	default:
		answer <- read(store, now)
	}
}

func (m *TaskManager) queryable(q Query) (*state.Store, state.Now) {
	for _, t := range m.active {
		if t.ID == q.Task && t.phase == running {
			return t.State.Stores[q.Store].Store, t.Now()
		}
	}
	if i := m.standbyIndex(q.Task); q.Stale && i >= 0 && m.standby[i].reading && m.standby[i].loaded {
		return m.standby[i].State.Stores[q.Store].Store, state.Now{Stream: -1, Wall: time.Now().UnixMilli()}
	}
	return nil, state.Now{}
}
