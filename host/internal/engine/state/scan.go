package state

import (
	"bytes"
	"slices"
	"time"
)

// Range is the keys From <= key < To. A nil To has no upper bound.
type Range struct {
	From, To []byte
	Reverse  bool
	// Interrupt, if set, is called at every entry, hidden ones included. An error from it ends the scan.
	Interrupt func() error
	// Excuse, if set, is told the time spent passing a long run of deleted keys, so that a time limit can leave it out.
	Excuse func(time.Duration)
}

// shareSorted takes s.mu for reading. It first sorts the keys of the space, if a scan needs that.
func (s *Store) shareSorted(in space) {
	for s.mu.RLock(); !s.isSorted(in); s.mu.RLock() {
		s.mu.RUnlock()
		s.mu.Lock()
		s.sort(in)
		s.mu.Unlock()
	}
}

// scan visits the keys of a space that are in r, with their stored forms. Unless the cache has the whole space, it
// merges the pending keys with those on disk.
func (s *Store) scan(in space, r Range, visit func(key, stored []byte) bool) error {
	s.shareSorted(in)
	defer s.mu.RUnlock()
	if s.whole[in] != nil {
		return s.scanCache(in, r, visit)
	}
	low, high := append([]byte{in}, r.From...), []byte{in + 1}
	if r.To != nil {
		high = append([]byte{in}, r.To...)
	}
	if bytes.Compare(low, high) >= 0 {
		return nil
	}
	m := merge{store: s, low: low, high: high, reverse: r.Reverse, visit: visit, interrupt: r.Interrupt, excuse: r.Excuse}
	if s.onDisk {
		m.disk = s.db.disk.openRange(slices.Concat(s.prefix, low), slices.Concat(s.prefix, high), r.Reverse)
		defer m.disk.close()
		m.gaps = s.knownGaps()
	}

	start := low
	if r.Reverse {
		start = high
	}
	s.walkPending(in, start, r.Reverse, func(key []byte) bool {
		if !m.within(key) {
			return false
		}
		e, _ := s.table.find(hashKey(key), key)
		return m.diskUpTo(key) && m.emit(key, e.value())
	})
	m.diskUpTo(nil)
	return m.err
}

// scanCache is scan for a space that has all its keys in one order.
func (s *Store) scanCache(in space, r Range, visit func(key, stored []byte) bool) error {
	var buffer [128]byte
	start := append(buffer[:0], in)
	switch {
	case !r.Reverse:
		start = append(start, r.From...)
	case r.To != nil:
		start = append(start, r.To...)
	default:
		start[0]++
	}
	for c := s.whole[in].from(start, r.Reverse); c.valid(); c.next() {
		key := c.key()
		if r.Reverse && bytes.Compare(key[1:], r.From) < 0 || !r.Reverse && r.To != nil && bytes.Compare(key[1:], r.To) >= 0 {
			break
		}
		if r.Interrupt != nil {
			if err := r.Interrupt(); err != nil {
				return err
			}
		}
		if e, _ := s.table.find(hashKey(key), key); !visit(key[1:], e.value()) {
			break
		}
	}
	return nil
}

// merge is the state of one scan that merges pending keys with those on disk.
type merge struct {
	store     *Store
	low, high []byte
	reverse   bool
	visit     func(key, stored []byte) bool
	interrupt func() error
	excuse    func(time.Duration)

	disk *rangeCursor
	gaps gaps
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
		if e, _ := m.store.table.find(hashKey(key), key); m.store.table.isPending(e) {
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
