package state

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// space is the first byte of every key within a store and its changelog. It separates the data from the timers and notes.
type space = byte

const (
	spaceData space = iota
	spaceTimers
	spaceCount
)

// Options says how a store treats its values.
type Options struct {
	// TTL, when not zero, expires a value that long after its last write, by
	// stream time or by WallClock.
	TTL       time.Duration
	WallClock bool
}

// Store is an ordered map of keys to values. Only the goroutine of its Cache
// may change it. Any goroutine may read it, and sees uncommitted changes too.
type Store struct {
	ID    ID
	db    *DB
	cache *Cache
	saved *saved
	opts  Options
	// migration, like opts, changes only under mu.
	migration Migration

	// progress is how far the committed data has come in the feed, whether or not that data is on disk. position is the
	// sum of its offsets, for other goroutines to read.
	progress Checkpoint
	position atomic.Int64
	// checkpointed is the progress at which the last checkpoint began. flush is that checkpoint, until it has ended.
	checkpointed Checkpoint
	flush        *flush
	// undo can take back the writes since the last Keep, and rollback those since the last commit.
	undo, rollback undoLog
	sweep          sweep

	// gaps has its own lock, since scans change it while they hold mu only for reading.
	gapsMu sync.Mutex
	gaps   gaps

	mu sync.RWMutex
	// sharedHits and sharedMisses count the reads that held mu only for reading.
	sharedHits, sharedMisses atomic.Int64

	prefix []byte
	filter *keyFilter
	// onDisk says that the disk may have entries of this store, and onlyOnDisk that it may have some that the cache lacks.
	onDisk, onlyOnDisk bool
	// diskChanges rises at each checkpoint and Discard. If it rises during a read of the disk, the result is not cached.
	diskChanges int
	table       hashTable
	// uncommitted holds the hashes of the entries that have flagUncommitted.
	uncommitted []uint32
	// pending is what the next checkpoint will write, and writing is what the checkpoint under way is writing.
	pending, writing pendingSet
	// whole holds the sorted keys of all values, for as long as the cache has them all. A scan then need not read the disk.
	whole        orders
	charged      int64
	hits, misses int64
	key, value   []byte
}

// Open opens a store, which is empty when the disk has no checkpoint for it.
func (c *Cache) Open(id ID, opts Options) (*Store, error) {
	db := c.db
	db.mu.Lock()
	defer db.mu.Unlock()
	record := db.stores[id]
	if record == nil {
		db.lastKeyspace++
		record = &saved{ID: id, Keyspace: db.lastKeyspace}
		db.stores[id] = record
	}
	if record.open != nil {
		return nil, fmt.Errorf("store %s is already open", id)
	}
	return c.open(record, opts), nil
}

// open must be called with DB.mu held.
func (c *Cache) open(record *saved, opts Options) *Store {
	s := &Store{ID: record.ID, db: c.db, cache: c, saved: record, opts: opts, migration: Migration{Version: 1}}
	record.open = s
	s.Discard()
	c.add(s)
	return s
}

// SetOptions changes the options of an open store.
func (s *Store) SetOptions(opts Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if opts != s.opts {
		s.opts, s.sweep = opts, sweep{}
	}
}

// Close closes the store, and drops all that no checkpoint has written.
func (s *Store) Close() {
	s.Discard()
	s.cache.remove(s)
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	s.saved.open, s.saved.lastUsed = nil, time.Now()
}

// Discard takes the store back to its last checkpoint.
func (s *Store) Discard() {
	// The error can be ignored: after a failure the disk refuses all writes, so the next checkpoint reports it.
	_ = s.AwaitCheckpoint()
	s.flush, s.checkpointed = nil, s.saved.Checkpoint
	s.setProgress(s.saved.Checkpoint.clone())
	s.undo, s.rollback, s.sweep = undoLog{}, undoLog{}, sweep{}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.prefix = keyspaceKey(prefixData, s.saved.Keyspace)
	s.db.closeFilter(s.filter)
	s.filter = &keyFilter{prefix: s.prefix}
	s.onDisk = !s.saved.Checkpoint.CaughtUp.IsZero()
	s.onlyOnDisk = s.onDisk
	s.diskChanges++
	s.table, s.whole, s.gaps = hashTable{}, orders{}, nil
	s.uncommitted, s.pending, s.writing = nil, pendingSet{}, pendingSet{}
	s.charge()
}

