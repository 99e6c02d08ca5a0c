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

// connectionMonitor logs brokers that are lost and that return, once for all
// clients, which themselves retry in silence.
type connectionMonitor struct {
	log *slog.Logger

	mu sync.Mutex
	// brokers is nil until start: before then, failures are Connect's to report.
	brokers map[string]*brokerHealth
}

type brokerHealth struct {
	// lostAt is zero while the broker answers.
	lostAt time.Time
	// warnedAt outlasts an outage, so that a flapping broker cannot flood the log.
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

// OnBrokerConnect implements kgo.HookBrokerConnect. Its error covers the login too.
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

// Unreachable lists the brokers to which the last attempt to connect failed. One
// that no client tries any more has left the cluster, and drops off the list.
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
