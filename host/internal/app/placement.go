package app

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// samplePlacement reads the last sampleOffsets offsets of a topic's first samplePartitions partitions.
	sampleOffsets, samplePartitions = 32, 8
	sampleTimeout                   = 5 * time.Second
)

// samplePlacement checks that the latest keys of topics that share a store are in the expected partitions. Tasks check
// every key that they read, but that is not enough: by then other keys have been partitioned to match, and a table that
// is already in its store is not read again.
func (d *deployment) samplePlacement(ctx context.Context) error {
	var topics []string
	for _, sub := range d.Plan.Subtopologies {
		for _, source := range sub.Sources {
			if source.Placement != nil && source.Placement.Required {
				topics = append(topics, d.Layout.TopicsOf(source)...)
			}
		}
	}
	if len(topics) == 0 {
		return nil
	}
	sampling, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	bounds, err := d.cluster.ListBounds(sampling, topiclog.LastStable, topics...)
	maps.DeleteFunc(bounds, func(p topiclog.Partition, _ topiclog.Bounds) bool { return p.Number >= samplePartitions })
	for p, b := range bounds {
		bounds[p] = topiclog.Bounds{Start: max(b.Start, b.End-sampleOffsets), End: b.End}
	}
	samples := map[string][]*kgo.Record{}
	if err == nil {
		err = topiclog.Read(sampling, d.cluster, bounds, func(record *kgo.Record) error {
			samples[record.Topic] = append(samples[record.Topic], &kgo.Record{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset, Key: slices.Clone(record.Key)})
			return nil
		})
	}
	// Sampling is best effort. The tasks will wait for a slow broker, and report any other error.
	if err != nil {
		d.log.Debug("Could not sample all keys", "error", err)
	}
	for _, topic := range topics {
		if err := d.placements.Check(d.Plan.Source(topic), samples[topic], d.Layout.Topics[topic]); err != nil {
			return err
		}
	}
	return ctx.Err()
}
