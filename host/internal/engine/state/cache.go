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

// Trim evicts clean entries until the cache fits. It returns false when too
// much is pending for that: commit, checkpoint and trim again.
func (c *Cache) Trim() bool {
	var held, pending, chunks int64
	for _, s := range c.stores {
		u := s.account()
		if u.chunks > int64(c.db.chunkLimit) {
			return false
		}
		held, pending, chunks = held+u.held, pending+u.pending, chunks+u.chunks
	}
	b := &c.db.budget
	if !b.over() || len(c.stores) == 0 {
		return true
	}
	allowed := max(b.limit/b.holders.Load(), held-(b.used.Load()-b.limit))
	if held <= allowed {
		return true
	}
	// Eviction copies what is pending, so it must leave plenty to evict.
	if pending > allowed*2/3 {
		return false
	}
	// Two rounds at most: the first takes away second chances.
	share := held / int64(len(c.stores))
	for tries := 2 * (chunks + 1) * int64(len(c.stores)); held > allowed && tries > 0; tries-- {
		c.hand = (c.hand + 1) % len(c.stores)
		held -= c.stores[c.hand].evict(share / 2)
		share = held / int64(len(c.stores))
	}
	return held <= allowed || pending == 0
}

// usage is one store's part of the cache.
type usage struct{ held, pending, chunks int64 }

// account brings the budget up to date, and reclaims the space that updates left behind.
func (s *Store) account() usage {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := &s.table; t.deadBytes > 4*chunkSize && t.deadBytes > t.chunkBytes/2 {
		for n := len(t.order); n > 0 && t.deadBytes > t.chunkBytes/4; n-- {
			s.evictOldest()
		}
	}
	// Two rounds at most: the first takes away second chances.
	for t, n := &s.table, 2*len(s.table.order); n > 0 && len(t.order) > s.db.chunkLimit && s.pendingBytes < t.chunkBytes*2/3; n-- {
		s.evictOldest()
	}
	s.charge()
	s.db.budget.hits.Add(s.hits)
	s.db.budget.misses.Add(s.misses)
	s.hits, s.misses = 0, 0
	return usage{held: s.charged, pending: int64(s.pendingBytes), chunks: int64(len(s.table.order))}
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
	s.table.evictOldest()
	s.onlyOnDisk = s.onDisk
}

func (s *Store) charge() {
	if held := int64(s.table.bytes() + s.orderBytes + len(s.rollback.bytes) + 4*(len(s.pending)+len(s.uncommitted))); held != s.charged {
		s.db.budget.used.Add(held - s.charged)
		s.charged = held
	}
}
