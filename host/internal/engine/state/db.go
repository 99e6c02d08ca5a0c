package state

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// GlobalPartition is the Partition in the ID of a global store.
const GlobalPartition = -1

// ID names a store of a task, or a global store.
type ID struct {
	Name      string `json:"name"`
	Partition int32  `json:"partition"`
}

func (id ID) String() string {
	if id.Partition == GlobalPartition {
		return id.Name
	}
	return id.Name + "[" + strconv.Itoa(int(id.Partition)) + "]"
}

// saved is what the database records about one store. The names in its JSON are a stored format.
type saved struct {
	ID         ID         `json:"id"`
	Keyspace   uint32     `json:"generation"`
	Checkpoint Checkpoint `json:"checkpoint"`

	open     *Store
	lastUsed time.Time
}

func (s *saved) key() []byte {
	return append([]byte{prefixCheckpoint}, s.ID.String()...)
}

// DB holds the stores of one process.
type DB struct {
	disk   *disk
	budget budget
	// chunkLimit is the most chunks that a store may keep at a trim, whatever the budget.
	chunkLimit int
	log        *slog.Logger

	mu           sync.Mutex
	stores       map[ID]*saved
	lastKeyspace uint32

	// flushes tracks the checkpoints under way. Each takes one of flushSlots, which bounds their memory and CPU.
	flushes    sync.WaitGroup
	flushSlots chan struct{}

	garbage      chan struct{}
	filterBuilds chan *keyFilter
	stopJanitor  context.CancelFunc
	janitor      sync.WaitGroup
	// writtenAtLastReclaim is what disk.writtenBytes was when reclaimIfDue last returned.
	writtenAtLastReclaim int64
	// reclaims counts the calls to reclaimIfDue.
	reclaims int
}

// Open opens the database in dir, or a new one when that is damaged. A nil dir
// keeps everything in memory.
func Open(dir *Dir, cacheBytes int64, log *slog.Logger) (*DB, error) {
	path := ""
	if dir != nil {
		if err := dir.raiseFormat(); err != nil {
			return nil, err
		}
		path = filepath.Join(dir.Path, databaseDir)
	}
	d, err := openDisk(path, cacheBytes, log)
	if errors.Is(err, errDamaged) {
		log.Warn("Rebuilding all local state from Kafka", "dir", path, "cause", err)
		if err = os.RemoveAll(path); err == nil {
			d, err = openDisk(path, cacheBytes, log)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open local state: %w", err)
	}

	db := &DB{disk: d, chunkLimit: maxChunks / 4 * 3, log: log, stores: map[ID]*saved{}, garbage: make(chan struct{}, 1), filterBuilds: make(chan *keyFilter, 1)}
	db.budget.limit, db.flushSlots = cacheBytes, make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2))
	if err := db.load(); err != nil {
		return nil, errors.Join(err, d.close())
	}
	var ctx context.Context
	ctx, db.stopJanitor = context.WithCancel(context.Background())
	db.janitor.Go(func() { db.runJanitor(ctx) })
	return db, nil
}

func (db *DB) load() error {
	var bad error
	var unfinished []*saved
	err := db.disk.each([]byte{prefixCheckpoint}, func(_, value []byte) bool {
		s := &saved{lastUsed: time.Now()}
		bad = json.Unmarshal(value, s)
		if s.Checkpoint.CaughtUp.IsZero() {
			unfinished = append(unfinished, s)
		} else {
			db.stores[s.ID] = s
		}
		db.lastKeyspace = max(db.lastKeyspace, s.Keyspace)
		return bad == nil
	})
	if err = errors.Join(err, db.disk.failed("read", bad)); err != nil {
		return err
	}
	for _, s := range unfinished {
		if err := db.retire(s.Keyspace, change{key: s.key()}); err != nil {
			return err
		}
	}
	return db.disk.each([]byte{prefixGarbage}, func(key, _ []byte) bool {
		db.lastKeyspace = max(db.lastKeyspace, binary.BigEndian.Uint32(key[1:]))
		return true
	})
}

// Close closes the database. What no checkpoint has written is lost.
func (db *DB) Close() error {
	db.stopJanitor()
	db.flushes.Wait()
	db.janitor.Wait()
	return db.disk.close()
}

// Restart forgets all that is not on disk, as a process does when it is killed
// and started again. The stores that were open must not be used any more.
func (db *DB) Restart() error {
	db.flushes.Wait()
	if err := db.disk.enqueue(func() error { return nil }).wait(); err != nil {
		return err
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	clear(db.stores)
	db.budget.used.Store(0)
	db.budget.holders.Store(0)
	db.budget.filterBytes.Store(0)
	return db.load()
}

// Positions gives, for each local store, the sum of the next offsets to apply.
func (db *DB) Positions() map[ID]int64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	positions := make(map[ID]int64, len(db.stores))
	for id, s := range db.stores {
		if s.open != nil {
			positions[id] = s.open.position.Load()
		} else {
			positions[id] = s.Checkpoint.sum()
		}
	}
	return positions
}

// RemoveUnused deletes the stores that are closed, and were last open no later than before.
func (db *DB) RemoveUnused(before time.Time) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	for id, s := range db.stores {
		if s.open != nil || s.lastUsed.After(before) {
			continue
		}
		if err := db.retire(s.Keyspace, change{key: s.key()}); err != nil {
			return err
		}
		delete(db.stores, id)
		db.log.Info("Removed local state that is no longer used", "store", id.String())
	}
	return nil
}

// Usage is what the cache takes, and how well it works.
type Usage struct {
	CacheBytes             int64
	CacheHits, CacheMisses int64
}

// Usage may be called from any goroutine.
func (db *DB) Usage() Usage {
	return Usage{
		CacheBytes:  db.budget.used.Load(),
		CacheHits:   db.budget.hits.Load(),
		CacheMisses: db.budget.misses.Load(),
	}
}
