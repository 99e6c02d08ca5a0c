package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// fetchOnce sends one fetch to p's leader, so that a short read needs no consumer. It returns the fetched records,
// including transaction markers, and the offset after them.
func (c *Cluster) fetchOnce(ctx context.Context, p topiclog.Partition, offset int64, end topiclog.End) (fetched kgo.FetchPartition, next int64, err error) {
	topics, err := c.describe(ctx, []string{p.Topic})
	if err != nil {
		return fetched, offset, err
	} else if len(topics) == 0 {
		return fetched, offset, fmt.Errorf("topic %q: %w", p.Topic, topiclog.ErrNoTopic)
	}
	i := slices.IndexFunc(topics[0].Partitions, func(known kmsg.MetadataResponseTopicPartition) bool { return known.Partition == p.Number })
	if i < 0 || topics[0].Partitions[i].Leader < 0 {
		return fetched, offset, TopicError(p.Topic, "Describe", kerr.LeaderNotAvailable)
	}
	known := topics[0].Partitions[i]

	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.CurrentLeaderEpoch = p.Number, known.LeaderEpoch
	partition.FetchOffset, partition.PartitionMaxBytes = offset, 256<<10
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = p.Topic, topics[0].TopicID, append(topic.Partitions, partition)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.Topics = int8(end), append(request.Topics, topic)
	response, err := request.RequestWith(ctx, c.admin.Broker(int(known.Leader)))
	if err != nil {
		return fetched, offset, Explain(err)
	}
	// A broker that throttles a client answers with nothing.
	if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return fetched, offset, fmt.Errorf("reading %s: %w", p, kerr.RequestTimedOut)
	}

	opts := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, Topic: p.Topic, Partition: p.Number}
	if end == topiclog.LastStable {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	var share fetchShare
	fetched, next = kgo.ProcessFetchPartition(opts, &response.Topics[0].Partitions[0], &share, func(batch kgo.FetchBatchMetrics) {
		share.OnFetchBatchRead(kgo.BrokerMetadata{}, p.Topic, p.Number, batch)
	})
	if fetched.Err != nil && !errors.Is(fetched.Err, errPollFull) {
		return fetched, offset, TopicError(p.Topic, "Read", fetched.Err)
	}
	return fetched, next, nil
}

// RecordsAt implements topiclog.Log.
func (c *Cluster) RecordsAt(ctx context.Context, p topiclog.Partition, offsets []int64) (map[int64]*kgo.Record, error) {
	found := map[int64]*kgo.Record{}
	var next int64
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		if offset < next {
			continue
		}
		fetched, after, err := c.fetchOnce(ctx, p, offset, topiclog.HighWatermark)
		if outOfRange(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		next = after
		for _, record := range fetched.Records {
			if slices.Contains(offsets, record.Offset) && !record.Attrs.IsControl() {
				found[record.Offset] = record
			}
		}
	}
	return found, nil
}
