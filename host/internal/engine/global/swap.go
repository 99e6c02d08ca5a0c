package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Rebuilds reports whether a swap to version would load some global afresh.
func (t *Thread) Rebuilds(version *plugin.Version) bool {
	taskContext, versions := t.running()
	return len(t.lacking(taskContext.Plan, with(versions, version))) > 0
}

func with(versions plugin.Versions, version *plugin.Version) plugin.Versions {
	versions = maps.Clone(versions)
	versions[version.Plugin.Name] = version
	return versions
}

// Swap switches the globals to version. A global whose recipe changes is first loaded afresh, while its old store
// serves readers. For the other globals that use the plugin, Swap returns the first offsets that version processes.
func (t *Thread) Swap(ctx context.Context, version *plugin.Version) (Offsets, error) {
	name := version.Plugin.Name
	if taskContext, _ := t.running(); len(FedBy(taskContext.Plan, name)) == 0 {
		return nil, nil
	}
	select {
	case t.turn <- struct{}{}:
		defer func() { <-t.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}

	taskContext, versions := t.running()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// If the running version has failed, this swap is itself a rollback. Two rollbacks must not cancel each other.
	if t.Rebuilds(version) && !hasFailed(versions[name]) {
		giveWayToRollbacks(ctx, stop, taskContext.Plan, versions, name)
	}
	offsets := Offsets{}
	successor, err := t.Prepare(ctx, &taskContext, with(versions, version))
	if err == nil {
		noteCutover := func(kept *table) error {
			if !slices.Contains(pluginsOf(kept.sub), name) {
				return nil
			}
			kept.noteOffsets(offsets)
			return kept.store.Checkpoint()
		}
		err = errBehind
		for errors.Is(err, errBehind) {
			err = successor.takeOver(ctx, noteCutover)
		}
		if failure := successor.Release(); failure != nil {
			taskContext.Log.Warn("Deleting a global's old store failed", "error", failure)
		}
	}
	if held, is := errors.AsType[*heldError](err); is && held.plugin != name {
		return nil, gaveWay(held.plugin)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return offsets, err
}

func hasFailed(version *plugin.Version) bool {
	if version.Probation == nil {
		return false
	}
	select {
	case <-version.Probation.Failed():
		return true
	default:
		return false
	}
}

// giveWayToRollbacks cancels a rebuild when another plugin of the globals fails its probation. That plugin's rollback
// is a swap too, and would otherwise wait for Thread.turn until the rebuild had ended.
func giveWayToRollbacks(ctx context.Context, stop context.CancelCauseFunc, t *plan.Plan, versions plugin.Versions, rebuilt string) {
	for name, version := range versions {
		if name == rebuilt || version.Probation == nil || len(FedBy(t, name)) == 0 {
			continue
		}
		go func() {
			select {
			case <-version.Probation.Failed():
				stop(gaveWay(name))
			case <-ctx.Done():
			}
		}()
	}
}

func gaveWay(pluginName string) error {
	return fmt.Errorf("the rebuild gave way to the rollback of plugin %q; swap again", pluginName)
}
