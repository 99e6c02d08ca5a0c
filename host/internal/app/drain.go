package app

import (
	"context"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// targets holds the offsets that a drain waits for.
type targets map[topiclog.Partition]int64

func (d *deployment) sampleEnds(ctx context.Context, end topiclog.End, topics ...string) (targets, error) {
	ends := targets{}
	return ends, d.cluster.Persist(ctx, "finding the ends to drain to", func() error {
		extents, err := d.cluster.Extents(ctx, end, topics...)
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

// sampleInputs returns the end offsets that a drain must reach. It also sets d.replays to the end of the requests to
// replay dead letters.
func (d *deployment) sampleInputs(ctx context.Context) (_ targets, err error) {
	if d.replays, err = d.sampleReplays(ctx); err != nil {
		return nil, err
	}
	topics := slices.DeleteFunc(d.Layout.Inputs(d.Plan), func(topic string) bool { return slices.Contains(d.Plan.Repartitions, topic) })
	return d.sampleEnds(ctx, topiclog.LastStable, topics...)
}

// drain returns once the group has committed inputs, the replay requests, and all the records that result from them.
func (d *deployment) drain(ctx context.Context, inputs targets) error {
	if err := d.awaitReplays(ctx); err != nil {
		return err
	}
	if err := d.awaitCommitted(ctx, inputs); err != nil {
		return err
	}
	for d.options.Finish && !d.threads.Commit(ctx, false).Finished {
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if err := d.awaitRepartitions(ctx); err != nil {
		return err
	}
	// A node further down may hold back the updates that one node releases, so this repeats. The rounds are limited,
	// since new input could otherwise keep it going for ever.
	for round := 0; round < len(d.Plan.Slots) && d.threads.ReleaseUpdates(); round++ {
		if err := d.awaitCommitted(ctx, nil); err != nil {
			return err
		}
		if err := d.awaitRepartitions(ctx); err != nil {
			return err
		}
	}
	d.openWindows = d.threads.OpenWindows()
	return nil
}

func (d *deployment) awaitRepartitions(ctx context.Context) error {
	for _, topic := range d.Plan.Repartitions {
		// Use the high watermark: the writers' offsets can show as committed before the last stable offset has moved.
		ends, err := d.sampleEnds(ctx, topiclog.HighWatermark, topic)
		if err == nil {
			err = d.awaitCommitted(ctx, ends)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) awaitCommitted(ctx context.Context, ends targets) (err error) {
	for reached := len(ends) == 0; err == nil; {
		// Reaching the ends is not enough: timers that the last records made due may fire after those are committed.
		if d.threads.Commit(ctx, reached).CaughtUp && reached {
			return nil
		}
		if err = ctx.Err(); err == nil && !reached {
			reached, err = d.hasReached(ctx, ends)
		}
	}
	return err
}

// hasReached reports whether each partition is committed up to its end, or as far as it can be with no new input.
func (d *deployment) hasReached(ctx context.Context, ends targets) (bool, error) {
	var committed map[topiclog.Partition]topiclog.Committed
	if err := d.cluster.Persist(ctx, "reading the group's offsets", func() (err error) {
		maps.DeleteFunc(ends, func(p topiclog.Partition, _ int64) bool { return d.isGone(p) })
		if len(ends) == 0 {
			return nil
		}
		committed, err = d.cluster.Committed(ctx, false, slices.Collect(maps.Keys(ends)))
		return err
	}); err != nil {
		return false, err
	}
	var behind []topiclog.Partition
	for p, end := range ends {
		if offset, found := committed[p]; offset.Offset < end {
			if !found || !d.Plan.Source(p.Topic).Timed {
				return false, nil
			}
			behind = append(behind, p)
		}
	}
	// These partitions are read in time order, and count as done only if they have stalled since this instance began.
	// Read their commits one by one, since the first usually shows that work is still going on.
	slices.SortFunc(behind, topiclog.Partition.Compare)
	for _, p := range behind {
		last, err := d.commitLog().Read(ctx, false, []topiclog.Partition{p})
		if err != nil {
			return false, err
		}
		if last[p].Metadata().Inputs[p.Topic].StalledAt < d.began {
			return false, nil
		}
	}
	if len(behind) > 0 {
		d.log.Warn("Some records are left for later, since they wait for the open windows of a partition that ended earlier; --finish closes those", "topic", behind[0].Topic)
	}
	return true, nil
}
