package task

import (
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// eventClock is how far event time has come in some of a task's inputs: those whose records
// meet. They are read in the order of their times, so it is the least of their progress.
type eventClock struct {
	queues []*queue
	// time never falls. deadline is the highest progress.Stamp.Deadline on the way to it.
	time, deadline int64
	// repartitioned says that one of the inputs is a timed repartition. The clock then moves
	// with no record too, and takes stream time along.
	repartitioned bool
	// looksUp says that a node reads another clock's table as of its records' timestamps. Below a node with
	// a delay, those are ahead of the clock, so the clock's inputs take their turns that much later.
	looksUp bool
	ahead   int64
	// followers are the nodes whose watermarks follow the clock.
	followers []*node
	// lastInput is the wall time at which it last had input.
	lastInput int64
}

// leads reports whether timers depend on the clock. It then stops at each of them on its
// way to a record's time, so they fire alike however its progress is cut up.
func (c *eventClock) leads() bool { return c.repartitioned || len(c.followers) > 0 }

// nextDueOn is the earliest reading of c at which a timer may be due.
func (r *runner) nextDueOn(c *eventClock) int64 {
	due := int64(never)
	for _, n := range c.followers {
		due = min(due, n.clockTimeOf(n.clocks.timers[abi.ClockWatermark].due))
	}
	for i := 0; c.repartitioned && i < len(r.nodes); i++ {
		if clocks := r.nodes[i].clocks; clocks != nil {
			due = min(due, clocks.timers[abi.ClockStream].due)
		}
	}
	return due
}

func (r *runner) moveClock(c *eventClock, time, deadline int64) {
	c.time, c.deadline, c.lastInput = max(c.time, time), max(c.deadline, deadline), r.wallTime
	if c.repartitioned {
		r.streamTime = max(r.streamTime, c.time)
	}
}

// advanceClocks moves the clocks that lead up to the turn of the next item of q, or only as far
// as the first timer on the way. It reports whether it has got there with no timer due.
func (t *StreamTask) advanceClocks(q *queue, turn, deadline int64) (arrived bool) {
	// A clock whose inputs are all quiet was passed over, and stays.
	moves := func(c *eventClock) bool {
		return c.leads() && c.time+c.ahead < turn && len(c.queues) > 0 && c.queues[0].source.Level == q.source.Level &&
			(c == q.clock || q.source.Timed && slices.ContainsFunc(c.queues, (*queue).hasNext))
	}
	stop := int64(never)
	for _, c := range t.clocks {
		if moves(c) {
			stop = min(stop, later(max(c.time+1, t.nextDueOn(c)), c.ahead))
		}
	}
	for _, c := range t.clocks {
		if moves(c) {
			t.moveClock(c, min(stop, turn)-c.ahead, deadline)
			t.changed = true
		}
	}
	return stop > turn
}

// present is the latest time that a record may move a clock to.
func (r *runner) present() int64 { return max(r.wallTime, r.ctx.EarliestPresent) }

// later adds a span to a time, and keeps never.
func later(time, span int64) int64 {
	switch {
	case time == progress.Never || span > 0 && time > math.MaxInt64-span:
		return progress.Never
	case span < 0 && time < math.MinInt64-span:
		return math.MinInt64
	}
	return time + span
}
