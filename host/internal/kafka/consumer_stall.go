package kafka

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// stallTime is how long a partition may stand short of its end before it is probed.
const stallTime = 2 * time.Second

// passEmptyBatches finds partitions whose last offsets hold nothing, as
// compaction leaves them. The client passes those without a word, and whoever
// waits for the end would wait for ever. Time alone proves nothing, so this
// fetches the offsets itself.
func (c *Consumer) passEmptyBatches(ctx context.Context, results []Fetched) []Fetched {
	now := time.Now()
	if now.Sub(c.lastProbe) < stallTime {
		return results
	}
	c.lastProbe = now
	ctx, cancel := context.WithTimeout(ctx, stallTime/8)
	defer cancel()
	for p, at := range c.cursors {
		if at.paused || at.next >= at.end || now.Sub(at.moved) < stallTime || ctx.Err() != nil {
			continue
		}
		if next := c.firstOccupied(ctx, p, at.next); next > at.next {
			at.next = next
			results = append(results, Fetched{Partition: p, Next: next, End: next})
		} else {
			at.moved = now
		}
	}
	return results
}

// firstOccupied returns an offset up to which there are surely no records from offset on.
func (c *Consumer) firstOccupied(ctx context.Context, p Partition, offset int64) int64 {
	leader, _, err := c.client.PartitionLeader(p.Topic, p.Number)
	if err != nil || leader < 0 {
		return offset
	}
	known, err := metadataRequest(p.Topic).RequestWith(ctx, c.cluster.admin)
	if err != nil || len(known.Topics) != 1 {
		return offset
	}
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = p.Number, offset, 64<<10
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID, topic.Partitions = p.Topic, known.Topics[0].TopicID, append(topic.Partitions, partition)
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.Topics = int8(LastStable), append(request.Topics, topic)

	response, err := request.RequestWith(ctx, c.cluster.admin.Broker(int(leader)))
	if err != nil || len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
		return offset
	}
	opts := kgo.ProcessFetchPartitionOpts{KeepControlRecords: true, Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: p.Topic, Partition: p.Number}
	fetched, next := kgo.ProcessFetchPartition(opts, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	if fetched.Err != nil || len(fetched.Records) > 0 {
		return offset
	}
	return next
}
