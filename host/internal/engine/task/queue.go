package task

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// queue is the unprocessed records of one partition.
type queue struct {
	source    *node
	topic     string
	partition int32
	clock     *eventClock
	// rank is its index among the task's queues.
	rank int64

	raw []*kgo.Record
	// recordBytes is the average memory size of the records in raw. It is 0 if they come from a merger.
	recordBytes int
	// unchecked counts the last records of raw whose placement is not checked yet.
	unchecked int
	// head is the first records of raw, deserialized; or nil.
	head *decoded
	// fetched is the offset after the last that was fetched, and end the last
	// known end of the partition.
	fetched, end, committed int64

	// merger, unless nil, takes the fetched records and orders them. raw and stamps are then what remains of release,
	// the last batch that the merger gave out.
	merger  *progress.Merger
	release progress.Release
	stamps  []progress.Stamp
	// sendersMayHaveGone says that the merger may still wait for tasks whose topics were deleted.
	sendersMayHaveGone bool
	// inheritedEnd is the offset below which such tasks may have written before this task started.
	inheritedEnd int64
	// input tracks deadlines and proofs if there is no merger. With a merger, the senders supply those.
	input progress.Input
	// deadline is the highest Stamp.Deadline of the processed records that were in time order.
	deadline int64
	// stall is set while the next item waits for another input's open window.
	stall progress.Quiet
	// ahead is how far the timestamps of the head are ahead of their stamps.
	ahead int64
	// lastAhead is the offset of the last record whose event time was too far ahead, or -1. afterLastPlausible is the offset
	// after the last record whose time was not, or 0. See clockTime.
	lastAhead, afterLastPlausible int64
	// dumpEnd is the offset up to which a table's rows are taken for a dump.
	dumpEnd int64
	// emptySince is the wall time since when the task has waited for this partition, or 0. waitingSince is the wall
	// time since when this partition's records have waited for another, or 0.
	emptySince, waitingSince int64

	// Under a Hold, a held queue takes only records up to the time heldAfter, or none for -1.
	held      bool
	heldAfter int64

	decoding, processing pacer
	// times is scratch for a batch.
	times []int64
}

// decoded is deserialized records. Those that failed wait their turn too, so
// that handlers see them in order.
type decoded struct {
	records  []plugin.Record
	failures []*Failure
	// times says how far each record moves the clock, or is -1.
	times []int64
	// spellings is indexed like records, and ends with the last that has one.
	spellings []spelling
	next      int
	bytes     arena
}

// position returns the offset to commit: the first that is not processed. With a merger, later ones may be processed.
func (q *queue) position() int64 {
	if q.merger == nil {
		if len(q.raw) > 0 {
			return q.raw[0].Offset
		}
		return q.fetched
	}
	first := min(q.fetched, q.merger.FirstHeld(), q.release.ReportOffset)
	for _, record := range q.raw {
		first = min(first, record.Offset)
	}
	return first
}

func (q *queue) add(records []*kgo.Record, next int64) {
	q.fetched = next
	if q.merger != nil {
		q.merge(records)
		return
	}
	if q.source.Repartition {
		records = slices.DeleteFunc(records, isReports)
	}
	q.weigh(records)
	if len(q.raw) == 0 {
		q.raw = records
	} else {
		q.raw = append(q.raw[:len(q.raw):len(q.raw)], records...)
	}
	q.unchecked += len(records)
}

// weigh updates recordBytes for records, which are about to be appended to raw.
func (q *queue) weigh(records []*kgo.Record) {
	const recordOverhead = 160
	total := q.recordBytes * len(q.raw)
	for _, record := range records {
		total += recordOverhead + len(record.Key) + len(record.Value)
		for _, header := range record.Headers {
			total += len(header.Key) + len(header.Value)
		}
	}
	q.recordBytes = total / max(1, len(q.raw)+len(records))
}

// QueuedBytes estimates the memory of the task's queued records. It leaves out those in mergers, which a Spill bounds.
func (t *StreamTask) QueuedBytes() (total int) {
	for _, q := range t.queues {
		total += q.recordBytes * len(q.raw)
	}
	return total
}

// merge passes records to the merger. An unreadable record is added as unstamped, and fails later when it is decoded.
func (q *queue) merge(records []*kgo.Record) {
	for _, record := range records {
		if stamp, stamped := stampOf(record); stamped {
			q.merger.Add(stamp, record)
			continue
		}
		reports, areReports := parseReports(record)
		if !areReports {
			q.merger.AddUnstamped(record)
		}
		for i := 0; areReports && i < len(reports); i++ {
			q.merger.AddReport(reports[i], record.Offset)
		}
	}
}

