package state

import (
	"context"
	"hash/maphash"
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// filterBitsPerKey is the size of a new filter. It leaves room for the number of keys to double.
	filterBitsPerKey = 16
	// All the filters of a process may take 1/filterShare of the cache's size, in addition to the cache.
	filterShare = 4
	// An absent read is one that finds nothing on disk. A filter is built after minAbsentReads of them, or after one for
	// every keysPerAbsentRead keys if that is more. By then the reads have cost about as much as a build does.
	minAbsentReads, keysPerAbsentRead = 4096, 8
)

// bloom is a Bloom filter that keeps the four bits of a key in one word, so that a look-up costs one CPU cache miss.
type bloom []atomic.Uint64

func (b bloom) bytes() int64 { return 8 * int64(len(b)) }

func (b bloom) place(key []byte) (word *atomic.Uint64, mask uint64) {
	hash := maphash.Bytes(hashSeed, key)
	index, _ := bits.Mul64(hash, uint64(len(b)))
	return &b[index], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (b bloom) add(key []byte) {
	word, mask := b.place(key)
	word.Or(mask)
}

// keyFilter is a store's Bloom filter: it recognises most of the keys that the disk lacks. Badger has a filter for each
// table, but takes microseconds to ask them all.
//
// The filter is built only for a store that often reads such keys. As keys are added and deleted, it lets more of those
// reads through, and is then built again. So it is never stored, and a store that finds its keys pays nothing.
type keyFilter struct {
	prefix []byte
	// live is the filter in use, or nil. It has every key on disk, except those of a checkpoint under way.
	live atomic.Pointer[bloom]
	// absentReads counts the reads that found nothing on disk since the last build. keys is the number of keys that the
	// build counted, plus all those written since.
	absentReads, keys atomic.Int64
	// queued is set from when the janitor is asked for a build until that build has ended.
	queued atomic.Bool

	mu sync.Mutex
	// next is the filter that is being built, or nil.
	next   bloom
	closed atomic.Bool
}

// lacks is true only for a key that has no value on disk, or gets one from a checkpoint under way.
func (f *keyFilter) lacks(key []byte) bool {
	live := f.live.Load()
	if live == nil {
		return false
	}
	word, mask := live.place(key)
	return word.Load()&mask != mask
}

// add must be called after the entries are written, and before they become clean. A build that has already begun then
// gets their keys from add, and a build that begins later finds them on disk.
func (f *keyFilter) add(entries sortedEntries) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keys.Add(int64(len(entries.refs)))
	for _, b := range []*bloom{f.live.Load(), &f.next} {
		for i := 0; b != nil && len(*b) > 0 && i < len(entries.refs); i++ {
			if e := entries.at(entries.refs[i]); len(e.value()) > 0 {
				b.add(e.key())
			}
		}
	}
}

// offerFilter asks the janitor to build f, if a build is due and no other filter is waiting for one.
func (db *DB) offerFilter(f *keyFilter) {
	if f.absentReads.Load() < max(minAbsentReads, f.keys.Load()/keysPerAbsentRead) || f.queued.Swap(true) {
		return
	}
	select {
	case db.filterBuilds <- f:
	default:
		f.queued.Store(false)
	}
}

func (db *DB) buildFilter(ctx context.Context, f *keyFilter) {
	defer f.queued.Store(false)
	defer f.absentReads.Store(0)
	room := db.budget.limit/filterShare - db.budget.filterBytes.Load()
	if live := f.live.Load(); live != nil {
		room += live.bytes()
	}
	// With less than half a byte for each key, a filter is not worth having.
	var keys int64
	counted := db.eachKey(ctx, f, func([]byte) bool {
		keys++
		return keys < 2*room
	})
	f.keys.Store(keys)
	if !counted || room < 8 {
		db.setFilter(f, nil)
		return
	}
	next := make(bloom, min(room, max(keys, minAbsentReads)*filterBitsPerKey/8)/8)
	f.mu.Lock()
	f.next = next
	f.mu.Unlock()
	if db.eachKey(ctx, f, func(key []byte) bool { next.add(key); return true }) {
		db.setFilter(f, &next)
	} else {
		db.setFilter(f, nil)
	}
}

// eachKey visits the keys that f's store has on disk, and reports whether it has visited them all.
func (db *DB) eachKey(ctx context.Context, f *keyFilter, visit func(key []byte) bool) bool {
	cursor := db.disk.open(f.prefix, f.prefix)
	defer cursor.close()
	for ; cursor.valid(); cursor.next() {
		if ctx.Err() != nil || f.closed.Load() || !visit(cursor.key()[len(f.prefix):]) {
			return false
		}
	}
	return true
}

// setFilter makes live, which may be nil, the filter in use. It ends any build, and updates the budget.
func (db *DB) setFilter(f *keyFilter, live *bloom) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next = nil
	if f.closed.Load() {
		live = nil
	}
	if live != nil {
		db.budget.filterBytes.Add(live.bytes())
	}
	if old := f.live.Swap(live); old != nil {
		db.budget.filterBytes.Add(-old.bytes())
	}
}

func (db *DB) closeFilter(f *keyFilter) {
	if f != nil {
		f.closed.Store(true)
		db.setFilter(f, nil)
	}
}
