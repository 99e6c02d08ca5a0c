package task

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// maxDecodedBytes bounds a queue's head when decoding takes several calls, since a format's own limit is per call.
const maxDecodedBytes = 32 * maxBatchBytes

// decode tries to deserialize the first records of q into q.head. It leaves q.head nil after a
// fault that needs another try.
func (r *runner) decode(q *queue) error {
	if n := len(r.ctx.spare); n > 0 {
		q.head, r.ctx.spare = r.ctx.spare[n-1], r.ctx.spare[:n-1]
	} else {
		q.head = &decoded{}
	}
	r.tries++
	d, size, limit := q.head, 0, q.decoding.limit()
	if q.mayBeDump() && q.decoding.suspect == 0 {
		// allowForDump needs many rows to recognise a dump, so fill the head even if that takes several small calls.
		limit = maxBatchRecords
	}
	for i, raw := range q.raw[:min(len(q.raw), limit)] {
		size += len(raw.Key) + len(raw.Value)
		if i > 0 && size > maxBatchBytes {
			break
		}
		d.records, d.failures = append(d.records, wireRecord(raw, &d.bytes)), append(d.failures, nil)
		d.records[i].Input, d.records[i].Source = int32(i), q.source.sourceAt(q.partition, raw.Offset)
		d.times = append(d.times, -1)
		if i < len(q.stamps) {
			d.times[i] = q.stamps[i].Time
		}
	}

	q.decoding.prepare(r.ctx.Plugins)
	before := r.busy
	err := r.deserialize(q)
	if f, failed := errors.AsType[*Failure](err); failed {
		err = nil
		if q.decoding.failed(f, len(d.records)) {
			d.failures[0] = f
			return nil
		}
	} else if err == nil {
		perCall := min(len(d.records), q.decoding.limit())
		q.decoding.succeeded(perCall, (r.busy-before)*time.Duration(perCall)/time.Duration(len(d.records)))
		r.stamp(q)
		return nil
	}
	r.release(q)
	return err
}

func (r *runner) deserialize(q *queue) error {
	d, source := q.head, q.source
	if source.Repartition {
		for i := range d.records {
			s, err := unwrapRepartitioned(&d.records[i])
			if err != nil {
				return fmt.Errorf("%s[%d] offset %d: %w", source.Topic, q.partition, d.records[i].Offset, err)
			}
			d.setSpelling(int32(i), s)
		}
		return nil
	}
	if err := r.deserializePart(q, source.Key); err != nil {
		return err
	}
	if err := r.checkKeyFrames(q); err != nil {
		return err
	}
	if err := r.checkKeysRewritten(q); err != nil {
		return err
	}
	return r.deserializePart(q, source.Value)
}

func (r *runner) deserializePart(q *queue, slot *plan.Slot) error {
	if slot == nil {
		return nil
	}
	d, before := q.head, len(q.head.bytes)
	for inputs := range slices.Chunk(r.formatInputs(d.records, d.failures, slot == q.source.Key), q.decoding.limit()) {
		// An earlier call may have cut the head short, at a record whose schema is not available yet.
		if int(inputs[0].Input) >= len(d.records) {
			break
		}
		if len(d.bytes)-before > maxDecodedBytes {
			d.cut(inputs[0].Input)
			break
		}
		if err := r.deserializeInputs(q, slot, inputs); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) deserializeInputs(q *queue, slot *plan.Slot, inputs []plugin.Record) error {
	d, isKey := q.head, slot == q.source.Key
	reply, err := r.call(slot, plugin.Frame{Topic: q.topic, Partition: q.partition, Records: inputs}, nil)
	if err != nil {
		return failure(err, StageDeserialize, q.source.Node, slot)
	}
	if reply.RetryAt >= 0 {
		ready := inputs[reply.RetryAt].Input
		if ready == 0 {
			return errRetry
		}
		d.cut(ready)
		reply.Records = reply.Records[:reply.RetryAt]
	}

	for i := range reply.Records {
		result := &reply.Records[i]
		switch record := &d.records[result.Input]; {
		case result.Status != abi.StatusResult:
			d.failures[result.Input] = &Failure{Fault: *result.Fault(), Stage: StageDeserialize, Node: q.source.Node, Slot: slot}
		case isKey:
			if err := d.setKey(record, result); err != nil {
				d.failures[result.Input] = refuse(record, StageDeserialize, q.source.Node, slot, "%v", err)
			} else if result.Kind == abi.KindDocument && record.Key != nil {
				d.setSpelling(result.Input, spell(r.ctx.Plugins[slot.ID].Version.Plugin.Builtin, q.raw[result.Input].Key, result.Value, record.Key))
			}
		default:
			record.Kind, record.Value = result.Kind, d.bytes.copy(result.Value)
		}
	}
	return nil
}

// cut keeps the first count records. The others stay in the queue, to be decoded into the next head.
func (d *decoded) cut(count int32) {
	d.records, d.failures, d.times = d.records[:count], d.failures[:count], d.times[:count]
}

func (d *decoded) setKey(record, result *plugin.Record) error {
	start := len(d.bytes)
	text, present, err := plugin.KeyText(d.bytes, result)
	d.bytes, record.Key = text, nil
	if present {
		record.Key = d.bytes.since(start)
		if record.Key == nil {
			record.Key = []byte{}
		}
	}
	return err
}

// formatInputs returns the records that a format must convert: those that have not failed, and whose key or value is
// not null. With isKey, each key is copied to its record's value, which is where a format looks.
func (r *runner) formatInputs(records []plugin.Record, failures []*Failure, isKey bool) []plugin.Record {
	wanted := func(i int) bool {
		if failures != nil && failures[i] != nil {
			return false
		}
		return isKey && records[i].Key != nil || !isKey && records[i].Kind != abi.KindNull
	}
	same := 0
	for !isKey && same < len(records) && wanted(same) {
		same++
	}
	if same == len(records) {
		return records
	}
	inputs := r.ctx.scratch[:0]
	for i := range records {
		if wanted(i) {
			inputs = append(inputs, records[i])
			if isKey {
				inputs[len(inputs)-1].SetBytes(records[i].Key)
			}
		}
	}
	r.ctx.scratch = inputs
	return inputs
}
