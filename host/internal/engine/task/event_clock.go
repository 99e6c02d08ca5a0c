package task

import (
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// eventClock is the event time of a group of a task's inputs, whose records meet in some node. The group is read in
// time order, so the clock shows how far its slowest input has come.
type eventClock struct {
	queues []*queue
	// time never falls. deadline is the highest progress.Stamp.Deadline of the records and
	// reports that moved the clock.
	time, deadline int64
	// repartitioned says that one of the inputs is a timed repartition. The senders' reports then move the clock even
	// with no record, and stream time moves with the clock.
	repartitioned bool
	// looksUp says that a node on this clock reads another clock's table as of each record's timestamp. Below a node
	// with a delay, timestamps run ahead of the clock. The field ahead says by how much, and the clock's inputs are
	// read that much later in the order, so that the table is up to date.
	looksUp bool
	ahead   int64
	// followers are the nodes whose watermarks follow the clock.
	followers []*node
	// lastInput is the wall time at which the clock last had input.
	lastInput int64
}

// leads reports whether moving the clock can make timers due. Such a clock stops at each timer on its way to a record's
// time, so that timers fire in the same order whether the clock moves in large steps or small ones.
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

// advanceClocks moves the clocks that lead (see leads) towards turn, the time of q's next record or report. It stops at
// the first timer on the way, and reports whether it has reached turn with no timer due.
func (t *StreamTask) advanceClocks(q *queue, turn, deadline int64) (arrived bool) {
	// Another clock moves only if one of its inputs has something waiting. A clock whose inputs are all quiet stays.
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

// later adds span to time without overflow. A time of never stays never.
func later(time, span int64) int64 {
	switch {
	case time == progress.Never || span > 0 && time > math.MaxInt64-span:
		return progress.Never
	case span < 0 && time < math.MinInt64-span:
		return math.MinInt64
	}
	return time + span
}
