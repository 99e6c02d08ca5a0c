package state

import (
	"slices"
	"sync/atomic"
)

// budget is the one byte budget of a process.
type budget struct {
	limit int64
	used  atomic.Int64
	// holders counts the caches that have stores.
	holders      atomic.Int64
	hits, misses atomic.Int64
	// filterBytes is what the keyFilters take, which is not part of used.
	filterBytes atomic.Int64
}

func (b *budget) over() bool { return b.used.Load() > b.limit }

// roomForReads lets reads overshoot a little, until their cache is next trimmed.
func (b *budget) roomForReads() bool { return b.used.Load() < b.limit+b.limit/4 }

// Cache is the stores that one goroutine writes. It may use any part of the
// budget that is free, and gives back down to an equal share.
type Cache struct {
	db     *DB
	stores []*Store
	// hand is the next store to evict from.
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

// A full cache asks for a checkpoint once beginShare of it is pending, so that the thread can fill the rest while that
// is written. At waitShare it waits for the disk: eviction copies what is pending, so it must leave plenty to evict.
const beginShare, waitShare = 0.4, 0.8

// Once a deadShare-th of a full cache is dead entries, it gains room from those alone.
const deadShare = 8

// reclaimChunks bounds the time that one trim spends on a store's dead entries.
const reclaimChunks = 64

// Trim evicts clean entries until the cache fits. It returns false when too much
// is pending: commit, begin a checkpoint of every store, and trim again.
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
	// Two rounds at most: the first takes away second chances.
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

// allowance is how much the cache may keep, given that it holds that much.
func (c *Cache) allowance(held int64) int64 {
	b := &c.db.budget
	if !b.over() || len(c.stores) == 0 {
		return held
	}
	return max(b.limit/b.holders.Load(), held-(b.used.Load()-b.limit))
}

// endCheckpoints leaves a failure for the next checkpoint to report.
func (c *Cache) endCheckpoints(wait bool) {
	for _, s := range c.stores {
		if wait {
			_ = s.AwaitCheckpoint()
		} else {
			_, _ = s.Checkpointing()
		}
	}
}

// usage is what some stores take of the cache. Of that, writing is what their checkpoints
// are writing, and pending what is left for the next. Crowded says that one has too many chunks.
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

// account brings the budget up to date, and reclaims some of the space that updates left behind.
func (s *Store) account(u *usage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t, pending, writing := &s.table, s.pending.memory(), s.writing.memory()
	for n := reclaimChunks; n > 0 && t.deadBytes > 4*chunkSize && t.deadBytes > t.chunkBytes/2; n-- {
		s.evictOldest()
	}
	// Two rounds at most: the first takes away second chances.
	for n := 2 * len(t.order); n > 0 && len(t.order) > s.db.chunkLimit && pending+writing < t.chunkBytes*2/3; n-- {
		s.evictOldest()
	}
	s.charge()
	s.db.offerFilter(s.filter)
	s.db.budget.hits.Add(s.hits + s.sharedHits.Swap(0))
	s.db.budget.misses.Add(s.misses + s.sharedMisses.Swap(0))
	s.hits, s.misses = 0, 0
	// The order of all keys stays until a value can be evicted, so it counts with those that cannot.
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

// relyOnDisk notes that the cache may no longer have every value.
func (s *Store) relyOnDisk() {
	if s.onDisk {
		s.onlyOnDisk, s.whole = true, orders{}
	}
}

func (s *Store) charge() {
	if held := int64(s.table.bytes() + s.whole.bytes() + s.pending.order.bytes() + s.writing.order.bytes() + len(s.rollback.bytes) + 4*len(s.uncommitted)); held != s.charged {
		s.db.budget.used.Add(held - s.charged)
		s.charged = held
	}
}
