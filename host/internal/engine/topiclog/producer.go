package topiclog

import (
	"context"
	"errors"

	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Output is a record to write. A nil Key or Value is written as null.
type Output struct {
	Topic string
	// Partition is -1 to choose the partition by the key.
	Partition  int32
	Key, Value []byte
	Headers    Headers
	Timestamp  int64
}

// batchOverhead covers what Kafka's framing adds to a lone record.
const batchOverhead = 128

// Size is an upper bound on the size of a batch that holds only out. A header takes no more room on the wire than it
// does in Headers.
func (out *Output) Size() int {
	return len(out.Key) + len(out.Value) + len(out.Headers) + batchOverhead
}

// ProducerConfig describes a Producer.
type ProducerConfig struct {
	Name string
	// TransactionalID is empty for a producer with no transactions.
	TransactionalID string
	// Confirm takes the place of fencing for a producer without transactions. It is called before every write to a
	// broker, including retries, and an error from it fails the producer.
	Confirm func(context.Context) error
	// Partitioners gives the partitioner of some topics. Other topics use the zero Partitioner.
	Partitioners map[string]partitioner.Partitioner
	// MaxBatchBytes is the largest batch that a topic takes.
	MaxBatchBytes func(topic string) int
	// LargeRecords names the topic, if any, that is written only through SendLarge.
	LargeRecords string
}

// Producer writes records and commits offsets. With a transactional id, its first record
// begins a transaction. After any failure it is closed and replaced, never repaired.
type Producer interface {
	// Fence ends any transaction that an earlier producer with the same transactional id left open, and stops that
	// producer from writing. Any goroutine may call it.
	Fence(ctx context.Context) error
	// Held reports that Fence is waiting for such a transaction to end. Any goroutine may call it.
	Held() bool

	// Send queues a copy of out. It blocks while the send buffer is full. Err reports a failure.
	Send(out *Output)
	// SendNoting is like Send, and calls written with the record's offset before the next Flush returns. It is for
	// records without headers.
	SendNoting(out *Output, written func(offset int64))
	// SendAlone sends out in a batch by itself, and waits for the answer. A refusal does not fail the producer.
	SendAlone(out *Output) *Refusal
	// SendLarge is like Send, but sends nothing if out is too large for its topic. If compress is set, the record may
	// be compressed to fit.
	SendLarge(out *Output, compress bool) (sent bool)
	// Flush waits until the brokers have acknowledged all that was sent.
	Flush() error
	// Err returns the error of the first send that failed. It may wrap a *Refusal.
	Err() error

	// CommitOffsets commits offsets, or adds them to the open transaction. It fails with ErrStaleGeneration if g is no
	// longer the group's generation.
	CommitOffsets(g Generation, offsets map[Partition]Committed) error
	// EndTransaction commits the open transaction. After an error the outcome is unknown.
	EndTransaction() error
	// Overdue reports whether the open transaction is old enough for the broker to have aborted it.
	Overdue() bool
	// Close drops what is unsent and tries to abort the open transaction.
	Close()
}

// Generation identifies the group generation and the member that an offset commit is made for.
type Generation struct {
	ID                   int32
	MemberID, InstanceID string
}

// ErrStaleGeneration means that the group's coordinator refused a Generation.
var ErrStaleGeneration = errors.New("the group has moved on")
