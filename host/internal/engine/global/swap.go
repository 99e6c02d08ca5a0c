package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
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

func pluginsOf(sub *plan.Subtopology) (names []string) {
	for _, node := range sub.Nodes {
		for _, slot := range []*plan.Slot{node.Key, node.Value, node.Processor, node.OnError} {
			if slot != nil {
				names = append(names, slot.Plugin.Name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FedBy returns the globals that name a plugin.
func FedBy(t *plan.Plan, pluginName string) []*plan.Subtopology {
	return slices.DeleteFunc(slices.Clone(t.Globals), func(sub *plan.Subtopology) bool { return !slices.Contains(pluginsOf(sub), pluginName) })
}

// storeID gives each rebuild of a global a store of its own. An instance that
// missed the rebuild thus finds none, and loads one as it starts.
func storeID(sub *plan.Subtopology, versions plugin.Versions) state.ID {
	name := sub.Stores[0].Name
	for _, pluginName := range pluginsOf(sub) {
		if rebuild := versions[pluginName].LastRebuild; rebuild != 0 {
			name += fmt.Sprintf(".%s.%d", pluginName, rebuild)
		}
	}
	return state.ID{Name: name, Partition: state.GlobalPartition}
}

// Swap cuts the globals over to version, and returns the first offsets that it
// gets. For a rebuild it first fills new stores, while the old ones serve.
func (t *Thread) Swap(ctx context.Context, version *plugin.Version) (Offsets, error) {
	u, name := t.consumer.task, version.Plugin.Name
	subs := FedBy(u.Context.Plan, name)
	if len(subs) == 0 {
		return nil, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	set, err := plugin.Versions{name: version}.Start(u.Context.Plan, subs...)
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
	if version.LastRebuild != u.Versions[name].LastRebuild {
		ctx, stop := untilRollback(ctx, u.Context.Plan, u.Versions, name)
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
		offsets[topiclog.Partition{Topic: g.topic, Number: number}] = topiclog.Bounds{Start: g.store.Offset(number), End: end}
	}
}

func (s *StateConsumer) seekStores(tables ...*table) {
	offsets := Offsets{}
	for _, g := range tables {
		g.noteOffsets(offsets)
	}
	s.seek(offsets)
}
