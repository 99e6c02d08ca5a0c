package kafka

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// fetchClock notes when each broker last answered a fetch.
type fetchClock struct {
	mu       sync.Mutex
	byBroker map[int32]time.Time
	latest   time.Time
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

// Heard is a time since which the leader of every partition that is being
// fetched has answered.
func (c *consumer) Heard() time.Time {
	c.heard.mu.Lock()
	defer c.heard.mu.Unlock()
	heard := c.heard.latest
	for p, at := range c.cursors {
		leader, _, _ := c.client.PartitionLeader(p.Topic, p.Number)
		if last := c.heard.byBroker[leader]; !at.paused && last.Before(heard) {
			heard = last
		}
	}
	return heard
}
