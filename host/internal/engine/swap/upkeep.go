package swap

import (
	"context"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// upkeep reconnects to the log when reading has stopped, and calls off deployments whose author has died.
func (f *Fleet) upkeep(ctx context.Context) {
	for wait, warned := upkeepInterval, false; topiclog.Sleep(ctx, wait) == nil; {
		var err error
		if !f.versionLog.following() {
			err = f.versionLog.sync(ctx, true)
		}
		f.callOffOrphan(ctx)
		wait = upkeepInterval
		if err != nil && ctx.Err() == nil {
			wait = retryInterval
			if !warned {
				f.warnOfNoSwaps(err)
			}
		}
		warned = err != nil
	}
}

func (f *Fleet) warnOfNoSwaps(err error) {
	f.cfg.Log.Warn("Swaps will not work on this instance; to run without them, set plugins.swap: false", "error", err)
}

// deliver publishes the outbox in order, so that a report follows the cut-overs before it.
func (f *Fleet) deliver(ctx context.Context) {
	var batch []record
	take := func() bool {
		batch, f.outbox = f.outbox, nil
		return len(batch) > 0
	}
	for f.await(ctx, take) == nil {
		for wait := upkeepInterval; ; wait = retryInterval {
			err := f.append(ctx, batch...)
			if err == nil || topiclog.Sleep(ctx, wait) != nil {
				break
			}
			f.cfg.Log.Warn("Reporting on a swap failed, and will be retried", "error", err)
		}
		f.update(func() {
			for _, r := range batch {
				delete(f.queued, r.key())
			}
		})
	}
}
