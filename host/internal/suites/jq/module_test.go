package jq

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/driver"
)

// errRefused is a program's failure to pass `check`.
var errRefused = errors.New("refused")

// runModule gives JSON records to a pipeline with one jq node, and returns what it writes.
// The time limit is long, so that a busy machine fails no test.
func runModule(ctx context.Context, program string, inputs ...string) (outputs []string, err error) {
	quiet := slog.New(slog.DiscardHandler)
	quoted, err := json.Marshal(program)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Parse("pipeline.yaml", fmt.Appendf(nil, `
settings: {application.id: a, bootstrap.servers: embedded}
plugins: {patient: {builtin: jq, limits: {time: 1m}}}
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: patient, config: {program: %s}}}
sinks: {out: {from: p, topic: out, value: json}}`, quoted), nil)
	if err != nil {
		return nil, err
	}
	pipeline, err := app.Load(ctx, cfg, quiet)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errRefused, err)
	}
	defer func() { err = errors.Join(err, pipeline.Close()) }()
	db, err := state.Open(nil, 1<<20, quiet)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	d, err := driver.New(ctx, pipeline, db, 1)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.Close()) }()

	for _, input := range inputs {
		if err := d.Write(&kgo.Record{Topic: "in", Value: []byte(input), Timestamp: time.UnixMilli(1)}); err != nil {
			return nil, err
		}
	}
	err = d.Drain(ctx)
	for _, output := range d.Records("out") {
		outputs = append(outputs, string(output.Value))
	}
	return outputs, err
}
