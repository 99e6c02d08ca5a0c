package task

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/shadow"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// NodeStats counts the records of one node, over all tasks. Work that a
// rebalance or an abort repeats is counted again.
type NodeStats struct {
	In, Out               atomic.Int64
	Skipped, DeadLettered atomic.Int64
	// Dropped counts what the plugin says that it has dropped by a rule.
	Late, Dropped atomic.Int64
	// Nanoseconds is the time in the node's own calls to plugins, whether their work was kept or not.
	Nanoseconds atomic.Int64

	// wanted is how many more passages the watchers want.
	wanted   atomic.Int32
	watchers watchList

	warnedOfRetention atomic.Bool
	failureLog        throttle
	lateLog           throttle
	dropLog           throttle
}

// Stats is shared by the threads of a process.
type Stats struct {
	// nodes holds a *NodeStats by Node.ID, so that counts outlast a deployment.
	nodes sync.Map
	tap   atomic.Pointer[shadow.Tap]

	mu     sync.Mutex
	recent []*Failure
}

const recentFailures = 100

// Of returns the counters of node.
func (s *Stats) Of(node *plan.Node) *NodeStats {
	stats, found := s.nodes.Load(node.ID)
	if !found {
		stats, _ = s.nodes.LoadOrStore(node.ID, &NodeStats{})
	}
	return stats.(*NodeStats)
}

// RecentFailures returns the last failures that reached a handler, oldest first.
func (s *Stats) RecentFailures() []*Failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.recent)
}

func (s *Stats) remember(f *Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.recent) == recentFailures {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.recent = append(s.recent, f)
}

// Totals counts what went into and out of the pipeline's tasks, leaving out its
// repartitions. Skipped includes the records that globals skipped.
type Totals struct{ In, Out, Skipped, DeadLettered, Late, Dropped int64 }

// Totals sums the counters of t's nodes.
func (s *Stats) Totals(t *plan.Plan) (totals Totals) {
	for _, value := range s.nodes.Range {
		stats := value.(*NodeStats)
		totals.Skipped += stats.Skipped.Load()
		totals.DeadLettered += stats.DeadLettered.Load()
		totals.Dropped += stats.Dropped.Load()
		totals.Late += stats.Late.Load()
	}
	for _, sub := range t.Subtopologies {
		for _, node := range sub.Nodes {
			switch {
			case node.Repartition:
			case node.Kind == plan.Source:
				totals.In += s.Of(node).In.Load()
			case node.Kind == plan.Sink:
				totals.Out += s.Of(node).Out.Load()
			}
		}
	}
	return totals
}

// countDrops counts and logs the records that the plugin says it dropped. Call it only for an attempt that is kept.
func (r *runner) countDrops(n *node, instance *plugin.Instance) {
	instance.Drops(func(reason string, count int64) {
		total := n.stats.Dropped.Add(count)
		// Dividing the time by 6 stretches the throttle's period of 10 s, to allow one line each minute.
		if n.stats.dropLog.allow(r.wallTime/6, 1) {
			r.ctx.Log.Info("A node has dropped records by its rules", "node", n.Name, "reason", reason, "dropped", total)
		}
	})
}

// throttle keeps a stream of bad records from flooding the log.
type throttle struct {
	mu     sync.Mutex
	period int64
	lines  int
}

const throttlePeriodMillis = 10_000

func (t *throttle) allow(now int64, linesPerPeriod int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if period := now / throttlePeriodMillis; period != t.period {
		t.period, t.lines = period, 0
	}
	t.lines++
	return t.lines <= linesPerPeriod
}
