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
	// watermark is what the module has asked for, and highest the latest time that it has named. The
	// kept ones are from before the attempt in progress.
	watermark, keptWatermark int64
	highest, keptHighest     int64
	// raises is how the node's last call has raised the watermark.
	raises []raise
	// closings counts the times that closeWindows has raised the watermark in closingRound.
	closings     int
	closingRound int64
	// releasedUntil is how far ReleaseUpdates has put the wall clock forward, for this node's timers.
	releasedUntil int64
	// hasGrace says that a manifest has declared one, now or earlier.
	grace    nodeGrace
	hasGrace bool

	schedules []schedule
	// scheduledBy is the instance whose schedules these are.
	scheduledBy *plugin.Instance
	key         []byte

	// repeats counts the timers that were set no later than the timer that set
	// them, since the latest such setter, which is repeater.
	repeats  int
	repeater timerOrder
}

// raise is a record of a call that has raised the watermark, and the reading before it.
type raise struct {
	cause  *plugin.Record
	before int64
}

type schedule struct {
	plugin.Schedule
	due int64
	// cancelled becomes a due time of never when the attempt is kept.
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
		// A call has no more records than that, whatever its guest claims to be working on.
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

// watermarkAfter returns what the watermark was when the last call had dealt with its first records.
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

// syncSchedules follows the node's instance. A schedule that a new version asks
// for again keeps its place in time.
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

// nextTicks gives the due time of each stream schedule that has fired, and 0 for
// the others. It is nil when there is none.
func (c *nodeClocks) nextTicks() (ticks []int64) {
	for i, s := range c.schedules {
		if s.Clock == abi.ClockStream && s.due > 0 && s.due != never {
			ticks = append(append(ticks, make([]int64, i-len(ticks))...), s.due)
		}
	}
	return ticks
}

// resumeTicks passes over a due time that the schedule, as it is now, could not have.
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
			// A watermark that trails stream time, as behind a filter, would end every batch after one record.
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
