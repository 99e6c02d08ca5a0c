package kafka

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// refreshInterval is the least time between refreshes, since a refresh that fails to connect triggers another.
	refreshInterval = 500 * time.Millisecond
	// longSilence is how long a broker may take to answer before it counts as silent. No fetch waits that long.
	longSilence = followWait + time.Second
	// maxSilentPeriods is how many periods of longSilence a request is watched for. Together they outlast the request's
	// timeout, after which its retry is watched in turn.
	maxSilentPeriods = 5
)

// brokerRefresher makes a client refresh its list of brokers while a broker refuses connections or is silent. franz-go
// keeps using a silent broker as the coordinator until the broker is gone from that list, and for fetching offsets it
// even keeps a dead one. By itself, it may not refresh the list for five minutes.
type brokerRefresher struct {
	client *kgo.Client

	mu        sync.Mutex
	refreshed time.Time
	// waiting has a timer for each broker that owes an answer.
	waiting map[int32]*time.Timer
}

// OnNewClient implements kgo.HookNewClient.
func (r *brokerRefresher) OnNewClient(client *kgo.Client) {
	r.client, r.waiting = client, map[int32]*time.Timer{}
}

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (r *brokerRefresher) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil && time.Since(r.refreshed) >= refreshInterval {
		r.refreshed = time.Now()
		r.client.ForceMetadataRefresh()
	}
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (r *brokerRefresher) OnBrokerWrite(broker kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting[broker.NodeID] == nil {
		r.watch(broker.NodeID, maxSilentPeriods)
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (r *brokerRefresher) OnBrokerRead(broker kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if timer := r.waiting[broker.NodeID]; timer != nil {
		timer.Stop()
		delete(r.waiting, broker.NodeID)
	}
}

// watch requests metadata after each longSilence in which node does not answer, up to times times. The caller must hold
// r.mu.
func (r *brokerRefresher) watch(node int32, times int) {
	var timer *time.Timer
	timer = time.AfterFunc(longSilence, func() {
		r.mu.Lock()
		silent := r.waiting[node] == timer
		if silent && times > 1 {
			r.watch(node, times-1)
		} else if silent {
			delete(r.waiting, node)
		}
		r.mu.Unlock()
		// Unlike ForceMetadataRefresh, a direct request does not queue behind a refresh sent to the silent broker.
		if silent && len(r.client.DiscoveredBrokers()) > 1 {
			_, _ = metadataRequest().RequestWith(context.Background(), r.client)
		}
	})
	r.waiting[node] = timer
}
