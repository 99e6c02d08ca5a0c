package simulation

import (
	"context"
	"log/slog"
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// seedsPerRig bounds what deleted stores leave behind in a rig's disks.
const seedsPerRig = 50

var quiet = slog.New(slog.DiscardHandler)

// rig is what the seeds of one scenario can share, one after another.
type rig struct {
	disks []*state.DB
	// pipeline is the last that was loaded, and number says which that is.
	pipeline *app.Pipeline
	number   uint64
	// reference is what it gives with no faults, if that is known.
	reference []string
	// variants holds the designs that have been planned.
	variants map[design]*variant
}

func newRig() *rig {
	r := &rig{variants: map[design]*variant{}}
	// A cache of one byte commits and writes to disk after every piece of work.
	for _, cacheBytes := range []int64{64 << 20, 1, 64 << 20} {
		r.disks = append(r.disks, must(state.Open(nil, cacheBytes, quiet)))
	}
	return r
}

func (r *rig) close() {
	for _, db := range r.disks {
		must(0, db.Close())
	}
}

// load plans a file, unless the last one had the same number.
func (r *rig) load(file string, number uint64) *app.Pipeline {
	if r.pipeline == nil || r.number != number {
		r.pipeline, r.number, r.reference = planned(parse(file)), number, nil
	}
	return r.pipeline
}

func parse(file string, sets ...string) *config.Config {
	return must(config.Parse("pipeline.yaml", []byte(file), sets))
}

var (
	// base lends its loader to every other pipeline.
	base = sync.OnceValue(func() *app.Pipeline { return must(app.Load(context.Background(), parse(leastPipeline), quiet)) })
	// compiled holds a func() *plugin.Version for each plugin's name, which means the same in all pipelines.
	compiled sync.Map
)

// planned is app.Load, but compiles each plugin only once for all seeds.
func planned(cfg *config.Config) *app.Pipeline {
	p := *base()
	p.Config, p.Versions = cfg, plugin.Versions{}
	for name, spec := range cfg.Plugins {
		version, _ := compiled.LoadOrStore(name, sync.OnceValue(func() *plugin.Version { return must(p.Loader.Load(context.Background(), spec)) }))
		p.Versions[name] = version.(func() *plugin.Version)()
	}
	manifests := must(p.Versions.Manifests(cfg))
	must(0, p.Loader.AddSinkTables(context.Background(), cfg, p.Versions, manifests))
	p.Plan, p.Stats = must(plan.Build(cfg, manifests, plan.History{})), &task.Stats{}
	return &p
}
