package swap

import (
	"context"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Last returns the pipeline that the application ran last, with its swapped plugins. If the plugins topic does not have
// that pipeline, Last returns the instance's own. It publishes nothing.
func (f *Fleet) Last(ctx context.Context) (Run, error) {
	if err := <-f.firstSync; err != nil {
		return Run{}, fmt.Errorf("reading the plugins' versions: %w\n  to go by the file alone, give --set plugins.swap=false", err)
	}
	var live *version
	f.update(func() { live = f.ledger.deployments().live() })
	m := f.running
	if live == nil {
		err := m.resolve(ctx, nil)
		return m.run(task.Rollout{}), err
	}
	if live.Code.Digest == m.digest {
		err := m.become(ctx, live)
		return m.run(task.Rollout{}), err
	}
	deployed, err := f.load(ctx, live)
	if errors.Is(err, errUnpublished) {
		f.cfg.Log.Warn("The application last ran with other files than these, and its state is read as these describe it")
		return m.run(task.Rollout{}), nil
	} else if err != nil {
		// Do not wrap err: a caller that found config.Errors in it would report a mistake in the local file.
		return Run{}, fmt.Errorf("the application last ran deployment %d, which does not load here: %s", live.Sequence, err.Error())
	}
	f.update(func() { f.running = deployed })
	f.discard(m)
	return deployed.run(task.Rollout{}), nil
}
