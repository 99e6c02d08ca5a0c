package app

import (
	"context"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// startAPI is called before connecting to Kafka, so that health probes are answered while the instance waits for the
// brokers. Without application.server, in.api stays nil.
func (in *instance) startAPI(ctx context.Context, own *swap.Pipeline) (err error) {
	if in.settings.ApplicationServer == "" {
		return nil
	}
	cfg := api.Config{Settings: in.settings, Dir: in.dir, Stats: in.stats, Fleet: in.fleet, Log: logging.Component(in.rootLog, "api")}
	if in.api, err = api.Listen(ctx, cfg, api.Parts{Plan: own.Plan, Swaps: in.fleet.Current()}); err == nil {
		in.settings.ApplicationServer = in.api.Endpoint()
		in.fleet.Advertise(in.api.Endpoint())
	}
	return err
}

// publish makes the HTTP API serve this deployment.
func (d *deployment) publish() {
	d.api.Attach(func(p *api.Parts) {
		p.Plan, p.Globals, p.Swaps, p.GlobalThread = d.Plan, d.globals, d.manager, d.globalThread
		if d.threads != nil {
			p.Env, p.Threads, p.Member = d.threads.Environment(), d.threads, d.member
		}
	})
}
