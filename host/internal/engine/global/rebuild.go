package global

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// handoverLag is how many offsets a rebuild may be behind when it counts as caught up.
	handoverLag = 1000
	// handoverTime is how long the live thread waits for a rebuild to catch up, in each attempt to hand over.
	handoverTime = time.Second
)

var (
	errBehind = errors.New("the new globals have fallen behind their topics; try again")
	// errHandedOver ends the thread of a rebuild.
	errHandedOver = errors.New("handed over")
)

// rebuild is a second thread that loads globals beside the live ones, and then follows their
// topics. When it ends, it deletes the stores that it has not handed over.
type rebuild struct {
	*Thread
	stop context.CancelFunc
}

// startRebuild starts a rebuild that loads subs, which are globals of like.Plan.
func (t *Thread) startRebuild(like *task.Context, subs []*plan.Subtopology, versions plugin.Versions) (*rebuild, error) {
	part := *like.Plan
	part.Globals = subs
	// The rebuild gets its own Globals lock and counters, so that it does not affect the running tasks.
	taskContext := &task.Context{Plan: &part, Globals: task.NewGlobals(len(like.Plan.Globals)), Stats: &task.Stats{}, MaxRecordBytes: like.MaxRecordBytes, Log: like.Log}
	thread := newThread(t.settings, t.cluster, t.db, versions, taskContext)
	thread.update.rebuilding = true

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() != nil {
		return nil, errStopped
	}
	if err := thread.connect("rebuild"); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(t.life)
	// Run keeps its error in Thread.failure, for whoever waits for the rebuild.
	t.rebuilds.Go(func() { _ = thread.Run(ctx) })
	return &rebuild{thread, stop}, nil
}

// await returns once every global has loaded, and is close to the end of its topic.
func (r *rebuild) await(ctx context.Context) error {
	for {
		tables := r.Status().Tables
		if len(tables) > 0 && !slices.ContainsFunc(tables, func(g TableStatus) bool { return !g.Loaded || g.Lag > handoverLag }) {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-r.done:
			return r.stopped()
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// catchUp reads at least as far as live has, so that readers never see older data after the handover. It runs on the
// rebuild's thread, while the live thread waits.
func (r *rebuild) catchUp(ctx context.Context, live *UpdateTask) (caughtUp bool, err error) {
	u := r.update
	u.deadline = time.Now().Add(handoverTime)
	defer func() { u.deadline = time.Time{} }()
	for slices.ContainsFunc(u.tables, func(g *table) bool { return g.behind(live) }) {
		if u.interruption() != nil {
			return false, nil
		}
		if err := errors.Join(r.consumer.PollAndUpdate(ctx), ctx.Err()); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (g *table) behind(live *UpdateTask) bool {
	for _, old := range live.tables {
		for number := range g.ends {
			if old.topic == g.topic && old.served && g.store.Offset(number) < old.store.Offset(number) {
				return true
			}
		}
	}
	return !g.served
}

// heldError ends a rebuild at a record that has made a plugin's version fail its probation.
type heldError struct {
	plugin string
	error
}

func (e *heldError) Unwrap() error { return e.error }

// failIfHeld returns a heldError if a rebuild's task waits for a rollback. Only the live thread gets rollbacks, so the
// rebuild would wait for ever.
func (u *UpdateTask) failIfHeld(g *table) error {
	if !u.rebuilding || !g.task.Held() {
		return nil
	}
	for _, name := range pluginsOf(g.sub) {
		if version := u.Versions[name]; hasFailed(version) {
			return &heldError{name, version.Probation.Reason()}
		}
	}
	return nil
}
