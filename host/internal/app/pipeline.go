// Package app puts the parts of one instance together, and runs it.
//
// [Run] implements `wasmstreams run`; start reading there, in run.go. An instance holds what lasts as long as the
// process, such as the Kafka cluster, the database and the threads. A deployment is one version of the pipeline on that
// instance, and a successor is a deployment that is ready to take over.
//
// Other commands use [Load], which compiles a [Pipeline] without a broker, and [Preview] and [ReadState], which read an
// application's topics without joining its group.
package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/stream"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/schema"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// Pipeline is a configuration whose plugins are compiled, and have been started once for each place that names them, as
// a check. It needs no broker.
type Pipeline struct {
	Config   *config.Config
	Plan     *plan.Plan
	Loader   *plugin.Loader
	Versions plugin.Versions
	Globals  *task.Globals
	Stats    *task.Stats
	log      *slog.Logger
	// spillDir is empty where there is no state directory.
	spillDir string
}

// waitingBytes is the memory that one thread may use for repartitioned records that wait to be taken in time order.
const waitingBytes = 64 << 20

// Load compiles the plugins of cfg and plans it. Its error is a config.Errors with all the mistakes that it could find.
func Load(ctx context.Context, cfg *config.Config, log *slog.Logger) (*Pipeline, error) {
	loader, err := newLoader(cfg, log)
	if err != nil {
		return nil, err
	}
	p, err := compile(ctx, loader, cfg, nil)
	if err != nil {
		return nil, errors.Join(err, loader.Close())
	}
	return &Pipeline{Config: cfg, Plan: p.Plan, Loader: loader, Versions: p.Versions, Globals: task.NewGlobals(len(p.Plan.Globals)), Stats: &task.Stats{}, log: log}, nil
}

func newLoader(cfg *config.Config, log *slog.Logger) (*plugin.Loader, error) {
	schemas, err := schema.New(cfg.Settings.SchemaRegistry, logging.Component(log, "plugin"))
	if err != nil {
		return nil, err
	}
	return plugin.NewLoader(schemas, logging.Component(log, "plugin"))
}

// compile loads the plugins of cfg, and plans it as if the application had no state yet. For modules, see
// plugin.Loader.LoadAll.
func compile(ctx context.Context, loader *plugin.Loader, cfg *config.Config, modules map[string][]byte) (*swap.Pipeline, error) {
	p := &swap.Pipeline{Config: cfg}
	var loadErr, declareErr, planErr, startErr error
	var manifests plan.Manifests
	p.Versions, loadErr = loader.LoadAll(ctx, cfg, modules)
	manifests, declareErr = p.Versions.Manifests(cfg)
	if loadErr == nil && declareErr == nil {
		declareErr = loader.AddSinkTables(ctx, cfg, p.Versions, manifests)
	}
	if p.Plan, planErr = plan.Build(cfg, manifests, plan.History{}); planErr == nil {
		others := slices.DeleteFunc(slices.Clone(p.Plan.Slots), func(slot *plan.Slot) bool { return slot.Role == abi.RoleProcessor })
		var instances plugin.Set
		instances, startErr = p.Versions.StartSlots(p.Plan, others)
		instances.Close()
	}
	if err := config.Join(planErr, loadErr, declareErr, startErr); err != nil {
		return nil, errors.Join(err, p.Versions.Close())
	}
	return p, nil
}

// Close frees the plugins.
func (p *Pipeline) Close() error { return errors.Join(p.Loader.Close(), p.Versions.Close()) }

// TaskContext returns the context for the tasks of one thread, with no plugin instances yet.
func (p *Pipeline) TaskContext(layout plan.Layout, component string) *task.Context {
	s := p.Config.Settings
	idle := s.MaxTaskIdle.Milliseconds()
	if s.MaxTaskIdle < 0 {
		idle = -1
	}
	return &task.Context{
		Plan: p.Plan, Layout: layout, Globals: p.Globals, Stats: p.Stats,
		Spill: progress.NewSpill(p.spillDir, waitingBytes), DeadLetterTopic: s.DeadLetterTopic, Application: s.ApplicationID,
		MaxTaskIdle: idle, MaxRecordBytes: s.MaxRequestSize, Log: logging.Component(p.log, component),
	}
}

// Environment returns the environment for the stream threads of one instance, with no Topics or Member yet.
func (p *Pipeline) Environment(scheduler stream.Scheduler, cluster topiclog.Log, db *state.DB, processID string, layout plan.Layout) *stream.Environment {
	env := &stream.Environment{
		Scheduler: scheduler, Settings: p.Config.Settings, ProcessID: processID, Plan: p.Plan, Cluster: cluster,
		DB: db, Stats: &stream.Stats{}, Log: logging.Component(p.log, "stream"),
	}
	env.SetLayout(layout)
	return env
}
