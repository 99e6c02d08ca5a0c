package task

import (
	"math"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// sweepsPerRecord is how many entries each record lets Tick look at for expiry.
const sweepsPerRecord = 4

// takeInput processes the records that come next in event time, once no other input can bring an earlier one.
func (t *StreamTask) takeInput() (bool, error) {
	for _, q := range t.queues {
		if err := q.refill(); err != nil {
			return false, err
		}
	}
	if !t.ready() {
		return false, nil
	}
	for _, q := range t.queues {
		if len(q.raw) > 0 && q.head == nil {
			if err := t.checkPlacement(q); err != nil {
				return true, err
			}
			if err := t.decode(q); err != nil || q.head == nil {
				return true, err
			}
		}
	}

	t.blocker = nil
	// Higher levels go first, so that records which the subtopology sends to itself do not pile up.
	for level := t.topLevel; level >= 0; level-- {
		q := t.earliest(level)
		if q == nil {
			continue
		}
		gate, at, deadline := t.gateFor(q), q.place(0), t.deadlineOf(q, 0)
		if !gate.Admits(at, deadline) {
			t.noteBlocked(q, &gate)
			continue
		}
		q.stall = progress.Quiet{}
		if held, moved := t.isHeld(q, deadline); moved {
			return true, nil
		} else if held {
			continue
		}
		if !t.advanceClocks(q, at.Time, deadline) {
			return true, nil
		}
		if len(q.raw) == 0 {
			t.moveClock(q.clock, q.release.Reached.Time, deadline)
			q.reportsApplied()
			return true, nil
		}
		return true, t.stepInterleaved(q, q.heldLength(t.runLength(q, &gate)))
	}
	return false, nil
}

// checkPlacement checks that the keys of q's next batch lie in the right partition.
func (t *StreamTask) checkPlacement(q *queue) error {
	first, end := max(0, len(q.raw)-q.unchecked), min(len(q.raw), maxBatchRecords)
	if first >= end {
		return nil
	}
	err := t.ctx.Placements.Check(q.source.Node, q.raw[first:end], t.ctx.Layout.Topics[q.topic])
	if err == nil {
		q.unchecked = len(q.raw) - end
	}
	return err
}

// ready reports whether the task may take input. It applies max.task.idle.ms if some input is not timed: records wait
// for an empty input while that has unfetched records, and then for as long as the setting says.
func (t *StreamTask) ready() bool {
	hasNext, hasUntimed := false, false
	for _, q := range t.queues {
		if q.hasNext() {
			hasNext, q.emptySince = true, 0
		}
		hasUntimed = hasUntimed || !q.source.Timed
	}
	if !hasNext || !hasUntimed || t.ctx.MaxTaskIdle < 0 {
		return hasNext
	}
	ready := true
	for _, q := range t.queues {
		switch {
		case q.hasNext():
		case q.fetched < q.end:
			ready, q.emptySince = false, 0
		case !q.source.Timed:
			if q.emptySince == 0 {
				q.emptySince = t.wallTime
			}
			ready = ready && t.wallTime-q.emptySince >= t.ctx.MaxTaskIdle
		}
	}
	return ready
}

func (t *StreamTask) earliest(level int) (best *queue) {
	for _, q := range t.queues {
		if q.source.Level == level && q.hasNext() && !q.parked() && (best == nil || q.place(0).Before(best.place(0))) {
			best = q
		}
	}
	return best
}

// gateFor says how far the other inputs let q go.
func (t *StreamTask) gateFor(q *queue) progress.Gate {
	gate := progress.OpenGate()
	gate.AwaitUnknown(t.matchedAt())
	for _, other := range t.queues {
		switch {
		case other == q || other.parked() || other.source.Level > q.source.Level:
		case other.hasNext():
			gate.Await(other.place(0), progress.Quiet{})
		case q.source.Timed && other.source.Timed && t.ctx.MaxTaskIdle >= 0:
			quiet := t.quietOf(other)
			quiet.Hold = later(quiet.Hold, other.clock.ahead)
			gate.Await(progress.Place{Time: other.clock.time + other.clock.ahead, Rank: other.rank}, quiet)
		}
	}
	return gate
}

func (t *StreamTask) noteBlocked(q *queue, gate *progress.Gate) {
	t.blocker = q
	if rank := gate.Blocker(q.place(0)); rank != progress.Never {
		t.blocker = t.queues[rank]
	}
	stall := gate.Stall(q.place(0), t.deadlineOf(q, 0))
	for _, other := range t.queues {
		if other.source.Level == q.source.Level && other.hasNext() {
			other.stall = stall
		}
	}
}

// runLength counts the first records of q that pass the gate, and that come before the next timer of a leading clock.
func (t *StreamTask) runLength(q *queue, gate *progress.Gate) int {
	available, due := len(q.head.records)-q.head.next, int64(never)
	for _, c := range t.clocks {
		if c.leads() && (c == q.clock || c.time+c.ahead >= q.place(0).Time) {
			due = min(due, later(t.nextDueOn(c), c.ahead))
		}
	}
	if due == never && len(t.queues) == 1 && !t.readsPattern {
		return available
	}
	count, at := 1, q.place(0)
	for ; count < available; count++ {
		at.Time = max(at.Time, q.place(count).Time)
		// Most records pass the gate whatever their deadline, so try that before computing the deadline.
		if at.Time >= due || !gate.Admits(at, math.MaxInt64) && !gate.Admits(at, t.deadlineOf(q, count)) {
			break
		}
	}
	return count
}

// deadlineOf returns the progress.Stamp.Deadline of one of the next items of q.
func (r *runner) deadlineOf(q *queue, index int) int64 {
	switch {
	case !q.source.Timed:
		return 0
	case q.merger == nil:
		record := &q.head.records[q.head.next+index]
		return q.input.Deadline(record.Offset, record.Timestamp, r.ctx.MaxTaskIdle)
	case index < len(q.stamps):
		return q.stamps[index].Deadline
	}
	return q.release.Reached.Deadline
}

// quietOf returns the proof that a timed input will bring nothing more unless new records are written, if there is one.
func (t *StreamTask) quietOf(q *queue) progress.Quiet {
	switch {
	case q.hasNext() && q.stall.At == 0:
		return progress.Quiet{}
	case q.hasNext():
		return progress.Quiet{At: q.stall.At, Hold: q.clock.time}
	case q.merger != nil:
		return q.merger.Quiet()
	}
	if at := t.completeAt(q); q.fetched >= q.end && at >= q.deadline {
		return progress.Quiet{At: at, Hold: never}
	}
	return progress.Quiet{}
}

// completeAt returns a wall time such that every record that q's partition had then is processed, or 0. It is
// for inputs with no merger.
func (t *StreamTask) completeAt(q *queue) int64 {
	if position := q.position(); position < q.end || !t.ctx.InputIsBounded {
		return min(q.input.CompleteAt(position), t.matchedAt())
	}
	return max(1, t.wallTime)
}
