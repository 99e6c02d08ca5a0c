// Package topiclog defines the interfaces through which the engine reads and writes Kafka topics and the group's
// offsets. Package kafka implements them for a cluster, and package memory for pipeline tests and the simulation, so
// all three run the same engine code.
//
// Start with [Log], which describes topics and creates each [Consumer] and [Producer].
package topiclog

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Log is the Kafka cluster as one application sees it. It is safe for concurrent use.
type Log interface {
	// Topics describes those of the named topics that exist.
	Topics(ctx context.Context, names ...string) (map[string]Topic, error)
	// TopicNames lists all topics that this Kafka user may see. A topic that was just created may be missing.
	TopicNames(ctx context.Context) ([]string, error)
	// TopicConfigs returns the settings of each named topic, which must exist.
	TopicConfigs(ctx context.Context, names ...string) (map[string]map[string]string, error)
	// VisibleConfigs returns a topic's settings, or nil if this Kafka user is not allowed to read them.
	VisibleConfigs(ctx context.Context, topic string) (configs map[string]string, exists bool, err error)
	// ExistingExtents returns the offset range of each partition of the named topics. Missing topics are left out.
	ExistingExtents(ctx context.Context, end End, names ...string) (map[string]Extent, error)
	// OffsetsAt returns, for each partition of the named topics, the first offset whose timestamp is not before at. A
	// partition with no such record is left out.
	OffsetsAt(ctx context.Context, at time.Time, names ...string) (map[Partition]int64, error)
	// Committed returns the group's offsets for partitions, or all of its offsets if partitions is nil. If stable is
	// set, it fails with ErrUnstable while an open transaction holds any of them.
	Committed(ctx context.Context, stable bool, partitions []Partition) (map[Partition]Committed, error)
	// RecordsAt returns the records of p at the given offsets, leaving out any that are missing. It does not wait for
	// open transactions, so the caller must know that the records are committed.
	RecordsAt(ctx context.Context, p Partition, offsets []int64) (map[int64]*kgo.Record, error)
	// DeleteRecords deletes the records of each partition that lie before the given offset.
	DeleteRecords(ctx context.Context, before map[Partition]int64) error

	Consumer(name string) (Consumer, error)
	Producer(ctx context.Context, config ProducerConfig) (Producer, error)

	// Persist retries attempt for as long as a broker is slow or unreachable. what names the action in the log.
	Persist(ctx context.Context, what string, attempt func() error) error
	// Incurable reports whether a failed write or commit would fail again with a new producer.
	Incurable(err error) bool
	// DeletesByAge reports whether the brokers enforce retention at all.
	DeletesByAge() bool
}

// Topic describes a topic that exists.
type Topic struct {
	// ID differs after the topic is deleted and made again.
	ID         string
	Partitions int32
}

// Bounds is the first offset of a partition, and the one after its last.
type Bounds = struct{ Start, End int64 }

// End selects which offset counts as the end of a partition.
type End int8

const (
	// HighWatermark includes the records of open transactions. It is the only end that is sure to cover all committed
	// data, because an open transaction can keep the last stable offset below later commits.
	HighWatermark End = iota
	// LastStable is as far as a consumer can read now.
	LastStable
)

// Extent is the range of offsets in each partition of a topic.
type Extent struct {
	// ID is as in Topic.
	ID         string
	Partitions map[int32]Bounds
}

// Committed is a committed offset of the application's group.
type Committed struct {
	Offset   int64
	Metadata string
}

var (
	// ErrNoTopic means that a topic does not exist.
	ErrNoTopic = errors.New("no such topic")
	// ErrUnstable means that an open transaction holds an offset.
	ErrUnstable = errors.New("a transaction still holds the offset")
)

// Sleep waits for d. If ctx ends first, it returns the context's cause.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
