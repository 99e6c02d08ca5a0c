package task

import (
	"errors"
	"fmt"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// clockSkew is how far ahead of the present a timestamp may be, and still count as the present.
const clockSkew = 60_000

// longRun is how many records in a row must be ahead of their Kafka timestamps before that counts as normal for the
// partition. See clockTime.
const longRun = 256

// If a table's timestamps go back by more than dumpDisorder milliseconds, its rows are treated as a dump (see
// allowForDump) until dumpRows rows have come in order.
const dumpDisorder, dumpRows = 60_000, 1024

// stamp gives each record of q's head its event time, and decides how far it moves the clock.
func (r *runner) stamp(q *queue) {
	d := q.head
	q.ahead = 0
	for i := range d.records {
		record := &d.records[i]
		switch {
		case r.collector == nil || d.failures[i] != nil:
		case q.merger != nil && q.source.Timed:
			if q.clock.looksUp && record.Kind != abi.KindNull && d.times[i] >= 0 {
				q.ahead = max(q.ahead, r.plausible(record.Timestamp)-d.times[i])
			}
		case q.source.Repartition:
			d.times[i] = r.plausible(record.Timestamp)
		case q.source.Timestamp != nil && record.Kind == abi.KindNull:
			// A tombstone has no field to take a time from, and its Kafka timestamp may be far from the field's times.
			// So it does not move the clock.
		default:
			if err := r.readTime(q.source.Node, record); err != nil {
				d.failures[i] = refuse(record, StageTimestamp, q.source.Node, nil, "%v", err)
			} else {
				d.times[i] = r.clockTime(q, record, q.raw[i].Timestamp.UnixMilli())
			}
		}
	}
	if q.mayBeDump() {
		q.allowForDump()
	}
	q.clock.ahead = 0
	for _, other := range q.clock.queues {
		q.clock.ahead = max(q.clock.ahead, other.ahead)
	}
}

func (r *runner) readTime(source *plan.Node, record *plugin.Record) (err error) {
	if source.Timestamp != nil {
		if record.Timestamp, err = timeField(source, record); err != nil {
			return err
		}
	}
	if record.Timestamp < 0 {
		return fmt.Errorf("the timestamp %d is before 1970", record.Timestamp)
	}
	if record.Timestamp-r.present() > source.MaxAhead.Milliseconds() {
		return fmt.Errorf("its time, %s, is more than %v ahead of the present; if that is no mistake, give the source's timestamp a longer max_ahead",
			time.UnixMilli(record.Timestamp).UTC().Format(time.RFC3339), source.MaxAhead)
	}
	return nil
}

func timeField(source *plan.Node, record *plugin.Record) (int64, error) {
	if record.Kind != abi.KindDocument {
		return 0, errors.New("the value is raw bytes, so it has no timestamp field; give the source a value format")
	}
	millis, err := source.TimeFormat.Find(record.Value, source.Timestamp)
	if err != nil {
		return 0, fmt.Errorf("timestamp %q: %w", source.Timestamp[len(source.Timestamp)-1], err)
	}
	return millis, nil
}

// plausible returns the time to which a timestamp may move a clock, or -1. A timestamp in the future comes from a
// producer's bad clock. It does not even move time to the present, since a backlog of older records may follow.
func (r *runner) plausible(timestamp int64) int64 {
	if timestamp-r.present() > clockSkew {
		return -1
	}
	return min(timestamp, r.present())
}

// clockTime is like plausible, but also compares the record's event time with written, its Kafka timestamp. A
// record that is ahead of written came from a bad clock too, however long ago. Time still moves in a partition
// where every record is ahead.
func (r *runner) clockTime(q *queue, record *plugin.Record, written int64) int64 {
	time := r.plausible(record.Timestamp)
	if time >= 0 && record.Timestamp-max(written, r.ctx.EarliestPresent) <= clockSkew {
		q.afterLastPlausible = record.Offset + 1
		return time
	}
	// A transaction's marker may lie between two records, and after the last.
	follows, isLast := q.lastAhead >= 0 && q.lastAhead < record.Offset && record.Offset-q.lastAhead <= 2, q.end-record.Offset <= 2
	q.lastAhead = record.Offset
	switch {
	case q.afterLastPlausible > 0 && record.Offset-q.afterLastPlausible < longRun:
		return -1
	case time < 0 && follows && isLast:
		return r.present()
	}
	return time
}

func (q *queue) mayBeDump() bool { return q.source.FillsTables && !q.source.Repartition }

// allowForDump keeps the clock still while a table's rows are not in time order, as in a dump sorted by key. Look-ups
// then wait for the whole dump. Otherwise one recent row would let them run before the remaining rows are loaded.
func (q *queue) allowForDump() {
	d, highest, scrambled := q.head, int64(-1), false
	for i, time := range d.times {
		if time >= 0 && time < highest-dumpDisorder {
			q.dumpEnd, scrambled = d.records[i].Offset+dumpRows, true
		}
		highest = max(highest, time)
	}
	hasMore := q.end-d.records[len(d.records)-1].Offset > 2
	if scrambled || hasMore && d.records[0].Offset < q.dumpEnd {
		for i := range d.times {
			d.times[i] = -1
		}
	}
}
