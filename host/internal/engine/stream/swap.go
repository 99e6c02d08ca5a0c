package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Swaps is the part of *swap.Fleet that threads use.
type Swaps interface {
	// Reach returns once the threads run at least these versions, by plugin name.
	Reach(ctx context.Context, sequences map[string]int64) error
	// ReachStep returns once the threads have reached at least that deployment step (task.Rollout.Step).
	ReachStep(ctx context.Context, step int64) error
	// Record queues a committed cut-over for the swap history, without waiting. It reports whether the history already
	// has the cut-over.
	Record(c task.Cutover, partition int32) bool
}

// Swap has every thread switch to version right after a commit, and returns the longest pause that this caused. The
// plugin instances are started and closed off the threads, to keep that pause short.
func (s *Threads) Swap(ctx context.Context, version *plugin.Version) (time.Duration, error) {
	t, versions := s.Environment().Plan, plugin.Versions{version.Plugin.Name: version}
	sets, errs := make([]plugin.Set, len(s.threads)), make([]error, len(s.threads))
	defer func() {
		for _, set := range sets {
			set.Close()
		}
	}()
	for i := range sets {
		var err error
		if sets[i], err = versions.Start(t, t.Subtopologies...); err != nil {
			return 0, err
		}
	}

	pauses := make([]time.Duration, len(s.threads))
	s.each(func(i int, t *thread) {
		// Wait even if ctx ends. Returning early would close plugin instances that the thread is about to use.
		errs[i] = t.afterCommit(context.WithoutCancel(ctx), false, func() {
			started := time.Now()
			t.cutOver(sets[i])
			pauses[i] = time.Since(started)
		})
	})
	if err := errors.Join(errs...); err != nil {
		// The process is stopping, which is not the version's fault.
		return 0, errors.Join(err, context.Canceled)
	}
	return slices.Max(pauses), nil
}

func (t *thread) cutOver(set plugin.Set) {
	t.taskContext.Exchange(set)
	for _, a := range t.tasks.active {
		if a.phase == running {
			a.Swapped()
		}
	}
}

// awaitVersions waits until this instance has the deployment step and the plugin versions that the tasks last
// committed, so that no task goes back to an older version.
func (o *opening) awaitVersions(ctx context.Context, swaps Swaps) error {
	sequences, step := map[string]int64{}, int64(0)
	for _, t := range o.active {
		for _, input := range t.inputs {
			metadata := o.commits[input].Metadata()
			step = max(step, metadata.Step)
			for name, sequence := range metadata.Plugins {
				sequences[name] = max(sequences[name], sequence)
			}
		}
	}
	if swaps == nil {
		return nil
	}
	if err := swaps.ReachStep(ctx, step); err != nil || len(sequences) == 0 {
		return err
	}
	return swaps.Reach(ctx, sequences)
}
