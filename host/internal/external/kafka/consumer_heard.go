package kafka

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// fetchClock notes when each broker last answered a fetch.
type fetchClock struct {
	mu       sync.Mutex
	byBroker map[int32]time.Time
	latest   time.Time
	// servedBy holds the broker that last sent a batch of each partition. With client.rack, that may be a follower.
	servedBy map[topiclog.Partition]int32
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (f *fetchClock) OnBrokerRead(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if key == int16(kmsg.Fetch) && err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.latest = time.UnixMilli(time.Now().UnixMilli())
		f.byBroker[broker.NodeID] = f.latest
	}
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (f *fetchClock) OnFetchBatchRead(broker kgo.BrokerMetadata, topic string, number int32, _ kgo.FetchBatchMetrics) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.servedBy[topiclog.Partition{Topic: topic, Number: number}] = broker.NodeID
}

// Heard returns a time since which every unpaused partition's broker has answered a fetch. That broker is the leader,
// or the follower replica that the leader has redirected the client to.
func (c *consumer) Heard() time.Time {
	c.heard.mu.Lock()
	defer c.heard.mu.Unlock()
	heard := c.heard.latest
	for p, at := range c.cursors {
		leader, _, _ := c.client.PartitionLeader(p.Topic, p.Number)
		last := c.heard.byBroker[leader]
		if follower, served := c.heard.servedBy[p]; served && c.cluster.settings.Rack != "" && c.heard.byBroker[follower].After(last) {
			last = c.heard.byBroker[follower]
		}
		if !at.paused && last.Before(heard) {
			heard = last
		}
	}
	return heard
}
