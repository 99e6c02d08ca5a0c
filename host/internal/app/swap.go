package app

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/global"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func (in *instance) newSwaps() *swap.Manager {
	return swap.New(swap.Config{
		Pipeline: in.Config, Plan: in.Plan, Loader: in.Loader, Versions: in.Versions,
		Stats: in.Stats, Dir: in.dir, Log: logging.Component(in.Pipeline.log, "swap"),
	})
}

// followSwaps starts while the globals load, since loading may have to wait for a rollback.
func (in *instance) followSwaps(ctx context.Context, parts *errgroup.Group, globals *global.Thread) {
	wait := in.swaps.Follow(ctx, globals)
	parts.Go(func() error {
		wait()
		return nil
	})
	parts.Go(func() error {
		in.watcher.Run(ctx, in.swaps)
		return nil
	})
}

// startSwappableTasks is startTasks on the versions in force.
func (in *instance) startSwappableTasks(ctx context.Context, parts *errgroup.Group) error {
	in.env.Swaps = in.swaps
	return in.swaps.StartTasks(func(versions plugin.Versions) (*stream.Threads, *group.Member, error) {
		err := in.startTasks(ctx, parts, versions)
		return in.threads, in.member, err
	})
}
