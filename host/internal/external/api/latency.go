package api

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

var latencyBuckets = [...]float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 3600, 86400}

// histogram counts a whole batch in one step, which Prometheus' own cannot.
type histogram struct {
	counts [len(latencyBuckets) + 1]atomic.Uint64
	// sum is a float's bits: replaying old records would overflow an integer.
	sum atomic.Uint64
}

func (h *histogram) observe(seconds float64, times int) {
	bucket, _ := slices.BinarySearch(latencyBuckets[:], seconds)
	h.counts[bucket].Add(uint64(times))
	for {
		old := h.sum.Load()
		if h.sum.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+seconds*float64(times))) {
			return
		}
	}
}

func (h *histogram) metric(desc *prometheus.Desc, labels ...string) prometheus.Metric {
	count, buckets := uint64(0), map[float64]uint64{}
	for i := range h.counts {
		count += h.counts[i].Load()
		if i < len(latencyBuckets) {
			buckets[latencyBuckets[i]] = count
		}
	}
	return prometheus.MustNewConstHistogram(desc, count, math.Float64frombits(h.sum.Load()), buckets, labels...)
}

type latencies struct {
	commits histogram
	// sources holds a *histogram by Node.ID.
	sources sync.Map
}

func (l *latencies) of(source *plan.Node) *histogram {
	h, found := l.sources.Load(source.ID)
	if !found {
		h, _ = l.sources.LoadOrStore(source.ID, new(histogram))
	}
	return h.(*histogram)
}

// ObserveCommit is for stream.Environment.OnCommit.
func (s *Server) ObserveCommit(took time.Duration) { s.latencies.commits.observe(took.Seconds(), 1) }

// ObserveBatch is for the OnProcessed of a stream thread's task.Context.
func (s *Server) ObserveBatch(source *plan.Node, records int, latencyMillis int64) {
	s.latencies.of(source).observe(float64(max(0, latencyMillis))/1000, records)
}
