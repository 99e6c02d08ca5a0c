package task

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// StreamTask runs one partition of a subtopology. After a failed commit it is
// of no further use: discard its state, and make a new one.
type StreamTask struct {
	ID    plan.TaskID
	State *StateManager
	*runner
	queues []*queue
	firing pacer

	// changed says that there is more to commit than offsets and stores.
	changed     bool
	pausedUntil int64
	// Wall-clock events go before input. When the clock moves on while they are
	// still firing, the inputs get a turn, or a slow punctuation would starve them.
	firingWall, inputsTurn bool
	lastInput              int64
	// sweepDebt is how many entries Tick should look at for expiry.
	sweepDebt int

	// sequences and cutovers are as in Metadata.
	sequences map[string]int64
	cutovers  []Cutover
}

// NewStreamTask makes a task that reads its partition of each of topics.
func NewStreamTask(ctx *Context, id plan.TaskID, topics []string, states *StateManager, collector *RecordCollector) *StreamTask {
	sub := ctx.Plan.Subtopologies[id.Subtopology]
	stores := make([]*state.Store, len(states.Stores))
	for i, store := range states.Stores {
		stores[i] = store.Store
	}
	t := &StreamTask{ID: id, State: states, runner: newRunner(ctx, sub, stores, collector)}
	for _, source := range sub.Sources {
		for _, topic := range topics {
			if topic == source.Topic {
				t.queues = append(t.queues, &queue{source: t.nodes[source.Index], partition: id.Partition})
			}
		}
	}
	return t
}

// InputStart says where a task begins to read one of its topics.
type InputStart struct {
	Offset, End int64
	// Committed is -1 when the group has no offset.
	Committed int64
	Metadata  string
}

// Start readies a task whose stores are restored. Now is in epoch milliseconds,
// here and in the other methods.
func (t *StreamTask) Start(starts map[string]InputStart, now int64) error {
	if err := t.State.AwaitCheckpoint(); err != nil {
		return err
	}
	t.wallTime, t.lastInput = now, now
	for _, q := range t.queues {
		start := starts[q.source.Topic]
		q.fetched, q.end, q.committed = start.Offset, start.End, start.Committed
		m, err := ParseMetadata(start.Metadata)
		if err != nil {
			return fmt.Errorf("%s[%d]: %w", q.source.Topic, q.partition, err)
		}
		t.resumeFrom(m)
	}
	t.noteCutovers()
	current, err := t.metadata()
	for _, q := range t.queues {
		t.changed = t.changed || starts[q.source.Topic].Metadata != current
	}
	for _, n := range t.nodes {
		if n.Kind == plan.Sink && n.Topic != "" {
			if _, err := t.collector.lookUp(n.Topic); err != nil {
				return err
			}
		}
		for _, index := range n.Stores {
			limits, err := t.collector.lookUp(t.State.Stores[index].Changelog.Topic)
			if err != nil {
				return err
			}
			n.scope.MaxEntryBytes = min(n.scope.MaxEntryBytes, limits.MaxBytes-storeEntryOverhead)
		}
	}
	t.collector.forgetMissing()
	return err
}

// AddRecords queues records of topic, which the task then owns. Next is the
// offset after all that was fetched, and end the partition's last stable offset.
func (t *StreamTask) AddRecords(topic string, records []*kgo.Record, next, end int64) {
	for _, q := range t.queues {
		if q.source.Topic == topic {
			q.add(records, next)
			q.end = end
		}
	}
}

// Input is how far a task has come in one of its topics.
type Input struct {
	Topic string
	// Position is the first offset that is not processed.
	Position, End int64
	Buffered      int
}

// Inputs yields each of the task's topics.
func (t *StreamTask) Inputs() iter.Seq[Input] {
	return func(yield func(Input) bool) {
		for _, q := range t.queues {
			if !yield(Input{Topic: q.source.Topic, Position: q.position(), End: q.end, Buffered: len(q.raw)}) {
				return
			}
		}
	}
}

// Now is the task's clocks, for reading its stores.
func (t *StreamTask) Now() state.Now { return state.Now{Stream: t.streamTime, Wall: t.wallTime} }

// Tick sets the wall clock, and does the upkeep that depends on it.
func (t *StreamTask) Tick(now int64) error {
	t.inputsTurn = t.inputsTurn || t.firingWall && now != t.wallTime
	t.wallTime = now
	for _, store := range t.stores {
		if err := store.Expire(t.Now(), max(maxBatchRecords, t.sweepDebt)); err != nil {
			return err
		}
	}
	t.sweepDebt = 0

	for _, q := range t.queues {
		if q.position() < q.end {
			t.lastInput = now
		}
	}
	for _, n := range t.nodes {
		if n.clocks == nil {
			continue
		}
		after := t.ctx.Plugins[n.Processor.ID].IdleAfter
		n.clocks.idle = after > 0 && now-t.lastInput >= after
	}
	return nil
}

