package memory

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// consumer implements topiclog.Consumer.
type consumer struct {
	*client
	// cursors is in the order of their assignment, which a map would not keep.
	cursors []*cursor
	woken   bool
	heard   time.Time
}

type cursor struct {
	topiclog.Partition
	log    *partition
	offset int64
	paused bool
}

func (c *cursor) invalid() bool { return c.offset < c.log.start || c.offset > c.log.end }

func (c *cursor) hasNews() bool { return !c.paused && (c.invalid() || c.offset < c.log.lastStable()) }

func (c *client) Consumer(string) (topiclog.Consumer, error) { return &consumer{client: c}, nil }

// Expect has nothing to do, since no topic here is ever made again.
func (c *consumer) Expect(_, _ string) {}

func (c *consumer) Assign(p topiclog.Partition, offset, _ int64) {
	c.Unassign(p)
	c.cursors = append(c.cursors, &cursor{Partition: p, log: c.broker.partition(p), offset: offset})
}

func (c *consumer) Unassign(p topiclog.Partition) {
	c.cursors = slices.DeleteFunc(c.cursors, func(at *cursor) bool { return at.Partition == p })
}

func (c *consumer) Pause(p topiclog.Partition, paused bool) {
	for _, at := range c.cursors {
		if at.Partition == p {
			at.paused = paused
		}
	}
}

func (c *consumer) Poll(ctx context.Context, wait time.Duration) ([]topiclog.Fetched, error) {
	err := c.network.Wait(ctx, wait, func() bool { return c.woken || slices.ContainsFunc(c.cursors, (*cursor).hasNews) })
	if err != nil {
		return nil, err
	}
	c.woken, c.heard = false, c.broker.config.Now()

	var polled []topiclog.Fetched
	for _, at := range slices.Clone(c.cursors) {
		if !at.hasNews() {
			continue
		}
		fetched := topiclog.Fetched{Partition: at.Partition, End: at.log.lastStable()}
		if at.invalid() {
			fetched.Invalid = fmt.Errorf("%s holds offsets %d to %d, and not %d", at.Partition, at.log.start, at.log.end, at.offset)
			c.Unassign(at.Partition)
		} else {
			fetched.Records, fetched.Next = at.log.read(at.offset, c.network.FetchLimit())
			at.offset = fetched.Next
		}
		polled = append(polled, fetched)
	}
	return polled, nil
}

func (c *consumer) Wake() { c.woken = true }

func (c *consumer) Heard() time.Time { return c.heard }

func (c *consumer) Close() { c.cursors = nil }
