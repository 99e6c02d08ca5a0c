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
func (d *deployment) watchTopics(ctx context.Context) error {
	names := slices.AppendSeq([]string{d.Config.Settings.CommitsTopic()}, maps.Keys(d.Layout.Topics))
	for topiclog.Sleep(ctx, watchInterval) == nil {
		asking, cancel := context.WithTimeout(ctx, watchInterval)
		topics, err := d.cluster.Topics(asking, names...)
		// A partition with no leader fails this, and must not hide the rest.
		extents, _ := d.cluster.ExistingExtents(asking, topiclog.HighWatermark, d.Config.ChangelogTopics()...)
		cancel()
		// Whoever reads or writes a topic reports what is wrong with it.
		if err != nil {
			continue
		}
		d.threads.Observe(topics, extents)
		if err := d.takeUpPartitions(ctx, topics); err != nil {
			return ignoreStop(ctx, err)
		}
	}
	return nil
}

// takeUpPartitions makes tasks for partitions that inputs have gained, unless that parts keys from their state.
func (d *deployment) takeUpPartitions(ctx context.Context, topics map[string]topiclog.Topic) error {
	d.reshaping.Lock()
	defer d.reshaping.Unlock()
	if d.deployed() != d || d.topology.Hash == "" {
		return nil
	}
	counts, grown := maps.Clone(d.threads.Environment().Layout().Topics), false
	for topic, before := range counts {
		source, now := d.Plan.Source(topic), topics[topic].Partitions
		if source == nil || source.Repartition || now <= before {
			continue
		}
		if source.Placement != nil {
			return source.PartitionsChanged(before, now)
		}
		d.log.Info("An input has gained partitions", "topic", topic, "from", before, "to", now)
		counts[topic], grown = now, true
	}
	if !grown {
		return nil
	}
	layout, err := d.Plan.Partitions(counts)
	if err == nil {
		err = d.cluster.Persist(ctx, "adding partitions to changelogs", func() error { return d.growChangelogs(ctx, layout) })
	}
	if err != nil {
		return err
	}
	d.threads.Grow(layout)
	d.topology.Tasks = d.threads.Environment().Tasks()
	d.member.Grow(d.topology.Tasks)
	return nil
}
