package task

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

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
	// reader is the processor in which all the queues meet, if a batch may mix their records, or else nil. interleaving
	// paces such batches. See interleave.go.
	reader       *plan.Node
	interleaving pacer

	// topLevel is the highest plan.Timing.Level of the queues.
	topLevel int
	// senders are the sinks of timed repartitions.
	senders []*node
	// readsPattern says that a timed source of the subtopology has a topic pattern.
	readsPattern bool
	// outOfWork says that the last search for work found none, and nothing has arrived since.
	outOfWork bool
	// blocker is the input that the next record waits for, or nil.
	blocker *queue
	// committedStalls is the result of stalls at the last commit.
	committedStalls map[string]int64

	pausedUntil int64
	// Wall-clock events go before input. firingWall says that some are being fired. If the wall clock moves meanwhile,
	// inputsTurn gives the inputs a turn, so that a slow punctuation cannot starve them.
	firingWall, inputsTurn bool
	// sweepDebt is how many entries Tick should look at for expiry.
	sweepDebt int
	// noteSweeps holds the stores that may still have notes of removed outlets.
	noteSweeps []noteSweep

	// sequences and cutovers are Metadata.Plugins and Metadata.Cutovers.
	sequences map[string]int64
	cutovers  []Cutover

	rolloutState
	migrations migrations
}

// NewStreamTask makes a task that reads its partition of each of topics.
func NewStreamTask(ctx *Context, id plan.TaskID, topics []string, states *StateManager, collector *RecordCollector) *StreamTask {
	sub := ctx.Plan.Subtopologies[id.Subtopology]
	stores := make([]*state.Store, len(states.Stores))
	for i, store := range states.Stores {
		stores[i] = store.Store
	}
	t := &StreamTask{ID: id, State: states, runner: newRunner(ctx, sub, stores, collector)}
	t.taskPartition, t.readsPattern = id.Partition, hasTimedPattern(sub)
	for _, source := range slices.SortedStableFunc(slices.Values(sub.Sources), func(a, b *plan.Node) int { return cmp.Or(a.Level-b.Level, a.Rank-b.Rank) }) {
		for _, topic := range topics {
			if !source.Reads(topic) {
				continue
			}
			n := t.nodes[source.Index]
			q := &queue{source: n, topic: topic, partition: id.Partition, clock: n.clock, rank: int64(len(t.queues)), lastAhead: -1}
			q.reportsApplied()
			t.queues, n.clock.queues, t.topLevel = append(t.queues, q), append(n.clock.queues, q), source.Level
			n.clock.repartitioned = n.clock.repartitioned || source.Repartition && source.Timed
		}
	}
	t.reader = t.commonReader()
	for _, n := range t.nodes {
		if n.Kind == plan.Sink && n.Timed {
			t.senders = append(t.senders, n)
		}
	}
	return t
}

// Close frees what the task holds beside its stores.
func (t *StreamTask) Close() {
	t.AbandonSamples()
	for _, q := range t.queues {
		if q.merger != nil {
			q.merger.Close()
		}
	}
}

// InputStart says where a task begins to read one of its topics.
type InputStart struct {
	Offset, End int64
	// Written is End with open transactions included, or 0.
	Written int64
	// Committed is -1 when the group has no offset.
	Committed int64
	Metadata  string
}

// Start readies a task whose stores are restored. Now is in epoch milliseconds,
// here and in the other methods.
func (t *StreamTask) Start(starts map[string]InputStart, now int64) error {
	t.wallTime = now
	for _, q := range t.queues {
		start := starts[q.topic]
		q.fetched, q.end, q.committed, q.clock.lastInput = start.Offset, start.End, start.Committed, now
		q.input.NoteEnd(start.End, now, t.ctx.Drains || t.ctx.InputIsBounded)
		if sendersMayGo(q.source.Node) {
			q.inheritedEnd = max(start.End, start.Written)
		}
		m, err := ParseMetadata(start.Metadata)
		if err == nil {
			t.resumeFrom(q, t.followRenames(m))
			t.resumeRollout(q, m)
			t.resumeOutlets(m)
			err = t.resumeQueue(q, m)
		}
		if err != nil {
			return fmt.Errorf("%s[%d]: %w", q.topic, q.partition, err)
		}
	}
	if err := t.migrations.start(t); err != nil {
		return err
	}
	if err := t.findWaiting(); err != nil {
		return err
	}
	if err := t.findBundles(); err != nil {
		return err
	}
	t.startNoteSweeps()
	for _, n := range t.nodes {
		n.lastRecord = now
	}
	for _, n := range t.senders {
		// The last record that it sent before this start may have had the clock's deadline.
		n.sentDeadline = n.clock.deadline
	}
	t.expectSenders()
	t.Matched()
	t.anchorNodes()
	t.applyHold()
	t.noteOutline()
	t.noteDeployment()
	t.noteCutovers()
	current, err := t.metadata()
	for _, q := range t.queues {
		t.changed = t.changed || starts[q.topic].Metadata != current[q.topic]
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
func (t *StreamTask) AddRecords(topic string, records []*kgo.Record, next, end, now int64) {
	q := t.queues[slices.IndexFunc(t.queues, func(q *queue) bool { return q.topic == topic })]
	if t.ctx.Finishes && !q.source.Repartition {
		// What came after the start is for the next run.
		first, _ := slices.BinarySearchFunc(records, q.end, func(r *kgo.Record, end int64) int { return cmp.Compare(r.Offset, end) })
		records, next, end = records[:first], min(next, max(q.fetched, q.end)), q.end
	}
	if q.source.Repartition {
		records = slices.DeleteFunc(records, t.takeNotice)
	}
	q.end, t.outOfWork = end, false
	if q.source.Timed && q.merger == nil {
		t.completeAt(q)
		q.input.NoteEnd(end, now, t.ctx.InputIsBounded)
	}
	q.add(records, next)
	t.dismissSenders(q)
	t.awaitUnknownSenders(q)
}

// Backlogs yields, for each of the task's topics, how many records are ready to be processed.
func (t *StreamTask) Backlogs() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, q := range t.queues {
			if !yield(q.topic, q.backlog()) {
				return
			}
		}
	}
}

