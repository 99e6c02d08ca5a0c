package kafka

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchOnce sends one fetch to p's leader. It returns what that holds, markers
// included, and the offset after it. It spares a short read a client of its own.
func (c *Cluster) fetchOnce(ctx context.Context, p Partition, offset int64, end End) (fetched kgo.FetchPartition, next int64, err error) {
	topics, err := c.describe(ctx, []string{p.Topic})
	if err != nil {
		return fetched, offset, err
	} else if len(topics) == 0 {
		return fetched, offset, fmt.Errorf("topic %q: %w", p.Topic, ErrNoTopic)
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
	if end == LastStable {
		opts.IsolationLevel = kgo.ReadCommitted()
	}
	fetched, next = kgo.ProcessFetchPartition(opts, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil {
		return fetched, offset, TopicError(p.Topic, "Read", fetched.Err)
	}
	return fetched, next, nil
}

// RecordsAt returns the records of p that are at those offsets, leaving out any
// that is not there. It waits for no transaction, so the caller must know by
// other means that they are committed.
func (c *Cluster) RecordsAt(ctx context.Context, p Partition, offsets []int64) (map[int64]*kgo.Record, error) {
	found := map[int64]*kgo.Record{}
	var next int64
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		if offset < next {
			continue
		}
		fetched, after, err := c.fetchOnce(ctx, p, offset, HighWatermark)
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

// Read visits the committed records within the bounds of each partition, and may
// visit later ones too. It waits for transactions that are open within the bounds.
func (c *Cluster) Read(ctx context.Context, bounds map[Partition]Bounds, visit func(*kgo.Record) error) error {
	consumer, err := c.Consumer("reader")
	if err != nil {
		return err
	}
	defer consumer.Close()
	for p, b := range bounds {
		if b.Start < b.End {
			consumer.Assign(p, b.Start, b.End)
		}
	}
	for len(consumer.cursors) > 0 && ctx.Err() == nil {
		polled, err := consumer.Poll(ctx, time.Second)
		if err != nil {
			return err
		}
		for _, fetched := range polled {
			if fetched.Invalid != nil {
				return fetched.Invalid
			}
			for _, record := range fetched.Records {
				if err := visit(record); err != nil {
					return err
				}
			}
			if fetched.Next >= bounds[fetched.Partition].End {
				consumer.Unassign(fetched.Partition)
			}
		}
	}
	return ctx.Err()
}
