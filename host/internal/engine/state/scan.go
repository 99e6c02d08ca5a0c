package state

import (
	"bytes"
	"slices"
	"time"

	"github.com/tidwall/btree"
)

// Range is the keys From <= key < To. A nil To has no upper bound.
type Range struct {
	From, To []byte
	Reverse  bool
	// Interrupt, if set, is asked at every entry, hidden ones included. Its error ends the scan.
	Interrupt func() error
	// Excuse, if set, is told of the time that has gone on passing many deleted keys.
	Excuse func(time.Duration)
}

// orderOverhead is what a key costs in the order beyond its bytes.
const orderOverhead = 32

// reorder notes whether key is pending with a value.
func (s *Store) reorder(key []byte, present bool) {
	order := s.order[key[0]]
	if order == nil {
		return
	}
	before := order.Len()
	if present {
		order.Insert(string(key))
	} else {
		order.Delete(string(key))
	}
	size := (order.Len() - before) * (len(key) + orderOverhead)
	s.orderBytes += size
	s.pendingBytes += size
}

// ordered sorts the pending keys on first use, so that stores which are never
// scanned do not pay for it.
func (s *Store) ordered(in space) *btree.Set[string] {
	if s.order[in] == nil {
		s.order[in] = &btree.Set[string]{}
		for _, e := range s.pendingEntries() {
			if e.key()[0] == in && len(e.value()) > 0 {
				s.reorder(e.key(), true)
			}
		}
	}
	return s.order[in]
}

func (s *Store) pendingEntries() []entry {
	entries := s.table.take(make([]entry, 0, len(s.pending)), s.pending, flagPending)
	for _, e := range entries {
		e[0] |= flagPending
	}
	return entries
}

// scan merges the pending keys with those on disk.
func (s *Store) scan(in space, r Range, visit func(key, stored []byte) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	low, high := append([]byte{in}, r.From...), []byte{in + 1}
	if r.To != nil {
		high = append([]byte{in}, r.To...)
	}
	if bytes.Compare(low, high) >= 0 {
		return nil
	}
	m := merge{store: s, low: low, high: high, reverse: r.Reverse, visit: visit, interrupt: r.Interrupt, excuse: r.Excuse}
	if s.onDisk {
		if err := s.saved.written.Load().wait(); err != nil {
			return err
		}
		m.disk = s.db.disk.openRange(slices.Concat(s.prefix, low), slices.Concat(s.prefix, high), r.Reverse)
		defer m.disk.close()
	}

	var key []byte
	step := func(pending string) bool {
		key = append(key[:0], pending...)
		if !m.within(key) {
			// A reverse walk starts on its excluded bound.
			return bytes.Equal(key, high) && r.Reverse
		}
		e, _ := s.table.find(hashKey(key), key)
		return m.diskUpTo(key) && m.emit(key, e.value())
	}
	if r.Reverse {
		s.ordered(in).Descend(string(high), step)
	} else {
		s.ordered(in).Ascend(string(low), step)
	}
	m.diskUpTo(nil)
	return m.err
}

type merge struct {
	store     *Store
	low, high []byte
	reverse   bool
	visit     func(key, stored []byte) bool
	interrupt func() error
	excuse    func(time.Duration)

	disk *rangeCursor
	run  deletedRun
	done bool
	err  error
}

func (m *merge) within(key []byte) bool {
	return bytes.Compare(key, m.low) >= 0 && bytes.Compare(key, m.high) < 0
}

func (m *merge) interrupted() bool {
	if m.interrupt != nil {
		m.err = m.interrupt()
	}
	return m.err != nil
}

func (m *merge) emit(key, stored []byte) bool {
	m.done = m.interrupted() || !m.visit(key[1:], stored)
	return !m.done
}

// diskUpTo emits the disk's keys that come before bound, or all with a nil
// bound, except those that a pending change replaces.
func (m *merge) diskUpTo(bound []byte) bool {
	for ; m.disk != nil && !m.done && m.disk.valid; m.disk.next() {
		key := m.disk.key[len(m.store.prefix):]
		if bound != nil && (bytes.Compare(key, bound) > 0) != m.reverse {
			break
		}
		if m.disk.deleted {
			m.passDeleted(key)
			continue
		}
		m.endRun()
		if e, _ := m.store.table.find(hashKey(key), key); e != nil && e[0]&flagPending != 0 {
			m.done = m.interrupted()
			continue
		}
		var stored []byte
		stored, m.err = m.disk.value()
		if m.err != nil {
			m.done = true
		} else {
			m.emit(key, stored)
		}
	}
	m.endRun()
	return !m.done
}
