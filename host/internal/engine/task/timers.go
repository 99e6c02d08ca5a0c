package task

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// timerOrder is a timer's place in the order of firing.
type timerOrder struct {
	due int64
	key []byte
}

func (t timerOrder) after(other timerOrder) bool {
	return t.due > other.due || t.due == other.due && bytes.Compare(t.key, other.key) > 0
}

// timerLane is the stored timers of one node on one clock. The key of each is
// the node's name, a zero byte, the clock, the due time (8 bytes, ordered
// bytewise) and the timer's own key. Its note is the spelling of its cause's key.
type timerLane struct {
	store  *state.Store
	prefix []byte
	// No timer comes before from, so none is due before due. Both may be too
	// low, which costs a scan and no more.
	from []byte
	due  int64
	// exact says that they are not.
	exact bool
	// shift is how much later each timer is due than its key says. See nodeGrace.
	shift int64
}

func (l *timerLane) appendKey(dst []byte, due int64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, l.prefix...), uint64(later(due, -l.shift))^1<<63), key...)
}

func (l *timerLane) parse(stored []byte) (due int64, key []byte) {
	rest := stored[len(l.prefix):]
	return later(int64(binary.BigEndian.Uint64(rest)^1<<63), l.shift), rest[8:]
}

func (l *timerLane) dueAt(now int64) bool { return l.due <= now && l.due != never }

// first returns when the first timer is due, or never. If the disk fails, it returns an earlier time.
func (l *timerLane) first() int64 {
	if !l.exact && l.due != never {
		from, due := slices.Clone(l.from), l.due
		if _, _, err := l.page(math.MinInt64, 1); err != nil {
			l.from, l.due = from, due
		} else {
			l.exact = true
		}
	}
	return l.due
}

// end is the first key after the lane.
func (l *timerLane) end() []byte {
	end := slices.Clone(l.prefix)
	end[len(end)-1]++
	return end
}

// page returns up to limit timers that are due at now.
func (l *timerLane) page(now int64, limit int) (keys [][]byte, spellings []spelling, err error) {
	from := slices.Clone(l.from)
	l.exact = false
	l.from, l.due = append(l.from[:0], l.end()...), never
	err = l.store.ScanTimers(state.Range{From: from, To: l.end()}, func(stored, note []byte) bool {
		due, _ := l.parse(stored)
		if len(keys) == 0 {
			l.from, l.due = append(l.from[:0], stored...), due
		}
		if due <= now {
			keys, spellings = append(keys, slices.Clone(stored)), append(spellings, parseSpelling(slices.Clone(note)))
		}
		return due <= now && len(keys) < limit
	})
	return keys, spellings, err
}

// SetTimer also ends the batch where the timer would have to fire, or where
// one that is being fired along with cause is cancelled.
func (c *nodeClocks) SetTimer(clock abi.Clock, due int64, key []byte, set bool, cause *plugin.Record) error {
	if set && c.cycles(clock, timerOrder{due, key}, cause) {
		return plugin.ErrTimerCycle
	}
	r, lane := c.runner, &c.timers[clock]
	c.key, lane.exact = lane.appendKey(c.key[:0], due, key), false
	if set && bytes.Compare(c.key, lane.from) < 0 {
		lane.from, lane.due = append(lane.from[:0], c.key...), due
	}
	if due <= c.reading(clock) {
		r.stopAfter(cause)
	} else if set {
		c.stopForTimer(clock, due, cause)
	}
	note := r.spellingOf(cause).append(nil)
	if len(c.key)+len(note) > c.node.scope.MaxEntryBytes {
		note = nil
	}
	return lane.store.SetTimer(c.key, note, set)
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

// cycles notes that cause sets timer, and reports whether timers have gone round
// in circles for too long. Those of the wall clock take turns with input.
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
