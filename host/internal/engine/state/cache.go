package state

import (
	"slices"
	"sync/atomic"
)

// budget is the limit on cache memory that all the Caches of a process share.
type budget struct {
	limit int64
	used  atomic.Int64
	// holders counts the caches that have stores.
	holders      atomic.Int64
	hits, misses atomic.Int64
	// filterBytes is the memory of the keyFilters, which is not counted in used.
	filterBytes atomic.Int64
}

func (b *budget) over() bool { return b.used.Load() > b.limit }

// roomForReads reports whether a value read from disk may be cached. Reads may exceed the limit by a quarter, until
// their cache is next trimmed.
func (b *budget) roomForReads() bool { return b.used.Load() < b.limit+b.limit/4 }

// Cache groups the stores that one goroutine writes. It may use any free part of the process's budget. When the budget
// is exceeded, Trim shrinks the cache, but not below an equal share of the budget.
type Cache struct {
	db     *DB
	stores []*Store
	// hand is the index of the store that was last asked to evict. Trim asks the stores in turn.
	hand int
}

// NewCache returns a Cache with no stores.
func (db *DB) NewCache() *Cache { return &Cache{db: db} }

func (c *Cache) add(s *Store) {
	c.stores = append(c.stores, s)
	if len(c.stores) == 1 {
		c.db.budget.holders.Add(1)
	}
}

func (c *Cache) remove(s *Store) {
	c.stores = slices.DeleteFunc(c.stores, func(other *Store) bool { return other == s })
	if len(c.stores) == 0 {
		c.db.budget.holders.Add(-1)
	}
}

// A full cache asks for a checkpoint once beginShare of it is pending, so that the thread can fill the rest while the
// checkpoint is written. At waitShare the thread waits for the disk: eviction has to copy pending entries, so it gets
// slow unless plenty of entries are clean.
const beginShare, waitShare = 0.4, 0.8

// Once dead entries take 1/deadShare of a full cache, eviction frees only those, and keeps every live value.
const deadShare = 8

// reclaimChunks bounds the time that one trim spends on a store's dead entries.
const reclaimChunks = 64

// Trim evicts clean entries until the cache fits its allowance. It returns false when too much is pending. The caller
// must then commit, begin a checkpoint of every store, and trim again.
func (c *Cache) Trim() bool {
	u := c.account()
	allowed := c.allowance(u.held)
	if u.held <= allowed && !u.crowded {
		return true
	}
	if u.writing > 0 {
		c.endCheckpoints(u.crowded || u.pending+u.writing > int64(waitShare*float64(allowed)))
		u = c.account()
	}
	if u.crowded || u.writing == 0 && u.pending > int64(waitShare*float64(allowed)) {
		return false
	}
	// Two passes over the chunks are enough: the first clears flagUsed, so the second can evict those entries.
	count := int64(len(c.stores))
	for tries := 2 * (u.chunks + 1) * count; u.held > allowed && tries > 0; tries-- {
		c.hand = (c.hand + 1) % len(c.stores)
		u.held -= c.stores[c.hand].evict(u.held / count / 2)
	}
	if u.held > allowed {
		c.endCheckpoints(true)
		return u.pending == 0
	}
	return u.writing > 0 || u.pending <= int64(beginShare*float64(allowed)) || u.dead > allowed/deadShare
}

// allowance is how many bytes the cache may keep, given that it now has held bytes.
func (c *Cache) allowance(held int64) int64 {
	b := &c.db.budget
	if !b.over() || len(c.stores) == 0 {
		return held
	}
	return max(b.limit/b.holders.Load(), held-(b.used.Load()-b.limit))
}

// endCheckpoints completes the stores' checkpoints that have been written, or with wait, all of them. It ignores
// errors, because the store's next checkpoint reports them.
func (c *Cache) endCheckpoints(wait bool) {
	for _, s := range c.stores {
		if wait {
			_ = s.AwaitCheckpoint()
		} else {
			_, _ = s.Checkpointing()
		}
	}
}

// usage adds up the memory of some stores. Of the held bytes, writing belongs to checkpoints under way, pending is left
// for the next checkpoints, and dead is in dead entries. crowded says that a store exceeds DB.chunkLimit.
type usage struct {
	held, pending, writing, dead, chunks int64
	crowded                              bool
}

func (c *Cache) account() (u usage) {
	for _, s := range c.stores {
		s.account(&u)
	}
	return u
}

// account adds the store's memory to u, and brings the budget up to date. It first frees some of the dead entries that
// updates have left behind.
func (s *Store) account(u *usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, pending, writing := &s.table, s.pending.memory(), s.writing.memory()
	for n := reclaimChunks; n > 0 && t.deadBytes > 4*chunkSize && t.deadBytes > t.chunkBytes/2; n-- {
		s.evictOldest()
	}
	// Two passes over the chunks are enough: the first clears flagUsed, so the second can evict those entries.
	for n := 2 * len(t.order); n > 0 && len(t.order) > s.db.chunkLimit && pending+writing < t.chunkBytes*2/3; n-- {
		s.evictOldest()
	}
	s.charge()
	s.db.offerFilter(s.filter)
	s.db.budget.hits.Add(s.hits + s.sharedHits.Swap(0))
	s.db.budget.misses.Add(s.misses + s.sharedMisses.Swap(0))
	s.hits, s.misses = 0, 0
	// Trim frees s.whole only by evicting a value, so its memory counts as pending, like the entries that cannot be.
	pending += min(pending, s.whole.bytes())
	u.held, u.pending, u.writing, u.chunks = u.held+s.charged, u.pending+int64(pending), u.writing+int64(writing), u.chunks+int64(len(t.order))
	u.dead += int64(t.deadBytes)
	u.crowded = u.crowded || len(t.order) > s.db.chunkLimit
}

// evict frees a chunk unless the store holds less than floor, and returns the bytes freed.
func (s *Store) evict(floor int64) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.charged
	if before >= floor && len(s.table.order) > 0 {
		s.evictOldest()
		s.charge()
	}
	return before - s.charged
}

func (s *Store) evictOldest() {
	if s.table.evictOldest() {
		s.relyOnDisk()
	}
}

// relyOnDisk notes that some values may now be only on disk, so that reads and scans must look there too.
func (s *Store) relyOnDisk() {
	if s.onDisk {
		s.onlyOnDisk, s.whole = true, orders{}
	}
}

// charge brings the store's part of the budget up to date.
func (s *Store) charge() {
	if held := int64(s.table.bytes() + s.whole.bytes() + s.pending.order.bytes() + s.writing.order.bytes() + len(s.rollback.bytes) + 4*len(s.uncommitted)); held != s.charged {
		s.db.budget.used.Add(held - s.charged)
		s.charged = held
	}
}
