package task

import (
	"bytes"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// timerOrder is a timer's place in the order of firing.
type timerOrder struct {
	due int64
	key []byte
}

func (t timerOrder) after(other timerOrder) bool {
	return t.due > other.due || t.due == other.due && bytes.Compare(t.key, other.key) > 0
}

// SetTimer sets or cancels a timer. It also ends the batch where the new timer would have to fire, or where a timer is
// cancelled that is already due, and so may be later in the same batch.
func (c *nodeClocks) SetTimer(clock abi.Clock, due int64, key []byte, set bool, cause *plugin.Record) error {
	if set && c.cycles(clock, timerOrder{due, key}, cause) {
		return plugin.ErrTimerCycle
	}
	r, lane := c.runner, &c.timers[clock]
	if set && clock == abi.ClockWatermark && c.hasLazyTimers() {
		lane.setLazily(due, key)
		return nil
	}
	c.key = lane.appendKey(c.key[:0], due, key)
	if due <= c.reading(clock) {
		r.stopAfter(cause)
	} else if set {
		c.stopForTimer(clock, due, cause)
	}
	note := r.spellingOf(cause).append(nil)
	if len(c.key)+len(note) > c.node.scope.MaxEntryBytes {
		note = nil
	}
	return lane.write(c.key, note, set)
}

// stopForTimer ends the batch where a later input makes a new timer due.
func (c *nodeClocks) stopForTimer(clock abi.Clock, due int64, cause *plugin.Record) {
	r, n := c.runner, c.node
	first := int(cause.Input)
	leads := r.queue != nil && (clock == abi.ClockStream && r.start.clock.repartitioned || clock == abi.ClockWatermark && n.follows && n.clock == r.start.clock)
	if leads {
		// The timer fires before that input.
		if clock == abi.ClockWatermark {
			due = n.clockTimeOf(due)
		}
		next, _ := slices.BinarySearch(r.times[:len(r.inputs)], due)
		r.stopAfter(&r.inputs[max(first, next-1)])
	} else if rest := r.inputs[first:]; clock == abi.ClockStream && due <= rest[len(rest)-1].StreamTime {
		r.stopAfter(&rest[slices.IndexFunc(rest, func(input plugin.Record) bool { return input.StreamTime >= due })])
	}
}

// cycles notes that cause sets timer, and reports whether timers have been setting each other in an endless loop.
// Wall-clock timers are exempt, since they take turns with input and so cannot block the task.
func (c *nodeClocks) cycles(clock abi.Clock, timer timerOrder, cause *plugin.Record) bool {
	if cause.Event != abi.EventTimer {
		c.repeats = 0
		return false
	}
	setter := timerOrder{cause.Timestamp, cause.Key}
	if clock == abi.ClockWall || timer.due > c.reading(clock) || timer.after(setter) {
		return false
	}
	if c.repeats == 0 || setter.after(c.repeater) {
		// A timer's key is the host's own copy, so it can be kept.
		c.repeats, c.repeater = 0, setter
	}
	c.repeats++
	return c.repeats > plugin.MaxTimerRepeats
}
