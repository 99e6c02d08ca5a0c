package app

import (
	"context"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// startAPI comes before the brokers, so that probes are answered while the
// instance waits for them. Without application.server, in.api stays nil.
func (in *instance) startAPI(ctx context.Context) (err error) {
	if in.Config.Settings.ApplicationServer == "" {
		return nil
	}
	in.api, err = api.Listen(ctx, api.Config{
		Settings: in.Config.Settings, Dir: in.dir, Plan: in.Plan, Stats: in.Stats, Globals: in.Globals,
		Swaps: in.swaps, Log: logging.Component(in.Pipeline.log, "api"),
	})
	if err == nil {
		in.Config.Settings.ApplicationServer = in.api.Endpoint()
	}
	return err
}

// serveTasks shows the tasks to the API. The threads must not be running yet.
func (in *instance) serveTasks(contexts []*task.Context) {
	if in.api == nil {
		return
	}
	in.env.OnCommit = in.api.ObserveCommit
	for _, c := range contexts {
		c.OnProcessed = in.api.ObserveBatch
	}
	in.api.Attach(func(p *api.Parts) { p.Env, p.Threads, p.Member = in.env, in.threads, in.member })
}