// Input is how far a task has come in one of its topics.
type Input struct {
	Topic string
	// Position is the first offset that is not processed.
	Position, End int64
}

// Inputs yields each of the task's topics.
func (t *StreamTask) Inputs() iter.Seq[Input] {
	return func(yield func(Input) bool) {
		for _, q := range t.queues {
			if !yield(Input{Topic: q.topic, Position: q.position(), End: q.end}) {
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
	if t.stopped {
		return nil
	}
	for _, store := range t.stores {
		if err := store.Expire(t.Now(), max(maxBatchRecords, t.sweepDebt)); err != nil {
			return err
		}
	}
	if err := t.sweepNotes(maxBatchRecords); err != nil {
		return err
	}
	err := t.sweepHistories(max(maxBatchRecords, t.sweepDebt))
	t.sweepDebt = 0
	return err
}

// Paused reports whether the task waits for something that a record needs.
func (t *StreamTask) Paused() bool { return t.wallTime < t.pausedUntil }

// Process does one short piece of work, and reports whether there was any. If it returns a *Failure, the work before
// the failed record can still be committed.
func (t *StreamTask) Process() (bool, error) {
	if t.Paused() || t.held || t.stopped || t.Awaited() > 0 {
		return false, nil
	}
	worked, err := t.migrations.takeTurns(t, t.nextWork)
	t.forgetAnswers()
	t.outOfWork = !worked && err == nil
	if t.observedChanged {
		t.anchorNodes()
	}
	if errors.Is(err, errRetry) {
		t.pausedUntil = t.wallTime + plugin.RetryDelay.Milliseconds()
		return false, nil
	}
	return worked, err
}

func (t *StreamTask) nextWork() (bool, error) {
	if worked, err := t.unbundle(); worked || err != nil {
		return worked, err
	}
	if resumed, err := t.takeWaiting(); resumed || err != nil {
		return resumed, err
	}
	if fired, err := t.fire(abi.ClockStream, abi.ClockWatermark); fired || err != nil {
		return fired, err
	}
	if t.takeUpSlack() {
		return true, nil
	}
	if t.holding {
		return t.takeInput()
	}
	if replayed, err := t.takeReplay(); replayed || err != nil {
		return replayed, err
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
	if fired, err := t.fireDueMembers(); fired || err != nil {
		return fired, err
	}
	return t.closeWindows()
}

// EventsDue reports whether the input so far may have instalments, timers or punctuations left.
func (t *StreamTask) EventsDue() bool {
	for _, n := range t.nodes {
		if n.waiting.any() {
			return true
		}
		if c := n.clocks; c != nil && (c.grace.Slack > 0 || c.timers[abi.ClockWatermark].dueAt(c.reading(abi.ClockWatermark))) {
			return true
		}
		if c := n.clocks; c != nil && c.releasedUntil > 0 && c.timers[abi.ClockWall].dueAt(c.releasedUntil) {
			return true
		}
	}
	stream, _ := t.nextDue()
	return stream <= t.streamTime && stream != never && !t.outOfWork
}

// RaisesVersions reports whether Start has raised the version of a store. If so, commit before calling Process. With
// at-least-once processing, a crash could otherwise leave entries of a version that no commit records.
func (t *StreamTask) RaisesVersions() bool { return t.migrations.raised }

// Migrating reports whether a store still has entries of an older version.
func (t *StreamTask) Migrating() bool { return len(t.migrations.running) > 0 }

// Redecode drops the records that are decoded but not yet processed, so that a new deserializer decodes them again.
func (t *StreamTask) Redecode() {
	for _, q := range t.queues {
		t.release(q)
	}
}
