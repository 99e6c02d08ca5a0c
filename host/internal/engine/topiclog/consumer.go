package topiclog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Consumer reads committed records from manually assigned partitions. It never resets a position by itself. Only Wake
// may be called from another goroutine.
type Consumer interface {
	// Expect gives the id of the topic that the caller's offsets belong to, so that a recreated topic is noticed.
	Expect(topic, id string)
	// Assign starts to read p at offset. End is an offset that p is known to reach.
	Assign(p Partition, offset, end int64)
	// Unassign stops reading p, if it is assigned.
	Unassign(p Partition)
	// Pause stops or resumes fetching p.
	Pause(p Partition, paused bool)
	// Poll waits up to wait for records. It returns only errors that a retry cannot fix.
	Poll(ctx context.Context, wait time.Duration) ([]Fetched, error)
	// Wake makes the current poll, or else the next, return at once.
	Wake()
	// Heard returns a time since which the broker of every assigned, unpaused partition has answered a fetch.
	Heard() time.Time
	Close()
}

// Fetched is what one poll brought for one partition.
type Fetched struct {
	Partition
	// Records holds committed data only, and belongs to the caller.
	Records []*kgo.Record
	// Next is the offset after all that was fetched, including transaction markers. End is the last stable offset.
	Next, End int64
	// Invalid says why reading cannot continue from the partition's position. The partition is then unassigned.
	Invalid error
}

// ErrRecreated is one of the causes that Fetched.Invalid may wrap.
var ErrRecreated = errors.New("the topic was deleted or recreated")

// Read visits the committed records within the bounds of each partition, and may
// visit later ones too. It waits for transactions that are open within the bounds.
func Read(ctx context.Context, log Log, bounds map[Partition]Bounds, visit func(*kgo.Record) error) error {
	unread := map[Partition]Bounds{}
	for p, b := range bounds {
		if b.Start < b.End {
			unread[p] = b
		}
	}
	if len(unread) == 0 {
		return nil
	}
	consumer, err := log.Consumer("reader")
	if err != nil {
		return err
	}
	defer consumer.Close()
	// The partitions are assigned in sorted order, so that a simulation can be replayed.
	for _, p := range slices.SortedFunc(maps.Keys(unread), Partition.Compare) {
		consumer.Assign(p, unread[p].Start, unread[p].End)
	}
	for len(unread) > 0 && ctx.Err() == nil {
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
				delete(unread, fetched.Partition)
			}
		}
	}
	return ctx.Err()
}
