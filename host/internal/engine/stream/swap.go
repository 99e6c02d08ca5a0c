package stream

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Swaps is a *swap.Fleet, as far as threads need it.
type Swaps interface {
	// Reach returns once the threads run at least these versions, by plugin name.
	Reach(ctx context.Context, sequences map[string]int64) error
	// ReachStep returns once the threads have taken up at least that task.Rollout.Step.
	ReachStep(ctx context.Context, step int64) error
	// Record takes a cut-over that is committed, without waiting, and reports whether the history has it.
	Record(c task.Cutover, partition int32) bool
}

// Swap has every thread cut over to version right after a commit. It returns
// the longest that one stood still for that. Instances start and close off the threads.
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
		// Giving up on a cut-over that is still to come would close its instances under it.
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

// awaitVersions keeps a task from going back to a version older than its last owner's.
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
