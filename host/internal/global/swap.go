package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

// errInterrupted ends the wait for a record that cannot be applied yet, since a swap may be the cure.
var errInterrupted = errors.New("interrupted for a swap")

// swapper is the part of a Thread that other goroutines swap plugins through.
type swapper struct {
	// turn admits one swap at a time, so that a rebuild sees no other.
	turn chan struct{}
	mail chan func() error
	done chan struct{}
	wake func()
	// newConsumer makes a consumer for cfg that shares nothing with the thread's.
	newConsumer func(cfg UpdateTaskConfig) (*StateConsumer, error)
}

func pluginsOf(sub *topology.Subtopology) (names []string) {
	for _, node := range sub.Nodes {
		for _, slot := range []*topology.Slot{node.Key, node.Value, node.Processor, node.OnError} {
			if slot != nil {
				names = append(names, slot.Plugin.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FedBy returns the globals that name a plugin.
func FedBy(t *topology.Topology, pluginName string) []*topology.Subtopology {
	return slices.DeleteFunc(slices.Clone(t.Globals), func(sub *topology.Subtopology) bool { return !slices.Contains(pluginsOf(sub), pluginName) })
}

// storeID gives each rebuild of a global a store of its own. An instance that
// missed the rebuild thus finds none, and loads one as it starts.
func storeID(sub *topology.Subtopology, versions plugin.Versions) state.ID {
	name := sub.Stores[0].Name
	for _, pluginName := range pluginsOf(sub) {
		if generation := versions[pluginName].Generation; generation != 0 {
			name += fmt.Sprintf(".%s.%d", pluginName, generation)
		}
	}
	return state.ID{Name: name, Partition: state.GlobalPartition}
}

// Swap cuts the globals over to version, and returns the first offsets that it
// gets. For a new Generation it first fills new stores, while the old ones serve.
func (t *Thread) Swap(ctx context.Context, version *plugin.Version) (Offsets, error) {
	u, name := t.consumer.task, version.Plugin.Name
	subs := FedBy(u.Context.Topology, name)
	if len(subs) == 0 {
		return nil, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	set, err := plugin.Versions{name: version}.Start(u.Context.Topology, subs...)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	versions, offsets := maps.Clone(u.Versions), Offsets{}
	versions[name] = version
	cutOver := func() error {
		u.Context.Plugins.Exchange(set)
		u.Versions = versions
		for _, g := range u.tables {
			g.task.Swapped()
		}
		return nil
	}
	if version.Generation != u.Versions[name].Generation {
		ctx, stop := untilRollback(ctx, u.Context.Topology, u.Versions, name)
		defer stop(nil)
		err := t.rebuild(ctx, subs, versions, cutOver)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	return offsets, t.do(func() error {
		for _, sub := range subs {
			u.tables[sub.ID].noteOffsets(offsets)
		}
		return errors.Join(u.FlushState(), cutOver())
	})
}

// untilRollback ends a rebuild when another plugin of the globals fails its
// probation. That rollback needs the turn, and the rebuild may be waiting for it.
func untilRollback(ctx context.Context, t *topology.Topology, versions plugin.Versions, rebuilt string) (context.Context, context.CancelCauseFunc) {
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

// do runs work on the thread. An error from work ends the thread.
func (t *Thread) do(work func() error) error {
	result := make(chan error, 1)
	select {
	case t.mail <- func() error {
		err := work()
		result <- err
		return err
	}:
		t.wake()
	case <-t.done:
	}
	select {
	case err := <-result:
		return err
	case <-t.done:
		return fmt.Errorf("the global thread has stopped: %w", context.Canceled)
	}
}

// step is PollAndUpdate, and then any swap that waits.
func (t *Thread) step(ctx context.Context) error {
	err := t.consumer.PollAndUpdate(ctx)
	if errors.Is(err, errInterrupted) {
		// The rest of that poll is dropped.
		t.consumer.seekStores(t.consumer.task.tables...)
		err = nil
	}
	if err != nil || len(t.mail) == 0 {
		return err
	}
	return (<-t.mail)()
}

func (g *table) noteOffsets(offsets Offsets) {
	for number, end := range g.ends {
		offsets[kafka.Partition{Topic: g.topic, Number: number}] = kafka.Bounds{Start: g.store.Offset(number), End: end}
	}
}

func (s *StateConsumer) seekStores(tables ...*table) {
	offsets := Offsets{}
	for _, g := range tables {
		g.noteOffsets(offsets)
	}
	s.seek(offsets)
}

// rebuild fills new stores for subs on the caller's goroutine, and hands them to the thread.
func (t *Thread) rebuild(ctx context.Context, subs []*topology.Subtopology, versions plugin.Versions, cutOver func() error) error {
	live := t.consumer.task
	// The next generation has its own lock and counters, so that tasks notice nothing of it.
	topo, taskContext := *live.Context.Topology, task.Context{MaxRecordBytes: live.Context.MaxRecordBytes, Log: live.Context.Log}
	taskContext.Globals, taskContext.Stats = task.NewGlobals(len(topo.Globals)), task.NewStats(&topo)
	topo.Globals, taskContext.Topology = subs, &topo
	next, err := t.newConsumer(UpdateTaskConfig{Context: &taskContext, Versions: versions, Feed: live.Feed, Now: live.Now})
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
			if failure = catchUp(brief, func() bool { return next.task.behind(live) }); failure != nil {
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

const (
	// handoverLag is how many offsets a rebuild may be behind when it asks to take over.
	handoverLag = 10_000
	// handoverTime is how long the thread waits for it at a time.
	handoverTime = time.Second
)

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
		if old.Close(); err != nil {
			return err
		}
	}
	return nil
}
