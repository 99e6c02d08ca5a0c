// Package memory is a Kafka cluster in memory, with its rules for transactions and
// offsets. It starts no goroutine and takes no lock, so only one caller may run at a
// time. Whatever Kafka leaves to chance is decided by a Network, so a run can be replayed.
package memory

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Config ties a Broker to its surroundings. Only Now is required.
type Config struct {
	Now                func() time.Time
	TransactionTimeout time.Duration
	// Later runs work that a broker does after it has answered. Nil runs it at once.
	Later func(work func())
	// IsCurrent stands for the group's coordinator. Nil accepts every generation.
	IsCurrent func(topiclog.Generation) bool
	// OnCommitted is told of each record once its write is final, in the order of writing.
	OnCommitted func(*kgo.Record)
}

// Broker holds the topics of one application, and its group's offsets. A topic
// exists as soon as it is named, with one partition unless it was created with more.
type Broker struct {
	config  Config
	topics  map[string]*topic
	offsets map[topiclog.Partition]topiclog.Committed
	// writers is by transactional id.
	writers map[string]*writer
}

type topic struct {
	configs    map[string]string
	partitions []*partition
}

// NewBroker returns a Broker with no topics.
func NewBroker(config Config) *Broker {
	if config.Later == nil {
		config.Later = func(work func()) { work() }
	}
	if config.IsCurrent == nil {
		config.IsCurrent = func(topiclog.Generation) bool { return true }
	}
	if config.OnCommitted == nil {
		config.OnCommitted = func(*kgo.Record) {}
	}
	return &Broker{config: config, topics: map[string]*topic{}, offsets: map[topiclog.Partition]topiclog.Committed{}, writers: map[string]*writer{}}
}

// Create makes an empty topic.
func (b *Broker) Create(name string, partitions int32, configs map[string]string) {
	t := &topic{configs: configs}
	for range max(1, partitions) {
		t.partitions = append(t.partitions, &partition{})
	}
	b.topics[name] = t
}

func (b *Broker) topic(name string) *topic {
	if b.topics[name] == nil {
		b.Create(name, 1, nil)
	}
	return b.topics[name]
}

func (b *Broker) partition(p topiclog.Partition) *partition {
	return b.topic(p.Topic).partitions[p.Number]
}

// Partitions counts those of a topic.
func (b *Broker) Partitions(name string) int32 { return int32(len(b.topic(name).partitions)) }

// Place returns the partition of record's key, or 0 if it has none.
func (b *Broker) Place(record *kgo.Record, by partitioner.Partitioner) int32 {
	if record.Key == nil {
		return 0
	}
	return by.Partition(record.Key, b.Partitions(record.Topic))
}

// Write appends record, outside any transaction, to the partition that it names.
func (b *Broker) Write(record *kgo.Record) {
	b.topic(record.Topic).partitions[record.Partition].append(record, nil)
	b.config.OnCommitted(record)
}

// HasOpenWrites reports whether a transaction keeps readers from the end of a topic.
func (b *Broker) HasOpenWrites(name string) bool {
	return slices.ContainsFunc(b.topic(name).partitions, func(p *partition) bool { return len(p.open) > 0 })
}

// Compact keeps of each key in a topic only the last committed record, which may be a tombstone.
func (b *Broker) Compact(name string) {
	for _, p := range b.topic(name).partitions {
		p.compact()
	}
}

// ExpireOffsets forgets the group's offsets.
func (b *Broker) ExpireOffsets() { clear(b.offsets) }

func (b *Broker) committed(stable bool, partitions []topiclog.Partition) (map[topiclog.Partition]topiclog.Committed, error) {
	if partitions == nil {
		partitions = slices.Collect(maps.Keys(b.offsets))
	}
	found := map[topiclog.Partition]topiclog.Committed{}
	for _, p := range partitions {
		if stable && b.offsetIsPending(p) {
			return nil, fmt.Errorf("%s: %w", p, topiclog.ErrUnstable)
		}
		if offset, exists := b.offsets[p]; exists {
			found[p] = offset
		}
	}
	return found, nil
}

func (b *Broker) extent(name string, end topiclog.End) topiclog.Extent {
	extent := topiclog.Extent{ID: name, Partitions: map[int32]topiclog.Bounds{}}
	for number, p := range b.topic(name).partitions {
		bounds := topiclog.Bounds{Start: p.start, End: p.end}
		if end == topiclog.LastStable {
			bounds.End = p.lastStable()
		}
		extent.Partitions[int32(number)] = bounds
	}
	return extent
}

func newRecord(out *topiclog.Output) *kgo.Record {
	record := &kgo.Record{
		Topic: out.Topic, Partition: out.Partition, Timestamp: time.UnixMilli(out.Timestamp),
		Key: bytes.Clone(out.Key), Value: bytes.Clone(out.Value),
	}
	for name, value := range out.Headers.All() {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(name), Value: bytes.Clone(value)})
	}
	return record
}
