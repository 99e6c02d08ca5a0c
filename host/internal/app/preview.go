package app

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Preview says what cfg would do to its application, running or stopped. It changes nothing.
func Preview(ctx context.Context, cfg *config.Config, consent change.Consent, log *slog.Logger) (preview swap.Preview, err error) {
	err = observe(ctx, cfg, consent, log, func(in *instance) (err error) {
		preview, err = in.fleet.Preview(ctx)
		return err
	})
	return preview, err
}

// observe calls work with a read-only instance, which has a plan and a cluster, but has no state directory and does not
// join the group.
func observe(ctx context.Context, cfg *config.Config, consent change.Consent, log *slog.Logger, work func(*instance) error) (err error) {
	closing := func(closer io.Closer) { err = errors.Join(err, closer.Close()) }
	in := newInstance(cfg, Options{Consent: consent}, log)
	if in.loader, err = newLoader(cfg, log); err != nil {
		return err
	}
	defer closing(in.loader)
	own, err := compile(ctx, in.loader, cfg, nil)
	if err != nil {
		return err
	}
	if in.cluster, err = kafka.Connect(ctx, cfg.Settings, log); err != nil {
		return errors.Join(err, own.Versions.Close())
	}
	defer closing(in.cluster)
	in.dir = &state.Dir{}
	in.fleet = in.newFleet(own)
	defer closing(in.fleet)
	in.fleet.Connect(ctx, in.cluster)
	defer in.fleet.Disconnect()
	if err := (&deployment{instance: in, Pipeline: own}).planUnderHistory(ctx); err != nil {
		return err
	}
	return work(in)
}
