package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Bounds is the first offset of a partition, and the one after its last.
type Bounds = struct{ Start, End int64 }

// End says where a partition ends.
type End int8

const (
	// HighWatermark counts open transactions too. One of them can hold the
	// last stable offset below data that is committed.
	HighWatermark End = iota
	// LastStable is as far as a consumer can read now.
	LastStable
)

// Extent is what a topic holds.
type Extent struct {
	// ID differs after the topic is deleted and made again.
	ID         string
	Partitions map[int32]Bounds
}

// ErrNoTopic means that a topic does not exist.
var ErrNoTopic = errors.New("no such topic")

// Extents asks the brokers what each topic holds.
func (c *Cluster) Extents(ctx context.Context, end End, names ...string) (map[string]Extent, error) {
	extents := map[string]Extent{}
	if len(names) == 0 {
		return extents, nil
	}
	topics, err := c.Topics(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		topic, exists := topics[name]
		if !exists {
			return nil, fmt.Errorf("topic %q: %w", name, ErrNoTopic)
		}
		extents[name] = Extent{ID: hex.EncodeToString(topic.ID[:]), Partitions: map[int32]Bounds{}}
	}

	bounds, err := c.boundsOf(ctx, topics, end)
	for p, b := range bounds {
		extents[p.Topic].Partitions[p.Number] = b
	}
	return extents, err
}

// ListBounds is Extents for a command: it settles, and leaves out the topics that do not exist.
func (c *Cluster) ListBounds(ctx context.Context, end End, names ...string) (bounds map[Partition]Bounds, err error) {
	topics, err := c.Topics(ctx, names...)
	if err != nil || len(topics) == 0 {
		return nil, err
	}
	err = Settle(ctx, func() (err error) {
		bounds, err = c.boundsOf(ctx, topics, end)
		return err
	})
	return bounds, err
}

func (c *Cluster) boundsOf(ctx context.Context, topics map[string]Topic, end End) (map[Partition]Bounds, error) {
	const earliest, latest = -2, -1
	starts, err := c.listOffsets(ctx, topics, earliest, end)
	if err != nil {
		return nil, err
	}
	ends, err := c.listOffsets(ctx, topics, latest, end)
	bounds := make(map[Partition]Bounds, len(ends))
	for p, offset := range ends {
		bounds[p] = Bounds{Start: starts[p], End: offset}
	}
	return bounds, err
}

// listOffsets sends its own request, because kadm takes the partitions from a cache.
func (c *Cluster) listOffsets(ctx context.Context, topics map[string]Topic, at int64, end End) (map[Partition]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(end)
	wanted := 0
	for name, topic := range topics {
		entry := kmsg.NewListOffsetsRequestTopic()
		entry.Topic = name
		for number := range topic.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = number, at
			entry.Partitions = append(entry.Partitions, partition)
			wanted++
		}
		request.Topics = append(request.Topics, entry)
	}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return nil, fmt.Errorf("listing offsets: %w", Explain(err))
	}
	offsets := map[Partition]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, TopicError(topic.Topic, "Describe", err)
			}
			if partition.Offset >= 0 {
				offsets[Partition{topic.Topic, partition.Partition}] = partition.Offset
			}
		}
	}
	if len(offsets) != wanted {
		return nil, fmt.Errorf("listing offsets: %w", kerr.OffsetNotAvailable)
	}
	return offsets, nil
}
