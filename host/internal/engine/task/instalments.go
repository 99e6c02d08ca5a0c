package task

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// A processor may answer a record in instalments. Each instalment is a separate attempt, so limits apply to one at a
// time, and commits can fall between them. Meanwhile the record waits in the node's first store, and so does any other
// record that reaches the node. The task processes waiting records before timers and new input.

// waitingRecords is the range of numbers of the records that wait for a node: from first up to, but not including, end.
type waitingRecords struct {
	first, end int64
	// keptFirst and keptEnd are the values from before the attempt in progress.
	keptFirst, keptEnd int64
}

func (w *waitingRecords) any() bool { return w.first < w.end }

func (w *waitingRecords) endAttempt(keep bool) {
	if !keep {
		w.first, w.end = w.keptFirst, w.keptEnd
	}
	w.keptFirst, w.keptEnd = w.first, w.end
}

// waitingKey is noteWaiting, the node's name, a zero byte and the number (8 bytes, ordered bytewise).
func waitingKey(n *node, number int64) []byte {
	return binary.BigEndian.AppendUint64(slices.Concat([]byte{noteWaiting}, []byte(n.StoredName), []byte{0}), uint64(number)^1<<63)
}

// findWaiting finds the waiting records that an earlier owner of the task has left in the stores.
func (t *StreamTask) findWaiting() error {
	for _, n := range t.nodes {
		if !n.scope.MayResume {
			continue
		}
		w := &n.waiting
		all := state.Range{From: waitingKey(n, -never), To: waitingKey(n, never)}
		if err := t.stores[n.Stores[0]].ScanTimers(all, func(key, _ []byte) bool {
			number := int64(binary.BigEndian.Uint64(key[len(key)-8:]) ^ 1<<63)
			if !w.any() {
				w.first = number
			}
			w.end = number + 1
			return true
		}); err != nil {
			return err
		}
		w.endAttempt(true)
	}
	return nil
}

// resumeLater puts record at the front of those that wait for n, to be resumed at position. This needs an attempt with
// a single input, so with a larger batch it asks for a shorter one.
func (r *runner) resumeLater(n *node, record *plugin.Record, position []byte) error {
	if len(r.inputs) > 1 {
		r.last = min(r.last, max(0, record.Input-1))
		return errRetry
	}
	n.waiting.first--
	return r.storeWaiting(n, n.waiting.first, record, position)
}

// makeWait puts records behind those that wait for n.
func (r *runner) makeWait(n *node, records []plugin.Record) error {
	for i := range records {
		if err := r.storeWaiting(n, n.waiting.end, &records[i], nil); err != nil {
			return err
		}
		n.waiting.end++
	}
	return nil
}

func (r *runner) storeWaiting(n *node, number int64, record *plugin.Record, position []byte) error {
	var source []byte
	if record.Source.Known {
		source = appendSource(nil, record.Source)
	}
	// The parent is stored by name and not by index, since an edit may reorder the from list.
	from := letter.From(r.ctx.Plan, n.Node, record.Parent)
	note := appendParts(nil, position, []byte(r.topicOf(record)), record.Key, r.spellingOf(record).json, record.Target, source, []byte(from))
	for _, field := range []int64{record.Offset, record.Progress} {
		note = binary.AppendUvarint(note, uint64(field))
	}
	note = appendContent(note, record)
	if old := record.Old(); old != nil {
		note = appendContent(note, old)
	}
	key := waitingKey(n, number)
	if err := tooLarge(n, record, key, note); err != nil {
		return err
	}
	return r.stores[n.Stores[0]].SetNote(key, note)
}

// takeWaiting makes one attempt at a waiting record, and reports whether there was any. The nodes furthest down go
// first, which keeps the depth-first order.
func (t *StreamTask) takeWaiting() (bool, error) {
	for _, n := range slices.Backward(t.nodes) {
		if !n.waiting.any() {
			continue
		}
		note, err := t.stores[n.Stores[0]].Note(waitingKey(n, n.waiting.first))
		if err != nil {
			return false, err
		}
		if note == nil {
			// With at-least-once processing, a crash can lose this note and keep a later one. The lost note's
			// input is then read again.
			n.waiting.first++
			n.waiting.endAttempt(true)
			return true, nil
		}
		b, err := t.waitingBatch(n, note)
		if err == nil {
			_, err = t.runEvents(b)
		}
		return true, err
	}
	return false, nil
}

func (t *StreamTask) waitingBatch(n *node, note []byte) (batch, error) {
	store, key := t.stores[n.Stores[0]], waitingKey(n, n.waiting.first)
	reader := noteReader{rest: note}
	b := batch{start: n, partition: t.ID.Partition, waited: true, position: reader.part(), topic: string(reader.part())}
	record := plugin.Record{Key: reader.part(), StreamTime: t.streamTime}
	b.spellings, record.Target = []spelling{{text: record.Key, json: reader.part()}}, reader.part()
	record.Source, _ = cutSource(reader.part())
	from := string(reader.part())
	for int(record.Parent) < len(n.Parents)-1 && letter.From(t.ctx.Plan, n.Node, record.Parent) != from {
		record.Parent++
	}
	if len(n.Parents) > 1 && !reader.damaged && letter.From(t.ctx.Plan, n.Node, record.Parent) != from {
		return b, fmt.Errorf("%s has answered only a part of a record from %q, which it no longer reads\n  after a rename, use was:; or run the previous file with --drain first", n.Label, from)
	}
	record.Offset, record.Progress = int64(reader.number()), int64(reader.number())
	reader.content(&record)
	if len(reader.rest) > 0 {
		record.Row = &plugin.Row{Old: &plugin.Record{}}
		reader.content(record.Row.Old)
	}
	b.inputs = []plugin.Record{record}
	b.consume = func(int) error {
		n.waiting.first++
		return store.SetNote(key, nil)
	}
	return b, reader.err(n)
}
