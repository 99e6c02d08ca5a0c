package global

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// handoverLag is how many offsets a rebuild may be behind when it asks to take over.
	handoverLag = 10_000
	// handoverTime is how long the thread waits for it at a time.
	handoverTime = time.Second
)

// rebuild fills new stores for subs on the caller's goroutine, and hands them to the thread.
func (t *Thread) rebuild(ctx context.Context, subs []*plan.Subtopology, versions plugin.Versions, cutOver func() error) error {
	live := t.consumer.task
	// The next generation has its own lock and counters, so that tasks notice nothing of it.
	topo, taskContext := *live.Context.Plan, task.Context{MaxRecordBytes: live.Context.MaxRecordBytes, Log: live.Context.Log}
	taskContext.Globals, taskContext.Stats = task.NewGlobals(len(topo.Globals)), &task.Stats{}
	topo.Globals, taskContext.Plan = subs, &topo
	next, err := t.newConsumer(UpdateTaskConfig{Context: &taskContext, Versions: versions, Feed: live.Feed, AcceptDataLoss: live.AcceptDataLoss, Now: live.Now})
	if err != nil {
		return err
	}
	catchUp := func(ctx context.Context, behind func() bool) (err error) {
		for err == nil && behind() {
			err = errors.Join(next.PollAndUpdate(ctx), ctx.Err())
		}
		return err
	}

	if err = next.Initialize(ctx); err == nil {
		err = catchUp(ctx, func() bool {
			return slices.ContainsFunc(next.task.tables, func(g *table) bool { return !g.served || g.remaining(g.ends) > handoverLag })
		})
	}
	handedOver := false
	for err == nil && !handedOver {
		var failure error
		err = t.do(func() error {
			// The old stores stand still for this, so that no reader sees time go back.
			brief, cancel := context.WithTimeout(ctx, handoverTime)
			defer cancel()
			failure = catchUp(brief, func() bool { return next.task.behind(live) })
			if failure != nil {
				return nil
			}
			handedOver = true
			return errors.Join(t.adopt(next, versions), cutOver())
		})
		if errors.Is(failure, context.DeadlineExceeded) && ctx.Err() == nil {
			next.seekStores(next.task.tables...)
		} else {
			err = errors.Join(err, failure)
		}
	}
	if handedOver {
		return err
	}
	for _, g := range next.task.tables {
		err = errors.Join(err, g.store.Wipe())
	}
	return errors.Join(err, next.Close())
}

func (u *UpdateTask) behind(live *UpdateTask) bool {
	for _, g := range u.tables {
		for number := range g.ends {
			if g.store.Offset(number) < live.tables[g.sub.ID].store.Offset(number) {
				return true
			}
		}
	}
	return false
}

// adopt closes next, and serves its stores in place of the thread's own.
func (t *Thread) adopt(next *StateConsumer, versions plugin.Versions) error {
	u, tables := t.consumer.task, next.task.tables
	if err := next.Close(); err != nil {
		return err
	}
	for _, g := range tables {
		store, err := u.Cache.Open(storeID(g.sub, versions), state.Options{})
		if err != nil {
			return err
		}
		old := u.tables[g.sub.ID].store
		g.store, g.task, g.served = store, task.NewGlobalTask(u.Context, g.sub, store), true
		u.tables[g.sub.ID] = g
		u.Context.Globals.Serve(g.sub.ID, store)
		t.consumer.seekStores(g)
		err = old.Wipe()
		old.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// untilRollback ends a rebuild when another plugin of the globals fails its
// probation. That rollback needs the turn, and the rebuild may be waiting for it.
func untilRollback(ctx context.Context, t *plan.Plan, versions plugin.Versions, rebuilt string) (context.Context, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(ctx)
	for name, version := range versions {
		if name == rebuilt || version.Probation == nil || len(FedBy(t, name)) == 0 {
			continue
		}
		go func() {
			select {
			case <-version.Probation.Failed():
				stop(fmt.Errorf("the rebuild gave way to the rollback of plugin %q; swap again", name))
			case <-ctx.Done():
			}
		}()
	}
	return ctx, stop
}
