package stream

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const purgeTimeout = 5 * time.Second

// purger deletes the records of repartition topics that lie before the committed offsets.
type purger struct {
	committed map[topiclog.Partition]int64
	last      time.Time
	// wait returns when the last purge is done. It is nil before the first.
	wait func()
}

func (p *purger) note(partition topiclog.Partition, offset int64) {
	if offset > 0 {
		if p.committed == nil {
			p.committed = map[topiclog.Partition]int64{}
		}
		p.committed[partition] = offset
	}
}

// purge works in the background. A failure only leaves records for the next purge.
func (p *purger) purge(ctx context.Context, env *Environment, now time.Time) {
	if len(p.committed) == 0 || now.Sub(p.last) < env.Settings.RepartitionPurgeInterval {
		return
	}
	offsets := p.committed
	p.committed, p.last = nil, now
	p.wait = env.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
		defer cancel()
		if err := env.Cluster.DeleteRecords(ctx, offsets); err != nil {
			env.Log.Warn("Purging repartition topics failed", "error", err)
		}
	})
}

func (p *purger) finish(ctx context.Context, env *Environment) {
	p.last = time.Time{}
	p.purge(ctx, env, env.Now())
	if p.wait != nil {
		p.wait()
	}
}
