package state

import "bytes"

// orders holds the sorted keys of each space. A space's keyOrder is nil until a scan needs it.
type orders [spaceCount]*keyOrder

func (all *orders) bytes() int { return all[spaceData].bytes() + all[spaceTimers].bytes() }

// note adds key to the order of its space if sign is positive, and removes it otherwise.
func (all *orders) note(sign int, key []byte) {
	if order := all[key[0]]; order != nil && sign > 0 {
		order.add(key)
	} else if order != nil {
		order.remove(key)
	}
}

// pendingSet describes the entries of one round, which the disk does not have yet.
type pendingSet struct {
	// bytes is the entries' memory, and cost is the sum of their writeCosts.
	bytes, cost int
	// values counts, for each space, the entries that are not deletes.
	values [spaceCount]int
	order  orders
}

func (p *pendingSet) memory() int { return p.bytes + p.order.bytes() }

func (p *pendingSet) count(sign int, key, stored []byte) {
	p.bytes += sign * (entryHeaderSize + 2*slotSize + len(key) + len(stored))
	p.cost += sign * writeCost(len(key), len(stored))
}

// note records that key has gained (sign 1) or lost (sign -1) its value in the set.
func (p *pendingSet) note(sign int, key []byte) {
	p.values[key[0]] += sign
	p.order.note(sign, key)
}

// pendingIn returns the set of that round, or nil if the disk has it.
func (s *Store) pendingIn(round uint32) *pendingSet {
	switch {
	case round <= s.table.saved:
		return nil
	case round == s.table.round():
		return &s.pending
	default:
		return &s.writing
	}
}

// updatePending updates the pending sets and s.whole, just before key gets the value stored in that round. e is the
// key's present entry, or nil.
func (s *Store) updatePending(e entry, key, stored []byte, round uint32) {
	if had, has := e != nil && len(e.value()) > 0, len(stored) > 0; has && !had {
		s.whole.note(1, key)
	} else if had && !has {
		s.whole.note(-1, key)
	}

	var from *pendingSet
	if e != nil {
		from = s.pendingIn(e.round())
	}
	to := s.pendingIn(round)
	had, has := from != nil && len(e.value()) > 0, to != nil && len(stored) > 0
	if from != nil {
		from.count(-1, key, e.value())
	}
	if to != nil {
		to.count(1, key, stored)
	}
	if had && has && from == to {
		return
	}
	if had {
		from.note(-1, key)
	}
	if has {
		to.note(1, key)
	}
}

// maxSortedAtOnce is the most entries that a scan sorts into Store.whole if the disk has data too. It bounds the delay
// of the first scan, and is about as many entries as may be pending.
const maxSortedAtOnce = 1 << 18

// isSorted reports whether a scan of a space has the orders that it needs.
func (s *Store) isSorted(in space) bool {
	return s.whole[in] != nil || s.pending.order[in] != nil && s.writing.order[in] != nil
}

// sort builds the orders that a scan of a space needs. The first scan calls it, so a store that is never scanned
// does not pay for sorting.
func (s *Store) sort(in space) {
	switch {
	case s.isSorted(in):
	case !s.onlyOnDisk && (!s.onDisk || s.table.count <= maxSortedAtOnce):
		s.whole[in] = s.table.sortKeys(in, 0, s.table.round())
	default:
		s.pending.sort(in, &s.table, s.table.round())
		s.writing.sort(in, &s.table, s.table.saved+1)
	}
}

func (p *pendingSet) sort(in space, table *hashTable, round uint32) {
	if p.order[in] == nil && p.values[in] == 0 {
		p.order[in] = &keyOrder{}
	} else if p.order[in] == nil {
		p.order[in] = table.sortKeys(in, round, round)
	}
}

// sortKeys returns the keys in a space that have values, and whose rounds are from first to last.
func (t *hashTable) sortKeys(in space, first, last uint32) *keyOrder {
	order := &keyOrder{}
	for _, chunk := range t.chunksOf(first) {
		for e := entry(chunk); len(e) > 0; e = e[e.size():] {
			if e[0]&flagDead == 0 && e.round() >= first && e.round() <= last && e.key()[0] == in && len(e.value()) > 0 {
				order.add(e.key())
			}
		}
	}
	return order
}

// walkPending visits in order the keys of the pending values from start on, while visit returns true.
// In reverse it visits those before start.
func (s *Store) walkPending(in space, start []byte, reverse bool, visit func(key []byte) bool) {
	a, b := s.pending.order[in].from(start, reverse), s.writing.order[in].from(start, reverse)
	for a.valid() || b.valid() {
		if !a.valid() || b.valid() && (bytes.Compare(b.key(), a.key()) < 0) != reverse {
			a, b = b, a
		}
		if !visit(a.key()) {
			return
		}
		a.next()
	}
}
