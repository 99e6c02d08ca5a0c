package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// The inputs of a join often alternate with every record, which would make each batch one record long. So if all of a
// task's inputs meet in one processor, a batch takes records from all the queues, in the order that they would have had
// one by one. A failure only shortens such a batch, until the record is tried in a batch from its own queue.

// origins says where each input of an interleaved batch has come from.
type origins struct {
	// queues and topics are indexed like the inputs.
	queues []*queue
	topics []string
	reader *plan.Node

	// The rest is the batch's memory, which the next batch reuses. held is the records that have reached the reader.
	held      heldRecords
	ofQueue   []plugin.Record
	inputs    []plugin.Record
	times     []int64
	spellings []spelling
	// taken counts the inputs from each queue, by its rank.
	taken []int
}

// commonReader returns the processor in which the records of all queues meet, in time order, or nil.
func (t *StreamTask) commonReader() (reader *plan.Node) {
	if len(t.queues) < 2 || t.readsPattern {
		return nil
	}
	first := t.queues[0].source
	for i, q := range t.queues {
		source, found := q.source, readerOf(q.source.Node)
		isShared := slices.ContainsFunc(t.queues[:i], func(other *queue) bool { return other.source == source })
		if !source.Timed || source.clock != first.clock || source.Level != first.Level || isShared || found == nil || i > 0 && found != reader {
			return nil
		}
		reader = found
	}
	return reader
}

// readerOf returns the first processor with several parents below n, if only a chain of stateless nodes leads to it.
func readerOf(n *plan.Node) *plan.Node {
	for len(n.Children) == 1 && len(n.Outlets) == 0 && len(n.Stores) == 0 {
		edge := n.Children[0]
		if edge.To.Kind != plan.Processor || edge.Follow != plan.FollowNothing {
			return nil
		}
		if n = edge.To; len(n.Parents) > 1 {
			return n
		}
	}
	return nil
}

// mayInterleave reports whether a batch may mix the queues. Every queue must have a decoded record, so that times and
// ranks alone decide the order, and no input has to be waited for.
func (t *StreamTask) mayInterleave() bool {
	if t.reader == nil || t.interleaving.limit() == 1 || t.ctx.Stats.tap.Load() != nil || t.history != nil {
		return false
	}
	return !slices.ContainsFunc(t.queues, func(q *queue) bool {
		return q.head == nil || q.held || q.clock.ahead != 0 || q.processing.suspect > 0 || q.source.isWatched()
	})
}

// stepInterleaved is like step. But if it is another queue's turn after count records of q, it tries to run one batch
// with records from all the queues.
func (t *StreamTask) stepInterleaved(q *queue, count int) error {
	if count < len(q.head.records)-q.head.next && t.mayInterleave() {
		if b := t.interleave(); len(b.inputs) > 1 {
			return t.runInterleaved(b)
		}
	}
	before := len(q.raw)
	err := t.step(q, count)
	if done := before - len(q.raw); done > 0 {
		t.sweepDebt += sweepsPerRecord * done
		t.interleaving.passed(done)
		// At a size of 1 no interleaved batch would run, and only such a batch can raise the size again.
		t.interleaving.size = max(2, t.interleaving.size)
	}
	return err
}

