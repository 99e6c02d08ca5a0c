package stream

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

const purgeTimeout = 5 * time.Second

// purger deletes the records of repartition topics that are behind a commit.
type purger struct {
	committed kadm.Offsets
	last      time.Time
	running   sync.WaitGroup
}

func (p *purger) note(partition kafka.Partition, offset int64) {
	if offset > 0 {
		p.committed.Add(kadm.Offset{Topic: partition.Topic, Partition: partition.Number, At: offset})
	}
}

// purge works in the background. A failure only leaves records for the next purge.
func (p *purger) purge(ctx context.Context, env *Environment, now time.Time) {
	if len(p.committed) == 0 || now.Sub(p.last) < env.Settings.RepartitionPurgeInterval {
		return
	}
	offsets := p.committed
	p.committed, p.last = nil, now
	p.running.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
		defer cancel()
		responses, err := env.Cluster.Admin().DeleteRecords(ctx, offsets)
		responses.Each(func(response kadm.DeleteRecordsResponse) {
			if response.Err != nil {
				err = kafka.TopicError(response.Topic, "Delete", response.Err)
			}
		})
		if err != nil {
			env.Log.Warn("Purging repartition topics failed", "error", kafka.Explain(err))
		}
	})
}

func (p *purger) finish(ctx context.Context, env *Environment) {
	p.last = time.Time{}
	p.purge(ctx, env, time.Now())
	p.running.Wait()
}
