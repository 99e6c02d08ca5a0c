package task

import (
	"bytes"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// changes is scratch memory for the input of a node that takes changes, which are records with their old rows.
type changes struct {
	records   []plugin.Record
	rows      []plugin.Row
	old       []plugin.Record
	key, note []byte
}

func hasID(record plugin.Record) bool { return record.Row != nil && record.Row.ID != nil }

// withOldRows attaches to each record the previous record that n got for the same row, and stores the new one. So n
// always takes back exactly what it once added. Records that change nothing are left out.
func (r *runner) withOldRows(n *node, records []plugin.Record) ([]plugin.Record, error) {
	c, store := &n.changes, r.stores[n.Stores[0]]
	c.records, c.rows, c.old = c.records[:0], c.rows[:0], c.old[:0]
	for i := range records {
		record := &records[i]
		if !hasID(*record) {
			// The record entered a repartition before n began to follow the table, and n sees only later changes.
			continue
		}
		c.key = append(append(c.key[:0], noteRow), record.Row.ID...)
		before, err := store.Note(c.key)
		if err != nil {
			return nil, err
		}
		var after []byte
		if record.Kind != abi.KindNull {
			c.note = appendContent(c.note[:0], record)
			after = c.note
		}
		if bytes.Equal(before, after) {
			continue
		}
		if err := tooLarge(n, record, c.key, after); err != nil {
			return nil, err
		}
		if err := store.SetNote(c.key, after); err != nil {
			return nil, err
		}
		if isSettled(*record) {
			continue
		}
		var old plugin.Record
		if reader := (noteReader{rest: before}); before != nil {
			reader.content(&old)
			if err := reader.err(n); err != nil {
				return nil, err
			}
		}
		c.records, c.rows, c.old = append(c.records, *record), append(c.rows, plugin.Row{}), append(c.old, old)
	}
	for i := range c.records {
		c.rows[i].Old, c.records[i].Row = &c.old[i], &c.rows[i]
	}
	return c.records, nil
}

// keepSpellings stores the spelling of each row's key, and restores it for records that come from a stage of the
// processor, as in a foreign-key join. Otherwise one row could have two different keys in a compacted topic.
func (r *runner) keepSpellings(n *node, records []plugin.Record) error {
	if n.Processor.Stage != "" {
		return nil
	}
	store, spellings := r.stores[n.Stores[0]], make([]spelling, len(r.inputs))
	copy(spellings, r.spellings)
	r.spellings = spellings
	for i := range records {
		record := &records[i]
		s, fromStage := r.spellingOf(record), n.FromStage[record.Parent]
		if !fromStage && s.json == nil {
			continue
		}
		n.changes.key = appendDigest(append(n.changes.key[:0], noteSpelling), record.Key)
		var err error
		switch key := n.changes.key; {
		case fromStage:
			s.text = record.Key
			s.json, err = store.Note(key)
			spellings[record.Input] = s
		case record.Kind == abi.KindNull:
			err = store.SetNote(key, nil)
		default:
			err = store.SetNote(key, s.json)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