// interleave takes records until a queue's head is used up, or a timer or punctuation is likely due.
func (t *StreamTask) interleave() batch {
	o, clock := &t.ctx.origins, t.queues[0].clock
	o.queues, o.topics, o.inputs, o.times, o.spellings = o.queues[:0], o.topics[:0], o.inputs[:0], o.times[:0], o.spellings[:0]
	o.reader, o.taken = t.reader, append(o.taken[:0], make([]int, len(t.queues))...)
	due, numbering := t.nextDueOn(clock), t.startNumbering(clock)
	for more := true; more && len(o.inputs) < t.interleaving.limit(); {
		q, time := t.nextInTurn(o.taken, numbering.time)
		d := q.head
		index := d.next + o.taken[q.rank]
		if d.failures[index] != nil || time >= due {
			break
		}
		if index < len(d.spellings) {
			o.spellings = append(append(o.spellings, make([]spelling, len(o.inputs)-len(o.spellings))...), d.spellings[index])
		}
		o.queues, o.topics, o.inputs, o.times = append(o.queues, q), append(o.topics, q.topic), append(o.inputs, d.records[index]), append(o.times, time)
		o.taken[q.rank]++
		more = numbering.next(&o.inputs[len(o.inputs)-1], time) && index+1 < len(d.records)
	}
	first := t.queues[0]
	return batch{start: first.source, queue: first, partition: first.partition, origins: o, inputs: o.inputs, times: o.times, spellings: o.spellings}
}

// nextInTurn returns the queue whose record is next after those counted in taken, and the clock's time at that record.
func (t *StreamTask) nextInTurn(taken []int, clockTime int64) (next *queue, time int64) {
	for rank, q := range t.queues {
		if at := max(clockTime, q.head.times[q.head.next+taken[rank]]); next == nil || at < time {
			next, time = q, at
		}
	}
	return next, time
}

func (t *StreamTask) runInterleaved(b batch) error {
	done, err := t.run(b, &t.interleaving)
	if done == 0 {
		return err
	}
	t.sweepDebt += sweepsPerRecord * done
	for first, queues := 0, b.origins.queues; first < done; {
		count := 1
		for first+count < done && queues[first+count] == queues[first] {
			count++
		}
		queues[first].stall = progress.Quiet{}
		t.processed(batch{queue: queues[first], inputs: b.inputs[first:], times: b.times[first:]}, count)
		first += count
	}
	return nil
}

// enterInterleaved runs each queue's inputs as far as the reader, and then gives them all to the reader in batch order.
func (r *runner) enterInterleaved() error {
	o := r.origins
	o.held.reset()
	for _, q := range r.queue.clock.queues {
		o.ofQueue = o.ofQueue[:0]
		for i := range r.inputs {
			if o.queues[i] == q {
				o.ofQueue = append(o.ofQueue, r.inputs[i])
			}
		}
		q.source.out += len(o.ofQueue)
		if err := r.emit(q.source, o.ofQueue, false); err != nil {
			return err
		}
	}
	arrived := o.held.byInput(len(r.inputs))
	for records := range slices.Chunk(arrived, max(1, r.stride(arrived))) {
		if err := r.arrive(r.nodes[o.reader.Index], records); err != nil {
			return err
		}
	}
	return nil
}

// holdForReader keeps records until every queue's inputs have reached the reader. A table's row cannot be held, so a
// row cuts the batch to one input, and the next step takes records from one queue only.
func (r *runner) holdForReader(records []plugin.Record) error {
	if r.origins.held.add(records) != nil {
		r.last = 0
		return errRetry
	}
	return nil
}

// origin returns the queue of one of the inputs, and its place there.
func (b *batch) origin(index int) (q *queue, place int) {
	if b.origins == nil {
		return b.queue, index
	}
	q = b.origins.queues[index]
	for _, earlier := range b.origins.queues[:index] {
		if earlier == q {
			place++
		}
	}
	return q, place
}

// topicOf returns the topic of the input that caused record.
func (b *batch) topicOf(record *plugin.Record) string {
	if b.origins == nil {
		return b.topic
	}
	return b.origins.topics[record.Input]
}

// latestDeadline returns the highest progress.Stamp.Deadline of the batch's inputs.
func (r *runner) latestDeadline() (deadline int64) {
	switch {
	case r.queue == nil:
		return 0
	case r.origins == nil:
		return r.deadlineOf(r.queue, len(r.inputs)-1)
	}
	for _, q := range r.queue.clock.queues {
		if taken := r.origins.taken[q.rank]; taken > 0 {
			deadline = max(deadline, r.deadlineOf(q, taken-1))
		}
	}
	return deadline
}
