package kafka

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Extents returns the offset range of each partition of the named topics. It fails if a topic does not exist.
func (c *Cluster) Extents(ctx context.Context, end topiclog.End, names ...string) (map[string]topiclog.Extent, error) {
	extents, err := c.ExistingExtents(ctx, end, names...)
	for _, name := range names {
		if _, exists := extents[name]; err == nil && !exists {
			return nil, fmt.Errorf("topic %q: %w", name, topiclog.ErrNoTopic)
		}
	}
	return extents, err
}

// ExistingExtents is Extents, but leaves out the topics that do not exist.
func (c *Cluster) ExistingExtents(ctx context.Context, end topiclog.End, names ...string) (map[string]topiclog.Extent, error) {
	extents := map[string]topiclog.Extent{}
	if len(names) == 0 {
		return extents, nil
	}
	topics, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		extents[*topic.Topic] = topiclog.Extent{ID: topicID(topic.TopicID), Partitions: map[int32]topiclog.Bounds{}}
	}
	bounds, err := c.boundsOf(ctx, topics, end)
	for p, b := range bounds {
		extents[p.Topic].Partitions[p.Number] = b
	}
	return extents, err
}

// ListBounds is like ExistingExtents, but is keyed by partition and retries briefly, which suits a command.
func (c *Cluster) ListBounds(ctx context.Context, end topiclog.End, names ...string) (bounds map[topiclog.Partition]topiclog.Bounds, err error) {
	err = RetryBriefly(ctx, func() error {
		topics, err := c.describe(ctx, names)
		if err == nil {
			bounds, err = c.boundsOf(ctx, topics, end)
		}
		return err
	})
	return bounds, err
}

// OffsetsAt implements topiclog.Log.
func (c *Cluster) OffsetsAt(ctx context.Context, at time.Time, names ...string) (map[topiclog.Partition]int64, error) {
	topics, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	// Kafka gives negative timestamps special meanings, such as earliest and latest.
	return c.listOffsets(ctx, topics, max(0, at.UnixMilli()), topiclog.LastStable)
}

func (c *Cluster) boundsOf(ctx context.Context, topics []kmsg.MetadataResponseTopic, end topiclog.End) (map[topiclog.Partition]topiclog.Bounds, error) {
	const earliest, latest = -2, -1
	starts, err := c.listOffsets(ctx, topics, earliest, end)
	if err != nil {
		return nil, err
	}
	ends, err := c.listOffsets(ctx, topics, latest, end)
	bounds := make(map[topiclog.Partition]topiclog.Bounds, len(ends))
	for p, offset := range ends {
		bounds[p] = topiclog.Bounds{Start: starts[p], End: offset}
	}
	return bounds, err
}

// listOffsets sends its requests directly to each partition's newest known leader, with the leader epoch. franz-go
// would rely on a single broker's metadata, and might ask a former leader.
func (c *Cluster) listOffsets(ctx context.Context, topics []kmsg.MetadataResponseTopic, at int64, end topiclog.End) (map[topiclog.Partition]int64, error) {
	byLeader, wanted := map[int32][]kmsg.ListOffsetsRequestTopic{}, 0
	for _, topic := range topics {
		led := map[int32][]kmsg.ListOffsetsRequestTopicPartition{}
		for _, p := range topic.Partitions {
			if p.Leader < 0 {
				return nil, TopicError(*topic.Topic, "Describe", kerr.LeaderNotAvailable)
			}
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.CurrentLeaderEpoch, partition.Timestamp = p.Partition, p.LeaderEpoch, at
			led[p.Leader] = append(led[p.Leader], partition)
			wanted++
		}
		for leader, partitions := range led {
			byLeader[leader] = append(byLeader[leader], kmsg.ListOffsetsRequestTopic{Topic: *topic.Topic, Partitions: partitions})
		}
	}

	responses := make(chan *kmsg.ListOffsetsResponse, len(byLeader))
	var asking errgroup.Group
	for leader, led := range byLeader {
		asking.Go(func() error {
			request := kmsg.NewPtrListOffsetsRequest()
			request.IsolationLevel, request.Topics = int8(end), led
			response, err := request.RequestWith(ctx, c.admin.Broker(int(leader)))
			responses <- response
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, fmt.Errorf("listing offsets: %w: %w", kerr.BrokerNotAvailable, Explain(err))
	}
	close(responses)

	offsets := map[topiclog.Partition]int64{}
	for response := range responses {
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
					return nil, TopicError(topic.Topic, "Describe", err)
				}
				if partition.Offset >= 0 {
					offsets[topiclog.Partition{Topic: topic.Topic, Number: partition.Partition}] = partition.Offset
				} else if at >= 0 {
					// No record is that recent.
					wanted--
				}
			}
		}
	}
	if len(offsets) != wanted {
		return nil, fmt.Errorf("listing offsets: %w", kerr.OffsetNotAvailable)
	}
	return offsets, nil
}
