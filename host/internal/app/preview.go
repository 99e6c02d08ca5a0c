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
func Preview(ctx context.Context, cfg *config.Config, consent change.Consent, log *slog.Logger) (_ swap.Preview, err error) {
	closing := func(closer io.Closer) { err = errors.Join(err, closer.Close()) }
	in := newInstance(cfg, Options{Consent: consent}, log)
	if in.loader, err = newLoader(cfg, log); err != nil {
		return swap.Preview{}, err
	}
	defer closing(in.loader)
	own, err := compile(ctx, in.loader, cfg, nil)
	if err != nil {
		return swap.Preview{}, err
	}
	if in.cluster, err = kafka.Connect(ctx, cfg.Settings, log); err != nil {
		return swap.Preview{}, errors.Join(err, own.Versions.Close())
	}
	defer closing(in.cluster)
	in.dir = &state.Dir{}
	in.fleet = in.newFleet(own)
	defer closing(in.fleet)
	in.fleet.Connect(ctx, in.cluster)
	defer in.fleet.Disconnect()
	if err := (&deployment{instance: in, Pipeline: own}).planUnderHistory(ctx); err != nil {
		return swap.Preview{}, err
	}
	return in.fleet.Preview(ctx)
}
