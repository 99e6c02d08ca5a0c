package kafka

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const outageLogInterval = 30 * time.Second

// connectionMonitor logs when a broker becomes unreachable and when it is back. All clients share one monitor, and
// otherwise retry silently.
type connectionMonitor struct {
	log *slog.Logger

	mu sync.Mutex
	// brokers is nil until start is called, because Connect reports any failure before then.
	brokers map[string]*brokerHealth
}

type brokerHealth struct {
	// lostAt is zero while the broker answers.
	lostAt time.Time
	// warnedAt is kept after an outage ends, so that a flapping broker cannot flood the log.
	warnedAt time.Time
}

func newConnectionMonitor(log *slog.Logger) *connectionMonitor {
	return &connectionMonitor{log: log}
}

func (m *connectionMonitor) start() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.brokers = map[string]*brokerHealth{}
}

// OnBrokerConnect implements kgo.HookBrokerConnect. err also reports a failed login.
func (m *connectionMonitor) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.brokers == nil || errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed) || errors.Is(err, net.ErrClosed) {
		return
	}
	address := net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port)))
	health := m.brokers[address]
	if health == nil {
		health = new(brokerHealth)
		m.brokers[address] = health
	}
	now := time.Now()
	if err == nil {
		if !health.lostAt.IsZero() && !health.warnedAt.Before(health.lostAt) {
			m.log.Warn("Kafka broker is back", "broker", address, "after", now.Sub(health.lostAt).Round(time.Millisecond))
		}
		health.lostAt = time.Time{}
		return
	}
	if health.lostAt.IsZero() {
		health.lostAt = now
	}
	if now.Sub(health.warnedAt) >= outageLogInterval {
		health.warnedAt = now
		m.log.Warn("Cannot connect to Kafka broker; retrying", "broker", address,
			"for", now.Sub(health.lostAt).Round(time.Second), "error", Explain(err))
	}
}

// Unreachable lists the brokers to which the last attempt to connect failed. A broker that no client has tried for a
// while is taken to have left the cluster, and is not listed.
func (c *Cluster) Unreachable() (addresses []string) {
	c.monitor.mu.Lock()
	defer c.monitor.mu.Unlock()
	for address, health := range c.monitor.brokers {
		if !health.lostAt.IsZero() && time.Since(health.warnedAt) < 2*outageLogInterval {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return addresses
}