// backlog counts the records that are ready to be processed.
func (q *queue) backlog() int {
	if q.merger == nil {
		return len(q.raw)
	}
	return len(q.raw) + q.merger.Backlog()
}

// hasNext reports whether q has a next item: either a record, or a later time that the senders' reports have reached.
func (q *queue) hasNext() bool {
	return len(q.raw) > 0 || q.merger != nil && q.release.Reached.Time > q.clock.time
}

// refill takes the next release of a merger, once the last is used up.
func (q *queue) refill() error {
	if q.merger == nil || q.hasNext() {
		return nil
	}
	err := q.merger.Release(&q.release)
	q.raw, q.stamps = q.release.Records, q.release.Stamps
	if !q.hasNext() {
		q.reportsApplied()
	}
	return err
}

func (q *queue) reportsApplied() {
	q.release.Reached.Time, q.release.ReportOffset = -1, progress.Never
}

// place returns where q's next item with this index stands in the time order. A record must be decoded already.
func (q *queue) place(index int) progress.Place {
	time := q.release.Reached.Time
	if len(q.raw) > 0 {
		time = q.head.times[q.head.next+index]
	}
	if q.source.Timed {
		time = max(time, q.clock.time) + q.clock.ahead
	}
	return progress.Place{Time: time, Rank: q.rank}
}

// batch returns a batch of inputs, which must be the next records of the head.
func (q *queue) batch(inputs []plugin.Record, times []int64) batch {
	spellings := q.head.spellings[min(q.head.next, len(q.head.spellings)):]
	return batch{start: q.source, queue: q, topic: q.topic, partition: q.partition, inputs: inputs, times: times, spellings: spellings}
}

func (d *decoded) setSpelling(index int32, s spelling) {
	if s.json != nil {
		d.spellings = append(append(d.spellings, make([]spelling, int(index)-len(d.spellings))...), s)
	}
}

func (r *runner) pop(q *queue, count int) {
	q.source.stats.In.Add(int64(count))
	if q.source.Timed {
		q.clock.lastInput = r.wallTime
	}
	if q.source.Timed && q.merger == nil {
		// Records that are out of order, or have no time, are no reason for other partitions to wait.
		last := count - 1
		for last >= 0 && q.head.times[q.head.next+last] < max(0, q.clock.time) {
			last--
		}
		if last >= 0 {
			q.deadline = max(q.deadline, r.deadlineOf(q, last))
		}
	}
	if q.merger != nil {
		for i, stamp := range q.stamps[:count] {
			q.merger.Processed(stamp, q.raw[i].Offset)
		}
		q.stamps, r.changed = q.stamps[count:], true
	}
	q.raw = q.raw[count:]
	if len(q.raw) == 0 {
		q.raw = nil
	}
	q.head.next += count
	if q.head.next == len(q.head.records) {
		r.release(q)
	}
}

// release returns q's head to the pool. Its unprocessed records stay in raw, and will be decoded again.
func (r *runner) release(q *queue) {
	if d := q.head; d != nil {
		clear(d.records)
		clear(d.failures)
		d.records, d.failures, d.times, d.spellings, d.next = d.records[:0], d.failures[:0], d.times[:0], nil, 0
		d.bytes.reset()
		q.head, r.ctx.spare = nil, append(r.ctx.spare, d)
	}
}

func wireRecord(raw *kgo.Record, bytes *arena) plugin.Record {
	record := plugin.Record{Key: raw.Key, Timestamp: raw.Timestamp.UnixMilli(), Offset: raw.Offset, StreamTime: -1}
	record.SetBytes(raw.Value)
	if len(raw.Headers) > 0 {
		start := len(*bytes)
		for _, header := range raw.Headers {
			*bytes = arena(topiclog.Headers(*bytes).Append(header.Key, header.Value))
		}
		record.Headers = bytes.since(start)
	}
	return record
}

// original returns one of q's next records as it was read, for handlers and watchers. The format of repartition records
// is internal, so their values become JSON.
func (q *queue) original(index int) plugin.Record {
	record := wireRecord(q.raw[index], new(arena))
	if !q.source.Repartition {
		return record
	}
	if _, err := unwrapRepartitioned(&record); err != nil {
		return record
	}
	return asJSON(record)
}

// asJSON replaces a record's document with its JSON text, as bytes.
func asJSON(record plugin.Record) plugin.Record {
	if record.Kind == abi.KindDocument {
		if text, err := document.AppendJSON(nil, record.Value); err == nil {
			record.Value = text
		}
		record.Kind = abi.KindBytes
	}
	return record
}
