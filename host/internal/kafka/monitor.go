package kafka

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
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

// clientLog shows franz-go's log at debug and trace level. What matters in it
// also reaches the caller as an error, or the connectionMonitor.
type clientLog struct{ log *slog.Logger }

func (l clientLog) Level() kgo.LogLevel {
	switch ctx := context.Background(); {
	case l.log.Enabled(ctx, config.LevelTrace):
		return kgo.LogLevelInfo
	case l.log.Enabled(ctx, slog.LevelDebug):
		return kgo.LogLevelWarn
	}
	return kgo.LogLevelNone
}

func (l clientLog) Log(from kgo.LogLevel, message string, attrs ...any) {
	level := config.LevelTrace
	if from <= kgo.LogLevelWarn {
		level = slog.LevelDebug
	}
	l.log.Log(context.Background(), level, message, attrs...)
}
