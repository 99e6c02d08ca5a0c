package app

import (
	"context"
	"errors"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/topicio"
)

// deployment is one pipeline on an instance.
type deployment struct {
	*instance
	*swap.Pipeline
	// The remaining fields are set only for a deployment that runs, or is ready to run.
	manager    *swap.Manager
	globals    *task.Globals
	placements task.Placements
	// replaced is closed when another deployment has taken over.
	replaced chan struct{}
}

// Load implements swap.Host.
func (in *instance) Load(ctx context.Context, cfg *config.Config, modules map[string][]byte) (*swap.Pipeline, error) {
	p, err := compile(ctx, in.loader, cfg, modules)
	if err != nil {
		return nil, err
	}
	if err := (&deployment{instance: in, Pipeline: p}).planUnderHistory(ctx); err != nil {
		return nil, errors.Join(err, p.Versions.Close())
	}
	return p, nil
}

// Provide implements swap.Host.
func (in *instance) Provide(ctx context.Context, p *swap.Pipeline) (err error) {
	d := &deployment{instance: in, Pipeline: p, placements: task.NewPlacements(p.Plan)}
	if p.Layout, err = d.findLayout(ctx); err != nil {
		return err
	}
	if err := topicio.Seed(ctx, in.cluster, p.Config, p.Versions); err != nil || len(p.Plan.Subtopologies) == 0 {
		return err
	}
	if err := d.checkCommits(ctx); err != nil {
		return err
	}
	if err := d.samplePlacement(ctx); err != nil {
		return err
	}
	configs, err := d.prepareOutputs(ctx, p.Layout)
	if err != nil {
		return err
	}
	in.env.Topics.Learn(configs)
	if in.settings.Guarantee != config.AtLeastOnce {
		return in.cluster.PrepareTransactions(ctx)
	}
	return nil
}

func (in *instance) newDeployment(run swap.Run, globals *task.Globals) *deployment {
	return &deployment{instance: in, Pipeline: run.Pipeline, manager: run.Manager, globals: globals, placements: task.NewPlacements(run.Plan), replaced: make(chan struct{})}
}

// taskContext returns a new task.Context, with no plugin instances yet.
func (d *deployment) taskContext(component string) *task.Context {
	p := Pipeline{Config: d.Config, Plan: d.Plan, Globals: d.globals, Stats: d.stats, log: d.rootLog, spillDir: d.dir.Path}
	return p.TaskContext(d.Layout, component)
}

// threadContexts starts the plugins of every stream thread.
func (d *deployment) threadContexts(run swap.Run) (contexts []*task.Context, err error) {
	for range d.threadCount {
		c := d.taskContext("task")
		c.Placements, c.Began, c.Rollout, c.Probation = d.placements, d.began, run.Rollout, run.Probation
		c.Drains, c.Finishes, c.InputIsBounded = d.options.Drain, d.options.Finish, d.options.Finish
		c.AwaitedReplays = d.replays
		if d.api != nil {
			c.OnProcessed = d.api.ObserveBatch
		}
		if c.Plugins, err = run.InForce.Start(d.Plan, d.Plan.Subtopologies...); err != nil {
			closePlugins(contexts)
			return nil, err
		}
		contexts = append(contexts, c)
	}
	return contexts, nil
}

func closePlugins(contexts []*task.Context) {
	for _, c := range contexts {
		c.Plugins.Close()
	}
}

func (in *instance) deployed() *deployment { return in.current.Load() }

// eachDeployment calls work with the current deployment, and returns its result. If another deployment takes over
// first, work is cancelled and called again with that one.
func (in *instance) eachDeployment(ctx context.Context, work func(context.Context, *deployment) error) error {
	for {
		d := in.deployed()
		while, cancel := context.WithCancel(ctx)
		go func() {
			select {
			case <-d.replaced:
				cancel()
			case <-while.Done():
			}
		}()
		err := work(while, d)
		cancel()
		if ctx.Err() != nil || in.deployed() == d {
			return err
		}
	}
}