// fullKey returns key with its space in front, in a buffer that is valid until s.mu is released.
func (s *Store) fullKey(in space, key []byte) []byte {
	s.key = append(append(s.key[:0], in), key...)
	return s.key
}

// read returns the stored form of key's value, which is empty if there is none, and is valid while s.mu is held. The
// caller must hold s.mu for writing. read releases it while it waits for the disk.
func (s *Store) read(key []byte) ([]byte, error) {
	hash := hashKey(key)
	if e, _ := s.table.find(hash, key); e != nil {
		s.hits++
		e[0] |= flagUsed
		return e.value(), nil
	}
	s.misses++
	if !s.onlyOnDisk || s.filter.lacks(key) {
		return nil, nil
	}

	// Other readers of a global go on while this one waits for the disk.
	diskKey := append(append(make([]byte, 0, len(s.prefix)+len(key)), s.prefix...), key...)
	key = diskKey[len(s.prefix):]
	seen := s.diskChanges
	s.mu.Unlock()
	stored, err := s.db.disk.get(diskKey)
	s.mu.Lock()
	if err != nil {
		return nil, err
	}
	if stored == nil {
		s.filter.absentReads.Add(1)
	}
	if e, _ := s.table.find(hash, key); e == nil && seen == s.diskChanges && s.db.budget.roomForReads() && len(s.table.order) <= s.db.chunkLimit {
		s.table.insert(hash, key, stored, status{})
		s.charge()
	}
	return stored, nil
}

// readShared is read for a caller that holds s.mu only for reading. done is false if read would have to change the
// cache, and the caller must then use read.
func (s *Store) readShared(in space, key []byte) (stored []byte, done bool) {
	var buffer [128]byte
	key = append(append(buffer[:0], in), key...)
	switch e, _ := s.table.find(hashKey(key), key); {
	case e != nil && e[0]&flagUsed != 0:
		s.sharedHits.Add(1)
		return e.value(), true
	case e == nil && (!s.onlyOnDisk || s.filter.lacks(key)):
		s.sharedMisses.Add(1)
		return nil, true
	default:
		return nil, false
	}
}

// ErrTooManyWrites means that one record's writes to a global store would not
// fit in the transaction that must hold them.
var ErrTooManyWrites = errors.New("a record may write about 1 MiB to a global store, counting 96 bytes for each write and at most 64 KiB of each value")

// write changes a key in a way that Undo can take back. An empty value deletes.
func (s *Store) write(key, stored []byte) error {
	flags := flagUncommitted
	if len(stored) > 0 {
		// A deleted key is seldom read again, so only a value gets flagUsed, which delays eviction.
		flags |= flagUsed
	}
	if s.ID.Partition == GlobalPartition {
		flags &^= flagUncommitted
		s.undo.cost += writeCost(len(key), len(stored))
		if s.undo.cost > attemptCost {
			return ErrTooManyWrites
		}
	}
	hash := hashKey(key)
	e, index := s.table.find(hash, key)
	s.undo.remember(key, e)
	disk := s.diskStateOf(key, e)
	if flags&flagUncommitted != 0 {
		s.rememberCommitted(key, e)
		if isUnlogged(e, disk) {
			flags |= flagUnlogged
		}
	}
	s.set(hash, e, index, key, stored, status{s.table.round(), flags, disk})
	return nil
}

// isUnlogged reports whether the key of e, which may be nil, is known to have had no value at the last commit.
func isUnlogged(e entry, disk diskState) bool {
	switch {
	case e == nil:
		return disk == diskLacks
	case e[0]&flagUncommitted != 0:
		return e[0]&flagUnlogged != 0
	default:
		return len(e.value()) == 0
	}
}

// set is the only place where an entry's value changes, so that s.uncommitted and the pending sets stay in step.
func (s *Store) set(hash uint32, e entry, index int, key, stored []byte, st status) {
	if st.flags&flagUncommitted != 0 && (e == nil || e[0]&flagUncommitted == 0) {
		s.uncommitted = append(s.uncommitted, hash)
	}
	s.updatePending(e, key, stored, st.round)
	if e == nil {
		s.table.insert(hash, key, stored, st)
	} else {
		s.table.update(e, index, stored, st)
	}
}

// forget removes an entry that find returned, and leaves its key as the disk has it.
func (s *Store) forget(e entry, index int) {
	s.updatePending(e, e.key(), nil, 0)
	s.table.remove(e, index)
}
