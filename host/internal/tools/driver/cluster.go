package driver

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// cluster stands for Kafka. Every topic exists, with one partition unless the
// pipeline gives it more.
type cluster struct {
	counts       map[string]int32
	compacted    map[string]bool
	partitioners map[string]partitioner.Partitioner
	maxBytes     int

	// topics holds the records of all partitions, in the order of their writing.
	topics     map[string][]*kgo.Record
	partitions map[topiclog.Partition][]*kgo.Record
	ends       map[topiclog.Partition]int64
	offsets    map[topiclog.Partition]topiclog.Committed
	// unflushed is the outputs that a crash may still lose.
	unflushed []*kgo.Record
}

func newCluster(pipeline *app.Pipeline) *cluster {
	c := &cluster{
		counts: map[string]int32{}, compacted: map[string]bool{}, maxBytes: pipeline.Config.Settings.MaxRequestSize,
		partitioners: pipeline.Plan.Partitioners,
		topics:       map[string][]*kgo.Record{}, partitions: map[topiclog.Partition][]*kgo.Record{},
		ends: map[topiclog.Partition]int64{}, offsets: map[topiclog.Partition]topiclog.Committed{},
	}
	for _, topic := range pipeline.Config.Topics {
		c.counts[topic.Name], c.compacted[topic.Name] = topic.Partitions, topic.Compacted()
	}
	// An input that is not declared matches those that it may be joined with.
	for _, sub := range pipeline.Plan.Subtopologies {
		widest := int32(1)
		for _, source := range sub.Sources {
			widest = max(widest, c.counts[source.Topic])
		}
		for _, source := range sub.Sources {
			c.counts[source.Topic] = cmp.Or(c.counts[source.Topic], widest)
		}
	}
	return c
}

func (c *cluster) count(topic string) int32 { return max(1, c.counts[topic]) }

func partitionOf(record *kgo.Record) topiclog.Partition {
	return topiclog.Partition{Topic: record.Topic, Number: record.Partition}
}

func (c *cluster) append(record *kgo.Record) {
	if record.Partition < 0 {
		if record.Partition = 0; record.Key != nil {
			record.Partition = c.partitioners[record.Topic].Partition(record.Key, c.count(record.Topic))
		}
	}
	partition := partitionOf(record)
	record.Offset = c.ends[partition]
	c.ends[partition]++
	c.partitions[partition] = append(c.partitions[partition], record)
	c.topics[record.Topic] = append(c.topics[record.Topic], record)
}

// from returns the records of a partition from offset on.
func (c *cluster) from(partition topiclog.Partition, offset int64) []*kgo.Record {
	records := c.partitions[partition]
	first, _ := slices.BinarySearchFunc(records, offset, func(r *kgo.Record, offset int64) int { return cmp.Compare(r.Offset, offset) })
	return records[first:]
}

// Records returns what a topic holds, in the order of its writing.
func (c *cluster) Records(topic string) []*kgo.Record { return c.topics[topic] }

// remove leaves gaps in the offsets, as an aborted transaction does.
func (c *cluster) remove(records []*kgo.Record) {
	gone := map[*kgo.Record]bool{}
	for _, record := range records {
		gone[record] = true
	}
	isGone := func(record *kgo.Record) bool { return gone[record] }
	for topic, held := range c.topics {
		c.topics[topic] = slices.DeleteFunc(held, isGone)
	}
	for partition, held := range c.partitions {
		// Tasks may still hold parts of the old slice.
		c.partitions[partition] = slices.DeleteFunc(slices.Clone(held), isGone)
	}
}

// Send implements task.Producer.
func (c *cluster) Send(out *topiclog.Output) {
	record := &kgo.Record{
		Topic: out.Topic, Partition: out.Partition, Timestamp: time.UnixMilli(out.Timestamp),
		Key: bytes.Clone(out.Key), Value: bytes.Clone(out.Value),
	}
	for name, value := range out.Headers.All() {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(name), Value: bytes.Clone(value)})
	}
	c.append(record)
	c.unflushed = append(c.unflushed, record)
}

// SendDeadLetter implements task.Producer.
func (c *cluster) SendDeadLetter(letter *topiclog.Output) bool {
	c.Send(letter)
	return true
}

// Limits implements task.Producer.
func (c *cluster) Limits(topic string) (task.TopicLimits, error) {
	return task.TopicLimits{Exists: true, MaxBytes: c.maxBytes, Compacted: c.compacted[topic]}, nil
}
