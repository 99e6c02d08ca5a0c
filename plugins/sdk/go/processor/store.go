package processor

import (
	"bytes"
	"iter"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Store is the current task's part of a durable map, ordered bytewise by key.
type Store struct{ table host.Table }

// Get returns the value of a key, or nothing.
func (s Store) Get(key []byte) value.Value { return host.Calls.Get(s.table, key) }

// Put sets the value of a key. Nothing, the zero Value, deletes it.
func (s Store) Put(key []byte, v value.Value) { host.Calls.Put(s.table, key, v) }

// Delete removes a key.
func (s Store) Delete(key []byte) { s.Put(key, value.Value{}) }

// Scan yields the entries in a range. The loop may change or delete the entries
// that it has seen; changes to later ones may be missed.
func (s Store) Scan(r Range) iter.Seq2[[]byte, value.Value] {
	return func(yield func([]byte, value.Value) bool) { scan(s.table, r, yield) }
}

// Global is a table that every instance has in full, and only reads.
type Global struct{ table host.Table }

// Get returns the value of a key, or nothing.
func (g Global) Get(key []byte) value.Value { return host.Calls.Get(g.table, key) }

// Scan yields the entries in a range.
func (g Global) Scan(r Range) iter.Seq2[[]byte, value.Value] { return Store(g).Scan(r) }

// Range selects the keys that begin with Prefix and have From <= key < To. A nil
// To is no bound, so the zero Range is every key.
type Range struct {
	Prefix, From, To []byte
	// Reverse yields the highest key first.
	Reverse bool
}

// Pages start small, for loops that want only the first entry, and then double.
const (
	firstPage   = 4
	largestPage = 32
)

func scan(table host.Table, r Range, yield func([]byte, value.Value) bool) {
	from, to := r.bounds()
	var room [largestPage]host.Entry
	for size := firstPage; to == nil || bytes.Compare(from, to) < 0; size = min(2*size, largestPage) {
		page := host.Calls.Scan(room[:0], table, from, to, r.Reverse, size)
		if len(page) == 0 {
			return
		}
		for _, entry := range page {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
		if last := page[len(page)-1].Key; r.Reverse {
			to = last
		} else {
			from = slab.Keep(append(append(slab.Take(len(last)+1), last...), 0))
		}
	}
}

func (r Range) bounds() (from, to []byte) {
	from, to = r.From, r.To
	if bytes.Compare(r.Prefix, from) > 0 {
		from = r.Prefix
	}
	if after := successor(r.Prefix); after != nil && (to == nil || bytes.Compare(after, to) < 0) {
		to = after
	}
	return from, to
}

// successor returns the lowest key above all that begin with prefix, if there is one.
func successor(prefix []byte) []byte {
	for end := len(prefix); end > 0; end-- {
		if prefix[end-1] != 0xff {
			after := slab.Clone(prefix[:end])
			after[end-1]++
			return after
		}
	}
	return nil
}
