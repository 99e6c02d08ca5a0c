package task

import (
	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

const never = progress.Never

// nodeClocks is the timers, watermark and schedules of one node of one task.
type nodeClocks struct {
	runner *runner
	node   *node

	timers [abi.ClockWatermark + 1]timerLane
	// watermark is the watermark that the module's requests have led to, and highest is the latest time that the module
	// has asked for. The kept fields have the values from before the attempt in progress.
	watermark, keptWatermark int64
	highest, keptHighest     int64
	// raises lists the records that raised the watermark in the node's last call.
	raises []raise
	// closings counts the times that closeWindows has raised the watermark in closingRound.
	closings     int
	closingRound int64
	// releasedUntil is the time to which ReleaseUpdates has advanced the wall clock, for this node's timers only.
	releasedUntil int64
	// hasGrace says that the node's manifest declares a grace, or that an earlier version's did.
	grace    nodeGrace
	hasGrace bool

	schedules []schedule
	// scheduledBy is the plugin instance that asked for the schedules.
	scheduledBy *plugin.Instance
	key         []byte

	// repeats counts the timers that a timer has set without moving forward in the order of firing. The count restarts
	// when such a setter is later than repeater, the latest one so far. See cycles.
	repeats  int
	repeater timerOrder
}

// raise is a record that has raised the watermark, with the watermark's value before that record.
type raise struct {
	cause  *plugin.Record
	before int64
}

type schedule struct {
	plugin.Schedule
	due int64
	// cancelled says that the attempt in progress has cancelled the schedule. If the attempt is
	// kept, due becomes never.
	cancelled bool
}

func newNodeClocks(r *runner, n *node) *nodeClocks {
	c := &nodeClocks{runner: r, node: n, watermark: -1, keptWatermark: -1, highest: -1, keptHighest: -1}
	for clock := range c.timers {
		c.timers[clock] = timerLane{due: never, unstored: unstoredTimers{due: never}}
		if len(n.Stores) > 0 {
			c.timers[clock] = newTimerLane(r.stores[n.Stores[0]], n.StoredName, abi.Clock(clock))
		}
	}
	return c
}

func (c *nodeClocks) reading(clock abi.Clock) int64 {
	switch clock {
	case abi.ClockStream:
		return c.runner.streamTime
	case abi.ClockWall:
		return max(c.runner.wallTime, c.releasedUntil)
	}
	return max(c.watermark, c.node.followed())
}

func (c *nodeClocks) AdvanceWatermark(to int64, cause *plugin.Record) int64 {
	c.highest = max(c.highest, to)
	to = c.runner.watermarkFor(c.node, to, cause)
	if to > c.watermark {
		// A call has at most maxBatchRecords records, so the list stays bounded even if the guest's cursor is wrong.
		if n := len(c.raises); n == 0 || n < maxBatchRecords && c.raises[n-1].cause != cause {
			c.raises = append(c.raises, raise{cause, c.reading(abi.ClockWatermark)})
		}
		c.watermark = to
		if to >= c.timers[abi.ClockWatermark].due {
			c.runner.stopAfter(cause)
		}
	}
	return c.toldWatermark()
}

func (c *nodeClocks) forgetRaises() {
	clear(c.raises)
	c.raises = c.raises[:0]
}

// watermarkAfter returns the watermark as it was just after first, a prefix of the last call's records.
func (c *nodeClocks) watermarkAfter(first []plugin.Record) int64 {
	rest := c.raises
	for i := 0; i < len(first) && len(rest) > 0; i++ {
		if rest[0].cause == &first[i] {
			rest = rest[1:]
		}
	}
	if len(rest) > 0 {
		return rest[0].before
	}
	return c.reading(abi.ClockWatermark)
}

func (c *nodeClocks) HighestTime() int64 { return max(c.highest, c.reading(abi.ClockWatermark)) }

func (c *nodeClocks) CancelSchedule(index int) {
	if index < len(c.schedules) {
		c.schedules[index].cancelled = true
	}
}

func (c *nodeClocks) endAttempt(keep bool) {
	if !keep {
		c.watermark, c.highest = c.keptWatermark, c.keptHighest
	}
	c.keptWatermark, c.keptHighest = c.watermark, c.highest
	c.forgetRaises()
	for clock := range c.timers {
		c.timers[clock].endAttempt(keep)
	}
	for i := range c.schedules {
		if s := &c.schedules[i]; s.cancelled && keep {
			s.due = never
		}
		c.schedules[i].cancelled = false
	}
}

// syncSchedules takes over the schedules of the node's plugin instance, if that has been replaced. A schedule that the
// new version asks for unchanged keeps its due time.
func (c *nodeClocks) syncSchedules() {
	instance := c.runner.ctx.Plugins[c.node.Processor.ID]
	if instance == c.scheduledBy {
		return
	}
	old := c.schedules
	c.scheduledBy, c.schedules = instance, nil
	for i, wanted := range instance.Schedules {
		s := schedule{Schedule: wanted}
		if i < len(old) && old[i].Schedule == wanted {
			s = old[i]
		} else if wanted.Clock == abi.ClockWall {
			s.due = c.runner.wallTime + wanted.Interval
		}
		c.schedules = append(c.schedules, s)
	}
}

// nextTicks returns the next due time of each stream-time schedule that has fired before, and 0 for the other
// schedules. It returns nil if none has fired.
func (c *nodeClocks) nextTicks() (ticks []int64) {
	for i, s := range c.schedules {
		if s.Clock == abi.ClockStream && s.due > 0 && s.due != never {
			ticks = append(append(ticks, make([]int64, i-len(ticks))...), s.due)
		}
	}
	return ticks
}

// resumeTicks restores the due times from nextTicks. It ignores any that does not fit the schedule's current interval.
func (c *nodeClocks) resumeTicks(ticks []int64) {
	c.syncSchedules()
	for i, due := range ticks[:min(len(ticks), len(c.schedules))] {
		if s := &c.schedules[i]; s.Clock == abi.ClockStream && due%s.Interval == 0 && due-s.Interval <= c.runner.recordTime {
			s.due = max(s.due, due)
		}
	}
}

// nextDue gives the earliest stream time and watermark at which something may be due.
func (r *runner) nextDue() (stream, watermark int64) {
	stream, watermark = never, never
	for _, n := range r.nodes {
		if c := n.clocks; c != nil {
			stream = min(stream, c.timers[abi.ClockStream].due)
			// Ignore a timer that stream time has already passed. Where the watermark trails stream time, as below a
			// filter, such a timer would end every batch after one record.
			if due := c.timers[abi.ClockWatermark].due; due > r.streamTime && !n.follows {
				watermark = min(watermark, due)
			}
			for _, s := range c.schedules {
				if s.Clock == abi.ClockStream {
					stream = min(stream, s.due)
				}
			}
		}
	}
	return stream, watermark
}
