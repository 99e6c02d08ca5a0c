package task

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// queue is the unprocessed records of one partition.
type queue struct {
	source    *node
	partition int32

	raw []*kgo.Record
	// unchecked counts the last records of raw whose placement is not checked yet.
	unchecked int
	// head is the first records of raw, deserialized; or nil.
	head *decoded
	// fetched is the offset after the last that was fetched, and end the last
	// known end of the partition.
	fetched, end, committed int64
	// emptySince is when the task began to wait for this partition, or 0.
	emptySince int64

	decoding, processing pacer
}

// decoded is deserialized records. Those that failed wait their turn too, so
// that handlers see them in order.
type decoded struct {
	records  []plugin.Record
	failures []*Failure
	// spellings is indexed like records, and ends with the last that has one.
	spellings []spelling
	next      int
	bytes     arena
}

// position is the offset to commit: the first that is not processed.
func (q *queue) position() int64 {
	if len(q.raw) > 0 {
		return q.raw[0].Offset
	}
	return q.fetched
}

func (q *queue) add(records []*kgo.Record, next int64) {
	if len(q.raw) == 0 {
		q.raw = records
	} else {
		q.raw = append(q.raw[:len(q.raw):len(q.raw)], records...)
	}
	q.fetched, q.unchecked = next, q.unchecked+len(records)
}

// batch makes one of inputs, which are the next records of the head.
func (q *queue) batch(inputs []plugin.Record) batch {
	spellings := q.head.spellings[min(q.head.next, len(q.head.spellings)):]
	return batch{start: q.source, topic: q.source.Topic, partition: q.partition, inputs: inputs, spellings: spellings}
}

func (d *decoded) setSpelling(index int32, s spelling) {
	if s.json != nil {
		d.spellings = append(append(d.spellings, make([]spelling, int(index)-len(d.spellings))...), s)
	}
}

func (r *runner) pop(q *queue, count int) {
	q.source.stats.In.Add(int64(count))
	q.raw = q.raw[count:]
	if len(q.raw) == 0 {
		q.raw = nil
	}
	q.head.next += count
	if q.head.next == len(q.head.records) {
		r.release(q)
	}
}

// release drops what is deserialized, to be done again if it is still needed.
func (r *runner) release(q *queue) {
	if d := q.head; d != nil {
		clear(d.records)
		clear(d.failures)
		d.records, d.failures, d.spellings, d.next = d.records[:0], d.failures[:0], nil, 0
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

// original is the head of q as handlers and dead letters get it. Nobody can
// read a repartition's format, so there the value becomes JSON.
func (q *queue) original() plugin.Record {
	record := wireRecord(q.raw[0], new(arena))
	if !q.source.Repartition {
		return record
	}
	if _, err := unwrapRepartitioned(&record); err == nil && record.Kind == abi.KindDocument {
		if text, err := document.AppendJSON(nil, record.Value); err == nil {
			record.Value = text
		}
		record.Kind = abi.KindBytes
	}
	return record
}
