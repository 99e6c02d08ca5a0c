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
	// Versions are those of the file.
	Versions plugin.Versions
	// Layout is set by Host.Provide.
	Layout plan.Layout
}

// Host is the process, as far as deployments need it.
type Host interface {
	// Load takes the modules that are not built in by the names of their plugins. It changes nothing.
	Load(ctx context.Context, cfg *config.Config, modules map[string][]byte) (*Pipeline, error)
	// Provide creates and checks the topics of p.
	Provide(ctx context.Context, p *Pipeline) error
	// Prepare starts the plugins and loads the globals of a provided pipeline, while the old one runs.
	Prepare(ctx context.Context, next Run) (Successor, error)
	// Retire gives up all tasks, until a Successor takes over.
	Retire()
}

// Run is what threads are to run.
type Run struct {
	*Pipeline
	Manager *Manager
	// InForce is Versions with the swaps since.
	InForce   plugin.Versions
	Rollout   task.Rollout
	Probation *task.DeploymentProbation
}

// Successor is a deployment that is ready. It must be released, whether or not it took over.
type Successor interface {
	// TakeOver returns the longest that a thread stood still. After an error nothing has changed.
	TakeOver(rollout task.Rollout) (time.Duration, error)
	Release() error
}