// Process does one short piece of work, and reports whether there was any.
// After a *Failure, all before the failed record can still be committed.
func (t *StreamTask) Process() (bool, error) {
	if t.wallTime < t.pausedUntil || t.held {
		return false, nil
	}
	worked, err := t.nextWork()
	if errors.Is(err, errRetry) {
		t.pausedUntil = t.wallTime + plugin.RetryDelay.Milliseconds()
		return false, nil
	}
	return worked, err
}

func (t *StreamTask) nextWork() (bool, error) {
	if fired, err := t.fire(abi.ClockStream, abi.ClockWatermark); fired || err != nil {
		return fired, err
	}
	if t.inputsTurn {
		t.inputsTurn, t.firingWall = false, false
		if worked, err := t.takeInput(); worked || err != nil {
			return worked, err
		}
	}
	var err error
	t.firingWall, err = t.fire(abi.ClockWall)
	if t.firingWall || err != nil {
		return t.firingWall, err
	}
	if worked, err := t.takeInput(); worked || err != nil {
		return worked, err
	}
	return t.closeIdle()
}

// closeIdle takes one node at a time, upstream first, so that the last results
// of one are not late for the next.
func (t *StreamTask) closeIdle() (bool, error) {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && c.idle {
			c.idle = false
			if t.lastInput < t.wallTime && c.timers[abi.ClockWatermark].due != never {
				return true, c.closeAll()
			}
		}
	}
	return false, nil
}

func (t *StreamTask) takeInput() (bool, error) {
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
	q, count := t.earliest()
	buffered := len(q.raw)
	err := t.step(q, count)
	t.lastInput = t.wallTime
	t.sweepDebt += 4 * (buffered - len(q.raw))
	return true, err
}

// checkPlacement looks at the keys that have come since it last did.
func (t *StreamTask) checkPlacement(q *queue) error {
	if q.unchecked == 0 {
		return nil
	}
	err := t.ctx.Placements.Check(q.source.Node, q.raw[max(0, len(q.raw)-q.unchecked):], t.ctx.Layout.Topics[q.source.Topic])
	if err == nil {
		q.unchecked = 0
	}
	return err
}

// ready applies max.task.idle.ms: records wait for an empty input that may
// still bring earlier ones.
func (t *StreamTask) ready() bool {
	hasRecords := false
	for _, q := range t.queues {
		if len(q.raw) > 0 {
			hasRecords, q.emptySince = true, 0
		}
	}
	if !hasRecords || t.ctx.MaxTaskIdle < 0 {
		return hasRecords
	}
	ready := true
	for _, q := range t.queues {
		if len(q.raw) > 0 {
			continue
		}
		if q.fetched < q.end {
			ready, q.emptySince = false, 0
			continue
		}
		if q.emptySince == 0 {
			q.emptySince = t.wallTime
		}
		ready = ready && t.wallTime-q.emptySince >= t.ctx.MaxTaskIdle
	}
	return ready
}

// earliest returns the queue whose head has the lowest timestamp, and how many
// of its records come before the head of any other. Ties go to the first source.
func (t *StreamTask) earliest() (best *queue, count int) {
	// A record that failed has no time, and goes at once.
	headTime := func(q *queue) int64 {
		if q.head.failures[q.head.next] != nil {
			return -1
		}
		return q.head.records[q.head.next].Timestamp
	}
	latest := int64(math.MaxInt64)
	for _, q := range t.queues {
		switch {
		case q.head == nil:
		case best == nil:
			best = q
		case headTime(q) < headTime(best):
			best, latest = q, headTime(best)-1
		default:
			latest = min(latest, headTime(q))
		}
	}
	records := best.head.records[best.head.next:]
	if latest == math.MaxInt64 {
		return best, len(records)
	}
	for count = 1; count < len(records) && records[count].Timestamp <= latest; count++ {
	}
	return best, count
}

// EventsDue reports whether the input so far may have timers or punctuations left to fire.
func (t *StreamTask) EventsDue() bool {
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && c.timers[abi.ClockWatermark].dueAt(c.watermark) {
			return true
		}
	}
	stream, _ := t.nextDue()
	return stream <= t.streamTime && stream != never
}

// Redecode drops what is deserialized and not yet processed, for a new deserializer to do again.
func (t *StreamTask) Redecode() {
	for _, q := range t.queues {
		t.release(q)
	}
}
