package plugin

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Stats counts the work of one plugin, over all its versions and instances.
type Stats struct {
	Calls, Records, Nanoseconds atomic.Int64
	// Errors counts the failures that reached a handler.
	Errors      atomic.Int64
	MemoryBytes atomic.Int64
	DroppedLogs atomic.Int64

	mu      sync.Mutex
	metrics map[metricID]*atomic.Int64
	// logSecond is the second, in Unix time, whose log lines logLines counts.
	logSecond int64
	logLines  int
}

type metricID struct {
	name  string
	gauge bool
}

// Metrics returns the counters and gauges that the plugin keeps itself.
func (s *Stats) Metrics() (counters map[string]int64, gauges map[string]float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	counters, gauges = map[string]int64{}, map[string]float64{}
	for id, value := range s.metrics {
		if id.gauge {
			gauges[id.name] = math.Float64frombits(uint64(value.Load()))
		} else {
			counters[id.name] = value.Load()
		}
	}
	return counters, gauges
}

var metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

func (s *Stats) metric(name []byte, gauge bool) (*atomic.Int64, error) {
	if len(name) > 64 || !metricName.Match(name) {
		return nil, fmt.Errorf("the name %.80q does not match %s", name, metricName)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id := metricID{string(name), gauge}
	if s.metrics[id] == nil {
		if len(s.metrics) == abi.MaxMetrics {
			return nil, limitError("a plugin may have %d metrics, and %q is one more", abi.MaxMetrics, name)
		}
		if s.metrics == nil {
			s.metrics = map[metricID]*atomic.Int64{}
		}
		s.metrics[id] = new(atomic.Int64)
	}
	return s.metrics[id], nil
}

// pendingMetrics holds an instance's updates to its metrics until the attempt is kept or undone.
type pendingMetrics []pendingMetric

type pendingMetric struct {
	metricID
	shared  *atomic.Int64
	value   int64
	changed bool
}

func (p pendingMetrics) endAttempt(keep bool) {
	for i := range p {
		switch m := &p[i]; {
		case !keep || !m.changed:
		case m.gauge:
			m.shared.Store(m.value)
		default:
			m.shared.Add(m.value)
		}
		p[i].value, p[i].changed = 0, false
	}
}

// Drops visits what the attempt in progress has added to the counters named dropped_REASON.
func (in *Instance) Drops(visit func(reason string, count int64)) {
	for i := range in.metrics {
		if m := &in.metrics[i]; m.value > 0 && !m.gauge {
			if reason, isDrop := strings.CutPrefix(m.name, "dropped_"); isDrop {
				visit(reason, m.value)
			}
		}
	}
}

func (in *Instance) metric(a args, gauge bool) (*pendingMetric, error) {
	name, err := a.bytes(0)
	if err != nil {
		return nil, err
	}
	for i := range in.metrics {
		if m := &in.metrics[i]; m.gauge == gauge && m.name == string(name) {
			m.changed = true
			return m, nil
		}
	}
	shared, err := in.Version.Stats.metric(name, gauge)
	if err != nil {
		return nil, err
	}
	in.metrics = append(in.metrics, pendingMetric{metricID: metricID{string(name), gauge}, shared: shared, changed: true})
	return &in.metrics[len(in.metrics)-1], nil
}

func (in *Instance) counterAdd(a args) error {
	if a.i64(2) < 0 {
		return errors.New("a counter cannot go down; use a gauge")
	}
	m, err := in.metric(a, false)
	if err == nil {
		m.value += a.i64(2)
	}
	return err
}

func (in *Instance) gaugeSet(a args) error {
	m, err := in.metric(a, true)
	if err == nil {
		m.value = a.i64(2)
	}
	return err
}
