package kafka

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// stallTime is how long a partition's position may stay short of its end before passEmptyOffsets probes it.
const stallTime = 2 * time.Second

// passEmptyOffsets moves the position past offsets at the end of a partition that hold no records, as after compaction.
// The client does not report those, so a reader that waits for the end would wait for ever. A stall alone does not
// prove that the offsets are empty, so this fetches them directly.
func (c *consumer) passEmptyOffsets(ctx context.Context, results []topiclog.Fetched) []topiclog.Fetched {
	now := time.Now()
	if now.Sub(c.lastProbe) < stallTime {
		return results
	}
	c.lastProbe = now
	// Each probe has time enough for a distant broker, but after a slow probe the others wait for the next round.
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

// firstOccupied returns the end of a range, starting at offset, that is sure to hold no records. If in doubt, it
// returns offset.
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

	// Not even an empty batch came. Slow tiered storage answers like that too, but it holds no compacted topics. If
	// this Kafka user may not read the topic's settings, skip only a single last offset, taken to be a marker.
	configs, err := c.cluster.TopicConfigs(ctx, p.Topic)
	compacted := strings.Contains(configs[p.Topic]["cleanup.policy"], "compact")
	if compacted || errors.Is(err, kerr.TopicAuthorizationFailed) && fetched.LastStableOffset == offset+1 {
		return fetched.LastStableOffset
	}
	return offset
}
