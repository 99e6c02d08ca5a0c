package kafka

import (
	"net"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// refreshInterval keeps a refresh that fails to connect from setting off the next at once.
const refreshInterval = 500 * time.Millisecond

// brokerRefresher has one client ask for the list of brokers whenever it cannot
// connect to one. franz-go keeps a silent broker as the coordinator until it is
// gone from that list, and for a fetch of offsets a dead one too. A client that
// neither reads nor writes there would ask only every five minutes.
type brokerRefresher struct {
	client     *kgo.Client
	lastMillis atomic.Int64
}

// OnNewClient implements kgo.HookNewClient.
func (r *brokerRefresher) OnNewClient(client *kgo.Client) { r.client = client }

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (r *brokerRefresher) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && time.Since(time.UnixMilli(r.lastMillis.Load())).Abs() >= refreshInterval {
		r.lastMillis.Store(time.Now().UnixMilli())
		r.client.ForceMetadataRefresh()
	}
}
