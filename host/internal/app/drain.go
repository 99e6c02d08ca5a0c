package app

import (
	"context"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// targets holds the offsets that a drain waits for.
type targets map[topiclog.Partition]int64

func (in *instance) sampleEnds(ctx context.Context, end topiclog.End, topics ...string) (targets, error) {
	ends := targets{}
	return ends, in.cluster.Persist(ctx, "finding the ends to drain to", func() error {
		extents, err := in.cluster.Extents(ctx, end, topics...)
		for topic, extent := range extents {
			for number, bounds := range extent.Partitions {
				if bounds.End > bounds.Start {
					ends[topiclog.Partition{Topic: topic, Number: number}] = bounds.End
				}
			}
		}
		return err
	})
}

func (in *instance) sampleInputs(ctx context.Context) (targets, error) {
	var topics []string
	for _, sub := range in.Plan.Subtopologies {
		for _, source := range sub.Sources {
			if !source.Repartition {
				topics = append(topics, source.Topic)
			}
		}
	}
	return in.sampleEnds(ctx, topiclog.LastStable, topics...)
}

// drain returns once the group has committed inputs and all that came of them.
func (in *instance) drain(ctx context.Context, inputs targets) error {
	if err := in.awaitCommitted(ctx, inputs); err != nil {
		return err
	}
	for _, topic := range in.Plan.Repartitions {
		// The upstream's offsets can show as committed before its records turn stable.
		ends, err := in.sampleEnds(ctx, topiclog.HighWatermark, topic)
		if err == nil {
			err = in.awaitCommitted(ctx, ends)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *instance) awaitCommitted(ctx context.Context, ends targets) error {
	for reached := false; ; {
		// Timers that the last records made due may outlast the commit of those records.
		if caughtUp := in.threads.Commit(ctx); caughtUp && (reached || len(ends) == 0) {
			return nil
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(ends) == 0 {
			continue
		}
		err := in.cluster.Persist(ctx, "reading the group's offsets", func() error {
			committed, err := in.cluster.Committed(ctx, false, slices.Collect(maps.Keys(ends)))
			reached = err == nil
			for partition, end := range ends {
				reached = reached && committed[partition].Offset >= end
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}
