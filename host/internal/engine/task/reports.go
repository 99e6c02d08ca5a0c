package task

import (
	"iter"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// hold describes the results that open windows above a node may still send to it, even with no new input.
type hold struct {
	// until is the time of the node's clock at which the first of those windows closes, or never.
	until int64
	// unknown says that some such window gives results whose time cannot be predicted.
	unknown bool
	// awaitsRecord says that the clock does not close some such window, and only a record that reaches its node can.
	awaitsRecord bool
}

func (h hold) and(other hold) hold {
	return hold{min(h.until, other.until), h.unknown || other.unknown, h.awaitsRecord || other.awaitsRecord}
}

// findHolds sets each node's hold.
func (t *StreamTask) findHolds() {
	for _, n := range t.nodes {
		n.hold = hold{until: never}
	}
	for _, n := range t.nodes {
		below := n.hold
		delays := n.delay > 0 || !n.declared && n.observed.Timestamps != keepsTimestamps
		if n.clocks != nil && delays && n.clocks.timers[abi.ClockWatermark].first() != never {
			if n.follows && n.declared {
				below.until = min(below.until, n.clockTimeOf(n.clocks.timers[abi.ClockWatermark].due))
			} else {
				below.unknown, below.awaitsRecord = true, below.awaitsRecord || n.declared
			}
		}
		for _, edge := range n.Children {
			child := t.nodes[edge.To.Index]
			child.hold = child.hold.and(below)
		}
	}
}

// quietAt returns the proof that n will get nothing more unless new records are written, if there is
// one. Call findHolds first.
func (t *StreamTask) quietAt(n *node) progress.Quiet {
	quiet := progress.Quiet{At: min(max(1, t.wallTime), t.matchedAt()), Hold: n.hold.until}
	for _, q := range n.clock.queues {
		quiet = quiet.And(t.quietOf(q))
	}
	switch {
	case quiet.At == 0:
		return progress.Quiet{}
	case n.anchored && !n.hold.unknown:
		quiet.Hold = later(quiet.Hold, -n.lag)
	case n.hold.unknown || quiet.Hold != never:
		quiet.Hold = n.progress() + 1
	}
	return quiet
}

// Reports yields the task's progress for each timed repartition that it writes, with the topic.
func (t *StreamTask) Reports() iter.Seq2[string, progress.Report] {
	return func(yield func(string, progress.Report) bool) {
		if len(t.senders) > 0 {
			t.findHolds()
		}
		for _, n := range t.senders {
			if !yield(n.Topic, t.reportOf(n)) {
				return
			}
		}
	}
}

func (t *StreamTask) reportOf(n *node) progress.Report {
	report := progress.Report{Stamp: progress.Stamp{Sender: t.senderOf(n), Time: n.progress(), Deadline: n.clock.deadline}}
	if t.outOfWork {
		report.Quiet = t.quietAt(n)
	}
	completeAt := t.inputCompleteAt(n)
	// The progress of a sender that is not anchored moves only with its records. If it has sent none although its task
	// keeps up with its input, it counts as quiet. It would otherwise hold its readers back for ever.
	if report.Quiet.At == 0 && !n.anchored && !t.ctx.Finishes && completeAt > max(0, n.sentDeadline) {
		report.Quiet = progress.Quiet{At: completeAt, Hold: n.holdWhileSilent()}
	}
	if report.Quiet.CompleteAt() == 0 {
		report.CompleteAt = completeAt
	}
	return report
}

// holdWhileSilent returns the earliest time of a result that windows above n may still send it.
func (n *node) holdWhileSilent() int64 {
	switch {
	case n.hold.awaitsRecord:
		return n.progress() + 1
	case n.isBelowWindows():
		return max(0, n.clock.time-n.behindClock())
	}
	return never
}

// isBelowWindows reports whether windows may hold results for n, in this task or in an earlier one.
func (n *node) isBelowWindows() bool {
	return n.lag > 0 || n.hold.unknown || slices.ContainsFunc(n.clock.queues, func(q *queue) bool { return q.source.BelowWindows })
}

// behindClock is how far behind its clock a sender expects the results of the windows above it. If a module dates them
// anew, they are taken to lie no further back than earlier ones.
func (n *node) behindClock() int64 {
	if n.anchored || !n.isBelowWindows() {
		return n.lag
	}
	return max(n.lag, n.observed.Behind)
}

// inputCompleteAt returns a wall time up to which all the input on the way to n is proven to be processed, or 0.
func (t *StreamTask) inputCompleteAt(n *node) int64 {
	if t.EventsDue() {
		return 0
	}
	at := min(t.wallTime, t.matchedAt())
	for _, q := range n.clock.queues {
		switch proven := t.quietOf(q).CompleteAt(); {
		case proven > 0:
			at = min(at, proven)
		case q.merger != nil:
			at = min(at, q.merger.CompleteAt())
		default:
			at = min(at, t.completeAt(q))
		}
	}
	return max(0, at)
}

func (r *runner) senderOf(sink *node) progress.Sender {
	return progress.Sender{Parent: sink.FirstParent, Partition: r.taskPartition}
}

// Reported tells the task that its reports are being written, and so need a commit.
func (t *StreamTask) Reported() { t.changed = true }

// expectSenders has each timed repartition wait for all the tasks that write it.
func (t *StreamTask) expectSenders() {
	for _, q := range t.queues {
		t.expectSendersOf(q)
	}
}

func (t *StreamTask) expectSendersOf(q *queue) {
	for i := 0; q.source.Timed && i < len(q.source.Senders); i++ {
		sender := q.source.Senders[i]
		for partition := range t.ctx.Layout.Tasks[sender.Subtopology.ID] {
			q.merger.Expect(progress.Sender{Parent: sender.Sink.FirstParent, Partition: partition})
		}
	}
}

// LayoutChanged tells a started task that Context.Layout has changed.
func (t *StreamTask) LayoutChanged() {
	t.expectSenders()
	t.changed = true
	for _, q := range t.queues {
		q.sendersMayHaveGone = q.merger != nil
		t.dismissSenders(q)
	}
}

// dismissSenders stops waiting for senders that no longer exist, once all that they have sent is fetched.
func (t *StreamTask) dismissSenders(q *queue) {
	if q.sendersMayHaveGone && q.fetched >= q.end {
		q.sendersMayHaveGone, t.outOfWork = false, false
		q.merger.ExpectNone()
		t.expectSendersOf(q)
	}
}

// Unproven yields the directly read topics for which the task needs proof that they have no more records.
func (t *StreamTask) Unproven() iter.Seq[string] {
	return func(yield func(string) bool) {
		// Even a busy sender needs proofs, for its silence and for that of the tasks below it.
		sends, waits := len(t.senders) > 0, len(t.queues) > 1 || t.closesIdleWindows()
		for _, q := range t.queues {
			empty := len(q.raw) == 0 && q.fetched >= q.end && q.deadline <= t.wallTime
			if q.source.Timed && q.merger == nil && !t.ctx.InputIsBounded && (sends || waits && empty) && !yield(q.topic) {
				return
			}
		}
	}
}

// Prove tells the task that its partition of topic ended at the offset end, open transactions
// included, at the wall time at.
func (t *StreamTask) Prove(topic string, end, at int64) {
	for _, q := range t.queues {
		if q.topic == topic {
			t.completeAt(q)
			q.input.Prove(end, at)
			t.outOfWork = false
		}
	}
}

// Waits reports whether records wait for an input that may yet prove to be quiet.
func (t *StreamTask) Waits() bool {
	return slices.ContainsFunc(t.queues, func(q *queue) bool {
		if q.hasNext() || q.merger == nil {
			return q.source.Timed && q.hasNext() && q.stall.At == 0
		}
		holds, stalled := q.merger.Holds()
		return holds && !stalled
	})
}

// ReadsReports reports whether one of the inputs is a timed repartition.
func (t *StreamTask) ReadsReports() bool {
	return slices.ContainsFunc(t.clocks, func(c *eventClock) bool { return c.repartitioned })
}

// stalls returns, for each topic whose records wait for a quiet partition's open window, when that was proven quiet.
func (t *StreamTask) stalls() (stalls map[string]int64) {
	for _, q := range t.queues {
		var at int64
		if q.hasNext() {
			at = q.stall.At
		} else if q.merger != nil {
			if _, stalled := q.merger.Holds(); stalled {
				at = q.merger.Quiet().At
			}
		}
		if at > 0 && t.outOfWork {
			if stalls == nil {
				stalls = map[string]int64{}
			}
			stalls[q.topic] = at
		}
	}
	return stalls
}

// Watermark is how far event time has come at one node of a task.
type Watermark struct {
	Node *plan.Node
	// Time is -1 before there is any.
	Time int64
	// HeldBackBy is the partition that must advance before Time can.
	HeldBackBy topiclog.Partition
}

// Watermarks returns the watermark of each node whose results depend on time.
func (t *StreamTask) Watermarks() (all []Watermark) {
	for _, n := range t.nodes {
		if !n.Timed || len(n.Stores) == 0 || len(n.clock.queues) == 0 {
			continue
		}
		time := n.clocks.reading(abi.ClockWatermark)
		if time < 0 && n.anchored {
			time = n.progress()
		}
		// A sender that has had no result yet holds time at 0 or 1, which is shown as no watermark.
		if time <= 1 {
			time = -1
		}
		all = append(all, Watermark{Node: n.Node, Time: time, HeldBackBy: t.slowest(n.clock)})
	}
	return all
}

// slowest returns the partition that a clock waits for.
func (t *StreamTask) slowest(c *eventClock) topiclog.Partition {
	q := t.blocker
	if q == nil {
		q = c.queues[max(0, slices.IndexFunc(c.queues, func(q *queue) bool { return !q.hasNext() }))]
	}
	if q.merger != nil && q.source.Timed {
		slowest := q.merger.Slowest()
		for _, sender := range q.source.Senders {
			if sender.Sink.FirstParent == slowest.Parent {
				return topiclog.Partition{Topic: sender.Subtopology.Sources[sender.Sink.Clock].Input(), Number: slowest.Partition}
			}
		}
	}
	return topiclog.Partition{Topic: q.topic, Number: q.partition}
}

// longWait is how long records wait before that is worth a warning.
const longWait = 60_000

// LongWait returns the partition for which records have waited for a long time, if there is one.
func (t *StreamTask) LongWait() (slowest topiclog.Partition, waits bool) {
	for _, q := range t.queues {
		holds := q.hasNext()
		if !holds && q.merger != nil {
			holds, _ = q.merger.Holds()
		}
		if !holds || !t.outOfWork {
			q.waitingSince = 0
		} else if q.waitingSince == 0 || q.clock.lastInput > q.waitingSince {
			q.waitingSince = t.wallTime
		} else if t.wallTime-q.waitingSince > longWait {
			q.waitingSince = 0
			return t.slowest(q.clock), true
		}
	}
	return slowest, false
}
