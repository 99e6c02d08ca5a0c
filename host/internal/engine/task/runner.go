package task

import (
	"errors"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/shadow"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// errRetry means that a record needs something that is not available yet, or that the batch must be shorter.
var errRetry = errors.New("try again later")

// runner runs one subtopology in attempts. An attempt takes a batch of inputs
// through every node, and then all its effects are kept or all are undone.
type runner struct {
	ctx    *Context
	nodes  []*node
	stores []*state.Store
	// collector is nil in a global, which also has no stream time.
	collector    *RecordCollector
	readsGlobals bool
	// partitioned says that the subtopology has other tasks, so that it matters where a record lies.
	partitioned bool

	taskPartition int32

	// clocks is indexed like the subtopology's sources, some of which share one.
	clocks []*eventClock
	// histories is indexed like stores, and nil for most.
	histories []*history
	// recordTime is streamTime as of the last record. They differ once reports have moved time on.
	streamTime, recordTime, wallTime int64
	// observedChanged says that some node's Observed has changed, so anchorNodes must run again.
	observedChanged bool
	// changed says that there is more to commit than offsets and stores.
	changed bool
	// busy is the time spent in plugins.
	busy time.Duration

	// held says that the task waits for a rollback. onTrial says that a previous version is being tried, so every
	// attempt is undone. See judge.
	held, onTrial bool
	// tries counts attempts and decodings.
	tries int64
	// history is set while historyTap samples the processors.
	history    *shadow.History
	historyTap *shadow.Tap

	// skips is the records of the current input that handlers have said to skip.
	skips   []skip
	answers answers

	// following is the table whose updates are on their way through the nodes below it, or nil.
	following *node

	replays replays
	// replaying is the dead letter that is being replayed, or nil.
	replaying *letter.Letter

	// The attempt in progress.
	batch
	// last is the index of the last input that the batch may include, as when a timer must fire right after it. If the
	// batch is longer, the attempt is undone and repeated with fewer inputs.
	last int32
	// deadline is the highest progress.Stamp.Deadline of the batch's inputs.
	deadline    int64
	lateLetters []lateLetter
	merging     meetingState
	// frame is the frame of the plugin call in progress. It lives here so that a call allocates nothing.
	frame plugin.Frame
}

// batch is inputs for one attempt, numbered by their Input.
type batch struct {
	// start is a source, or the processor whose events these are.
	start *node
	// queue holds the inputs, unless they are events.
	queue *queue
	// origins is nil unless the inputs are from several queues. In that case start and queue belong to any one of the
	// queues, and topic is empty.
	origins *origins
	// times is the reading of the clock for each input, or nil if that is the same for all.
	times     []int64
	topic     string
	partition int32
	inputs    []plugin.Record
	// spellings is indexed like inputs, but may be shorter or longer.
	spellings []spelling
	// consume, if set, removes the timers or the waiting record behind the first count inputs, as part of the attempt.
	consume func(count int) error
	// waited says that the only input is a record that has waited in its node's store. position is where the guest is
	// to resume that record, or nil.
	waited   bool
	position []byte
}

func newRunner(ctx *Context, sub *plan.Subtopology, stores []*state.Store, collector *RecordCollector) *runner {
	r := &runner{ctx: ctx, stores: stores, collector: collector, streamTime: -1, recordTime: -1}
	r.partitioned = collector != nil && ctx.Layout.Tasks[sub.ID] > 1
	for range sub.Sources {
		r.clocks = append(r.clocks, &eventClock{time: -1})
	}
	for _, spec := range sub.Nodes {
		n := r.newNode(spec)
		n.clock, n.readsInput = r.clocks[spec.Clock], readsInput(ctx.Plan, spec)
		r.nodes, r.readsGlobals = append(r.nodes, n), r.readsGlobals || len(spec.Globals) > 0
	}
	for _, n := range r.nodes {
		for _, edge := range n.Children {
			child := r.nodes[edge.To.Index]
			child.belowProcessor = child.belowProcessor || n.Kind == plan.Processor
		}
	}
	r.openHistories(sub)
	r.bindStores(func(index int) plugin.Store { return stores[index] })
	return r
}

func (r *runner) call(slot *plan.Slot, frame plugin.Frame, scope *plugin.Scope) (plugin.Reply, error) {
	instance := r.ctx.Plugins[slot.ID]
	r.frame = frame
	r.frame.WallTime = r.wallTime
	var sample *shadow.Sample
	if tap := r.ctx.Stats.tap.Load(); tap != nil || r.history != nil {
		sample = r.sample(tap, slot, &r.frame)
	}
	before := instance.Busy()
	reply, err := instance.Call(&r.frame, scope)
	took := instance.Busy() - before
	r.charge(slot.Node, took)
	if !r.ctx.FixedBatchSizes {
		r.busy += took
	}
	if sample != nil {
		sample.Finish(reply, err, took)
	}
	if err != nil {
		instance.Version.Probation.Suspect(r)
	}
	return reply, err
}

// charge adds took to the cost of a node. The node may be in another subtopology, as in checkKeysRewritten.
func (r *runner) charge(spec *plan.Node, took time.Duration) {
	if spec.Index < len(r.nodes) && r.nodes[spec.Index].Node == spec {
		r.nodes[spec.Index].busy += took
	} else {
		r.ctx.Stats.Of(spec).Nanoseconds.Add(int64(took))
	}
}

// run makes one attempt, and returns how many inputs are done. That is 0 if the caller must try again with the smaller
// batch that p now allows. If run returns a Failure, it is final, and belongs to the first input.
func (r *runner) run(b batch, p *pacer) (int, error) {
	p.prepare(r.ctx.Plugins)
	count, before := len(b.inputs), r.busy
	err := r.attempt(b)
	switch f, failed := errors.AsType[*Failure](err); {
	case failed && p.failed(f, count):
		return 0, f
	case failed:
		return 0, nil
	case errors.Is(err, errRetry) && r.last >= 0:
		p.shorten(int(r.last) + 1)
		return 0, nil
	case err != nil:
		return 0, err
	case int(r.last) < count-1:
		p.shorten(int(r.last) + 1)
		return 0, nil
	}
	p.succeeded(count, r.busy-before)
	return count, nil
}

// attempt runs b, and starts over after errRefused, errOrderUnknown or unknownTopic. It asks the broker about an
// unknown topic between two tries. Asking with the globals' lock held would block the global thread, and so every other
// thread that reads globals.
func (r *runner) attempt(b batch) error {
	for {
		err := r.attemptOnce(b)
		if errors.Is(err, errRefused) {
			continue
		}
		if errors.Is(err, errOrderUnknown) {
			b.start.paths.stepwiseLeft = stepwiseBatches
			continue
		}
		unknown, is := errors.AsType[unknownTopic](err)
		if !is {
			r.collector.forgetMissing()
			return err
		}
		if _, err := r.collector.lookUp(string(unknown)); err != nil {
			return err
		}
	}
}

func (r *runner) attemptOnce(b batch) error {
	r.tries++
	r.batch, r.last = b, int32(len(b.inputs)-1)
	r.deadline = r.latestDeadline()
	globals := r.ctx.Globals
	if r.collector == nil {
		globals.mu.Lock()
		defer globals.mu.Unlock()
		return r.endAttempt(r.enter())
	}

	var err error
	if r.readsGlobals {
		globals.mu.RLock()
		if err = r.bindGlobals(); err == nil {
			err = r.enter()
		}
		// Sending can block on the broker, and must not hold up the global thread.
		globals.mu.RUnlock()
	} else {
		err = r.enter()
	}
	return r.endAttempt(err)
}

func (r *runner) bindGlobals() error {
	for _, n := range r.nodes {
		for i, index := range n.Globals {
			store := r.ctx.Globals.stores[index]
			if store == nil {
				return r.retryAt(&r.inputs[0])
			}
			n.scope.Globals[i] = store
		}
	}
	return nil
}

// stopAfter ends the batch with the input that caused record.
func (r *runner) stopAfter(record *plugin.Record) { r.last = min(r.last, record.Input) }

// retryAt ends the batch before the input that caused record.
func (r *runner) retryAt(record *plugin.Record) error {
	r.last = min(r.last, record.Input-1)
	return errRetry
}

func (r *runner) endAttempt(err error) error {
	if f, failed := errors.AsType[*Failure](err); failed {
		f.ordinal = r.nodes[f.Node.Index].in
	}
	keep := err == nil && !r.onTrial && int(r.last) == len(r.inputs)-1
	if keep && r.collector != nil && len(r.collector.watched) > 0 {
		err = r.tryDoubted()
		keep = err == nil
	}
	if keep && r.lateLetters != nil {
		err = r.sendLateLetters()
		keep = err == nil
	}
	if keep {
		r.answers = answers{}
	}
	r.lateLetters = nil
	for _, store := range r.stores {
		if keep {
			store.Keep()
		} else {
			store.Undo()
		}
	}
	for _, n := range r.nodes {
		r.endAttemptAt(n, keep)
	}
	if r.collector != nil {
		r.collector.endAttempt(keep)
	}
	r.batch = batch{}
	return err
}

// step processes up to count records from the head of q, or hands the first record to its handler. It may also do
// neither, and only learn that the next batch must be shorter.
func (r *runner) step(q *queue, count int) error {
	d := q.head
	f := d.failures[d.next]
	var b batch
	if f == nil {
		b = r.takeInputs(q, count)
		done, err := r.run(b, &q.processing)
		if done > 0 {
			r.processed(b, done)
		}
		var failed bool
		f, failed = errors.AsType[*Failure](err)
		if !failed {
			return err
		}
	} else {
		b = q.batch(nil, nil)
		q.processing.passed(1)
	}

	kept, err := r.resolve(f, b, q.original(0), func() error { return r.retryHead(q) })
	switch {
	case err != nil:
		return err
	case kept:
		r.processed(b, 1)
	default:
		r.pop(q, 1)
	}
	return nil
}

// processed moves past the first inputs of b, whose effects were kept.
func (r *runner) processed(b batch, count int) {
	q := b.queue
	r.streamTime = b.inputs[count-1].StreamTime
	r.recordTime = r.streamTime
	r.moveClock(q.clock, b.times[count-1], r.deadlineOf(q, count-1))
	if r.ctx.OnProcessed != nil {
		r.ctx.OnProcessed(q.source.Node, count, r.wallTime-b.inputs[0].Timestamp)
	}
	r.pop(q, count)
}

// takeInputs makes a batch of up to count of q's next records. It stops where a timer or punctuation is likely due.
func (r *runner) takeInputs(q *queue, count int) batch {
	d := q.head
	inputs := d.records[d.next:]
	inputs = inputs[:min(len(inputs), count, q.processing.limit())]
	numbering, times := r.startNumbering(q.clock), q.times[:0]
	for i, more := 0, true; more && i < len(inputs) && d.failures[d.next+i] == nil; i++ {
		more = numbering.next(&inputs[i], d.times[d.next+i])
		times = append(times, numbering.time)
	}
	q.times = times
	return q.batch(inputs[:len(times)], times)
}

// numbering gives the inputs of a batch their numbers and times.
type numbering struct {
	count                   int32
	streamTime, time        int64
	streamDue, watermarkDue int64
}

func (r *runner) startNumbering(clock *eventClock) numbering {
	n := numbering{streamTime: r.streamTime, time: clock.time}
	n.streamDue, n.watermarkDue = r.nextDue()
	return n
}

// next numbers a record that moves the clock to time. It reports whether the batch may go on after that record.
func (n *numbering) next(record *plugin.Record, time int64) bool {
	n.time = max(n.time, time)
	n.streamTime = max(n.streamTime, n.time)
	record.Input, record.StreamTime, record.Progress = n.count, n.streamTime, n.time
	n.count++
	return n.streamTime < n.streamDue && min(record.Timestamp, n.time) < n.watermarkDue
}
