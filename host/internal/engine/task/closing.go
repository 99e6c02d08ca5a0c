package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// maxClosings bounds how many times in a row closeWindows raises one node's watermark. A timer may set a later timer,
// and a module that always does so would otherwise keep its task busy for ever.
const maxClosings = 8

func (t *StreamTask) closesIdleWindows() bool {
	return slices.ContainsFunc(t.nodes, func(n *node) bool { return n.clocks != nil && t.ctx.Plugins[n.Processor.ID].IdleAfter > 0 })
}

func (t *StreamTask) hasSilentTimers(n *node) bool {
	return t.ctx.Plugins[n.Processor.ID].Manifest.SilentTimers
}

// closeWindows raises the watermark of a node whose input has ended or is idle, and reports whether it did. It takes
// one node at a time, upstream first, so that the last results of one node are not late for the next.
func (t *StreamTask) closeWindows() (bool, error) {
	if !t.ctx.Finishes && !t.closesIdleWindows() {
		return false, nil
	}
	if !slices.ContainsFunc(t.queues, func(q *queue) bool { return q.source.Timed && t.quietOf(q).At > 0 }) {
		return false, nil
	}
	t.findHolds()
	for _, n := range t.nodes {
		c := n.clocks
		if c == nil || !n.Timed || c.timers[abi.ClockWatermark].due == never {
			continue
		}
		limit, round := t.closingLimit(n)
		if round != c.closingRound {
			c.closingRound, c.closings = round, 0
		}
		if limit < 0 || later(limit, c.bundleSpan()) < c.timers[abi.ClockWatermark].first() || c.closings == maxClosings {
			continue
		}
		before := c.watermark
		if err := c.closeUpTo(limit); err != nil {
			return false, err
		}
		// The watermark may not have moved: a bundle just past the limit need not hold a timer within the limit.
		if c.watermark > before {
			c.closings++
			t.changed = true
			return true, nil
		}
	}
	return false, nil
}

// closingLimit returns how far n's watermark may be raised with no input, or -1. The value of round changes with each
// new reason to raise it, which restarts the count towards maxClosings.
func (t *StreamTask) closingLimit(n *node) (limit, round int64) {
	quiet, after := t.quietAt(n), t.ctx.Plugins[n.Processor.ID].IdleAfter
	switch {
	case t.ctx.Finishes && !t.hasSilentTimers(n) && quiet.At >= t.ctx.Began && quiet.Hold == never:
		return never, n.clock.lastInput
	case after == 0 || quiet.At-n.lastInput() < after:
		return -1, 0
	}
	present := quiet.At
	if n.clocks.reading(abi.ClockWatermark) > present {
		// Only in a test are records later than the wall clock.
		present = t.present()
	}
	return min(present, quiet.Hold), quiet.At
}

// lastInput returns the wall time of the last input that could move n's watermark. Records that are filtered out above
// an anchored node move it too.
func (n *node) lastInput() int64 {
	if n.anchored {
		return n.clock.lastInput
	}
	return n.lastRecord
}

// closeUpTo raises the watermark to the due time of the last watermark timer that is no later than limit.
func (c *nodeClocks) closeUpTo(limit int64) error {
	if err := c.storeLazyTimers(); err != nil {
		return err
	}
	lane := &c.timers[abi.ClockWatermark]
	end := lane.end
	if last := later(limit, c.bundleSpan()); last != never {
		end = lane.appendKey(nil, last+1, nil)
	}
	err := lane.store.ScanTimers(state.Range{From: lane.start(), To: end, Reverse: true}, func(stored, note []byte) bool {
		c.watermark = max(c.watermark, lane.lastDueBy(storedTimer{stored, note}, limit))
		due, _ := lane.parse(stored)
		return due > limit
	})
	c.keptWatermark = c.watermark
	return err
}

// Finished reports whether a task that runs with Context.Finishes has closed all the windows that it can.
func (t *StreamTask) Finished() bool {
	return t.outOfWork && !slices.ContainsFunc(t.queues, func(q *queue) bool { return q.source.Timed && t.quietOf(q).At < t.ctx.Began })
}

// OpenWindows counts the watermark timers that may still give a result. Silent timers and lazy timers give none.
func (t *StreamTask) OpenWindows() (count int64, err error) {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && len(n.Stores) > 0 && err == nil && !t.hasSilentTimers(n) && !c.hasLazyTimers() {
			lane := &c.timers[abi.ClockWatermark]
			err = lane.store.ScanTimers(state.Range{From: lane.prefix, To: lane.end}, func(_, _ []byte) bool {
				count++
				return true
			})
		}
	}
	return count, err
}

// ReleaseUpdates makes the wall-clock timers due in each node that holds updates back, so that the node emits those
// updates. It reports whether there are any such timers.
func (t *StreamTask) ReleaseUpdates() (found bool, err error) {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && len(n.Stores) > 0 && err == nil && t.ctx.Plugins[n.Processor.ID].Manifest.HoldsUpdates {
			lane := &c.timers[abi.ClockWall]
			err = lane.store.ScanTimers(state.Range{From: lane.prefix, To: lane.end, Reverse: true}, func(stored, _ []byte) bool {
				c.releasedUntil, _ = lane.parse(stored)
				found, t.outOfWork = true, false
				return false
			})
		}
	}
	return found, err
}
