package kafka

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// stallTime is how long a partition may stand short of its end before it is probed.
const stallTime = 2 * time.Second

// passEmptyOffsets finds partitions whose last offsets hold nothing, as
// compaction leaves them. The client says nothing of those, and whoever waits
// for the end would wait for ever. Time alone proves nothing, so this fetches
// the offsets itself.
func (c *consumer) passEmptyOffsets(ctx context.Context, results []topiclog.Fetched) []topiclog.Fetched {
	now := time.Now()
	if now.Sub(c.lastProbe) < stallTime {
		return results
	}
	c.lastProbe = now
	// Each probe gets time for a distant broker, but a slow one ends the round.
	for p, at := range c.cursors {
		if at.paused || at.next >= at.end || now.Sub(at.moved) < stallTime || time.Since(now) > stallTime/8 {
			continue
		}
		if next := c.firstOccupied(ctx, p, at.next); next > at.next {
			at.next = next
			results = append(results, topiclog.Fetched{Partition: p, Next: next, End: next})
		} else {
			at.moved = now
		}
	}
	return results
}

// firstOccupied returns an offset up to which there are surely no records from offset on.
func (c *consumer) firstOccupied(ctx context.Context, p topiclog.Partition, offset int64) int64 {
	ctx, cancel := context.WithTimeout(ctx, stallTime/2)
	defer cancel()
	fetched, next, err := c.cluster.fetchOnce(ctx, p, offset, topiclog.LastStable)
	switch {
	case err != nil || len(fetched.Records) > 0:
		return offset
	case next > offset || fetched.LastStableOffset <= offset:
		return next
	}

	// Not even an empty batch came. Tiered storage answers so too when it is slow,
	// but it holds no compacted topics. Without the right to ask, pass one marker at most.
	configs, err := c.cluster.TopicConfigs(ctx, p.Topic)
	compacted := strings.Contains(configs[p.Topic]["cleanup.policy"], "compact")
	if compacted || errors.Is(err, kerr.TopicAuthorizationFailed) && fetched.LastStableOffset == offset+1 {
		return fetched.LastStableOffset
	}
	return offset
}
