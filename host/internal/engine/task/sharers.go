package task

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// A node that keeps the last value of each key may get several rows with the same key, as after a change of keys. When
// the row that the node has is deleted, the latest remaining row takes its place. The node gets a tombstone only when
// the key's last row is deleted.

// sharers is the notes about the rows of one key. Each note's key is prefix, followed by one of the bytes below.
type sharers struct {
	store  *state.Store
	prefix []byte
}

const (
	// sharerShown is the key of the note with the id of the row that the node got last.
	sharerShown byte = iota
	// sharerTime, followed by a row's id, is the key of the row's timestamp (8 bytes, big-endian).
	sharerTime
	// sharerRow, followed by that timestamp and the id, is the key of the row itself.
	sharerRow
)

func (s sharers) key(kind byte, parts ...[]byte) []byte {
	return slices.Concat(s.prefix, []byte{kind}, slices.Concat(parts...))
}

func (s sharers) add(n *node, record *plugin.Record) error {
	id, time := record.Row.ID, binary.BigEndian.AppendUint64(nil, uint64(record.Timestamp))
	key, row := s.key(sharerRow, time, id), appendContent(nil, record)
	if err := tooLarge(n, record, key, row); err != nil {
		return err
	}
	for _, note := range [][2][]byte{{key, row}, {s.key(sharerTime, id), time}, {s.key(sharerShown), id}} {
		if err := s.store.SetNote(note[0], note[1]); err != nil {
			return err
		}
	}
	return nil
}

func (s sharers) remove(id []byte) error {
	time, err := s.store.Note(s.key(sharerTime, id))
	if err != nil || time == nil {
		return err
	}
	if err := s.store.SetNote(s.key(sharerRow, time, id), nil); err != nil {
		return err
	}
	return s.store.SetNote(s.key(sharerTime, id), nil)
}

// promoteLatest turns tombstone into an update with the value of the latest remaining row, if there is one.
func (s sharers) promoteLatest(n *node, tombstone *plugin.Record) error {
	var id, row []byte
	if err := s.store.ScanTimers(state.Range{From: s.key(sharerRow), To: s.key(sharerRow + 1), Reverse: true}, func(key, note []byte) bool {
		id, row = bytes.Clone(key[len(key)-rowIDSize:]), bytes.Clone(note)
		return false
	}); err != nil {
		return err
	}
	if reader, time := (noteReader{rest: row}), tombstone.Timestamp; row != nil {
		reader.content(tombstone)
		tombstone.Timestamp = time
		if err := reader.err(n); err != nil {
			return err
		}
	}
	return s.store.SetNote(s.key(sharerShown), id)
}

// withLastRows filters and rewrites records, so that n has a value for each key for as long as any row has that key.
func (r *runner) withLastRows(n *node, records []plugin.Record) (kept []plugin.Record, err error) {
	for _, record := range records {
		passes := !isSettled(record)
		if hasID(record) && record.Key != nil {
			passes, err = r.noteSharer(n, &record)
		}
		if err != nil {
			return nil, err
		}
		if passes {
			kept = append(kept, record)
		}
	}
	return kept, nil
}

// noteSharer updates the notes of record's key, and reports whether n is to get record. It may modify record.
func (r *runner) noteSharer(n *node, record *plugin.Record) (passes bool, err error) {
	place := record.Key
	if n.IsSinkTable() {
		// Rows that go to different topics share nothing.
		place = appendParts(nil, record.Key, nilIfEmpty(record.Target))
	}
	s := sharers{r.stores[n.Stores[0]], appendDigest([]byte{noteSharer}, place)}
	if err := s.remove(record.Row.ID); err != nil {
		return false, err
	}
	if record.Kind != abi.KindNull {
		return true, s.add(n, record)
	}
	shown, err := s.store.Note(s.key(sharerShown))
	switch {
	case err != nil || shown != nil && !bytes.Equal(shown, record.Row.ID):
		return false, err
	case isSettled(*record):
		return false, nil
	}
	return true, s.promoteLatest(n, record)
}
