package task

import (
	"bytes"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// An edit that removes an outlet, as by removing its sink, leaves the outlet's notes in the store. The task
// deletes them a page at a time.

// noteSweep is the search of one store for such notes.
type noteSweep struct {
	store *state.Store
	// used holds the prefixes of the outlets that keep notes there.
	used [][]byte
	from []byte
}

func (t *StreamTask) startNoteSweeps() {
	t.noteSweeps = make([]noteSweep, len(t.stores))
	for i, store := range t.stores {
		t.noteSweeps[i] = noteSweep{store: store, from: []byte{noteSent}}
	}
	for o := range t.allOutlets() {
		if len(o.Keeper.Stores) > 0 {
			sweep := &t.noteSweeps[o.Keeper.Stores[0]]
			sweep.used = append(sweep.used, o.prefix)
		}
	}
}

func (t *StreamTask) sweepNotes(limit int) error {
	for len(t.noteSweeps) > 0 {
		found, err := t.noteSweeps[0].step(limit)
		if found || err != nil {
			return err
		}
		t.noteSweeps = t.noteSweeps[1:]
	}
	return nil
}

// step deletes up to limit notes, and reports whether there were any.
func (s *noteSweep) step(limit int) (found bool, err error) {
	var page [][]byte
	for page == nil {
		var used []byte
		err := s.store.ScanTimers(state.Range{From: s.from, To: []byte{noteSent + 1}}, func(key, _ []byte) bool {
			prefix := key[:outletPrefixSize]
			if slices.ContainsFunc(s.used, func(own []byte) bool { return bytes.Equal(own, prefix) }) {
				used = bytes.Clone(prefix)
				return false
			}
			page = append(page, bytes.Clone(key))
			return len(page) < limit
		})
		if err != nil || page == nil && used == nil {
			return false, err
		}
		// This is past every note with that prefix.
		s.from = append(used, bytes.Repeat([]byte{0xff}, rowIDSize+1)...)
	}
	s.from = page[len(page)-1]
	defer s.store.Keep()
	for i := 0; err == nil && i < len(page); i++ {
		err = s.store.SetNote(page[i], nil)
	}
	return true, err
}
