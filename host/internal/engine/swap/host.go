package swap

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Pipeline is a file whose plugins are compiled, and whose plan suits the application's history.
type Pipeline struct {
	Config *config.Config
	Plan   *plan.Plan
	// Versions are the plugins as the file gives them, without any swaps.
	Versions plugin.Versions
	// Layout is set by Host.Provide.
	Layout plan.Layout
}

// Host is what deployments need from the rest of the process.
type Host interface {
	// Load compiles and plans a pipeline, and changes nothing. The map holds the modules that are not built in, by the
	// names of their plugins.
	Load(ctx context.Context, cfg *config.Config, modules map[string][]byte) (*Pipeline, error)
	// Provide creates and checks the topics of p.
	Provide(ctx context.Context, p *Pipeline) error
	// Prepare starts the plugins and loads the globals of a pipeline while the old one still runs. Call Provide first.
	Prepare(ctx context.Context, next Run) (Successor, error)
	// Retire gives up all tasks, until a Successor takes over.
	Retire()
}

// Run is a pipeline with all that the threads need to run it.
type Run struct {
	*Pipeline
	Manager *Manager
	// InForce is the plugin versions to run: Versions, with any later swaps applied.
	InForce   plugin.Versions
	Rollout   task.Rollout
	Probation *task.DeploymentProbation
}

// Successor is a deployment that is prepared to take over. It must be released, whether or not it took over.
type Successor interface {
	// TakeOver switches the threads to the deployment, and returns the longest pause of any thread. After an error
	// nothing has changed.
	TakeOver(rollout task.Rollout) (time.Duration, error)
	Release() error
}
