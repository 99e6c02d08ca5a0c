package app

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// watchInterval is how soon an instance notices that a topic was replaced or has gained partitions.
const watchInterval = 5 * time.Second

// watchTopics follows changes to the tasks' topics until ctx ends, or one is reason to stop.
func (in *instance) watchTopics(ctx context.Context) error {
	names := slices.AppendSeq([]string{in.Config.Settings.CommitsTopic()}, maps.Keys(in.layout.Topics))
	for topiclog.Sleep(ctx, watchInterval) == nil {
		asking, cancel := context.WithTimeout(ctx, watchInterval)
		topics, err := in.cluster.Topics(asking, names...)
		// A partition with no leader fails this, and must not hide the rest.
		extents, _ := in.cluster.ExistingExtents(asking, topiclog.HighWatermark, in.Config.ChangelogTopics()...)
		cancel()
		// Whoever reads or writes a topic reports what is wrong with it.
		if err != nil {
			continue
		}
		in.threads.Observe(topics, extents)
		if err := in.takeUpPartitions(ctx, topics); err != nil {
			return ignoreStop(ctx, err)
		}
	}
	return nil
}

// takeUpPartitions makes tasks for partitions that inputs have gained, unless that parts keys from their state.
func (in *instance) takeUpPartitions(ctx context.Context, topics map[string]topiclog.Topic) error {
	counts, grown := maps.Clone(in.env.Layout().Topics), false
	for topic, before := range counts {
		source, now := in.Plan.Source(topic), topics[topic].Partitions
		if source == nil || source.Repartition || now <= before {
			continue
		}
		if source.Placement != nil {
			return source.PartitionsChanged(before, now)
		}
		in.log.Info("An input has gained partitions", "topic", topic, "from", before, "to", now)
		counts[topic], grown = now, true
	}
	if !grown {
		return nil
	}
	layout, err := in.Plan.Partitions(counts)
	if err == nil {
		err = in.cluster.Persist(ctx, "adding partitions to changelogs", func() error { return in.growChangelogs(ctx, layout) })
	}
	if err != nil {
		return err
	}
	in.threads.Grow(layout)
	in.member.Grow(in.env.Tasks())
	return nil
}
