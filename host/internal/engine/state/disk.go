package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
)

// The first byte of a Badger key. The comments say what follows that byte.
const (
	prefixData       = 'd' // keyspace, space, key
	prefixFiller     = 'f' // nothing
	prefixGarbage    = 'g' // keyspace
	prefixLarge      = 'l' // the key that owns the value
	prefixCheckpoint = 'm' // store id
	prefixSequence   = 's' // number of a write
	prefixValueFile  = 'v' // number of a file of the value log
)

const (
	memTableSize = 16 << 20
	// Level 0 is compacted once it has a number of tables between these bounds. The size of the cache decides the number.
	minLevelZeroTables, maxLevelZeroTables = 5, 24
	// valueThreshold is the size from which Badger would put a value in its own value log. Badger counts no value as
	// larger than this in the size of a transaction.
	valueThreshold = 64 << 10
	// minSpareBytes is the least that spareBytes asks for.
	minSpareBytes = 8 * memTableSize
)

// disk is the Badger database. It gives its writes their versions itself (Badger's managed mode), so that reads avoid
// the cost of tracking snapshots. No snapshot is needed: a key that is being written is read from the cache.
type disk struct {
	db *badger.DB
	// latest reads the last version of every key.
	latest *badger.Txn
	// dir is empty for a database in memory.
	dir    string
	values *valueLog

	// mu keeps work from being queued once closed is set.
	mu     sync.Mutex
	closed bool
	queue  chan *receipt
	// sequence is the number of the last complete write, and version is the last Badger version in use. They can
	// differ, because a write that a crash cut short uses up a version too.
	sequence, version uint64

	// writtenBytes counts the bytes written since the database was opened. deadBytes estimates the garbage that deletes
	// have left since the database was last flattened.
	writtenBytes, deadBytes atomic.Int64
	flattening              atomic.Pointer[flattening]
}

func openDisk(dir string, cacheBytes int64, log *slog.Logger) (*disk, error) {
	// A large cache suggests large state and large checkpoints, so Badger's upper levels grow with it. Compactions then
	// copy each value far less often, at the price of more overwritten values on disk.
	levelZeroTables := min(max(2*cacheBytes/memTableSize, minLevelZeroTables), maxLevelZeroTables)
	opts := badger.DefaultOptions(dir).
		WithInMemory(dir == "").
		WithLogger(badgerLog{log}).
		// Badger's Sync covers only the active memtable, so sync every write. That is cheap, since writes are few and large.
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithMemTableSize(memTableSize).
		WithNumMemtables(2).
		WithNumLevelZeroTables(int(levelZeroTables)).
		WithNumLevelZeroTablesStall(int(levelZeroTables) + 10).
		WithNumCompactors(2).
		WithBaseTableSize(8 << 20).
		WithBaseLevelSize(min(max(4*cacheBytes, 64<<20), 1<<30)).
		WithValueLogFileSize(128 << 20).
		WithVerifyValueChecksum(true).
		// Uncompressed tables are read straight from the page cache.
		WithCompression(options.None).
		WithBlockCacheSize(0)

	d := &disk{dir: dir, values: newValueLog(dir), queue: make(chan *receipt, queueLength)}
	if dir != "" {
		opts = opts.WithValueThreshold(valueThreshold)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return nil, err
		}
		if err := d.checkSpace(nil); err != nil {
			return nil, err
		}
		if err := d.verifyTables(opts); err != nil {
			return nil, damaged(err)
		}
	}
	var err error
	if d.db, err = badger.OpenManaged(opts); err != nil {
		return nil, damaged(err)
	}
	d.latest = d.db.NewTransactionAt(math.MaxUint64, false)
	if d.sequence, err = d.verifySequence(); err != nil {
		return nil, errors.Join(damaged(err), d.db.Close())
	}
	if err := d.openValueFiles(); err != nil {
		return nil, errors.Join(damaged(err), d.values.close(), d.db.Close())
	}
	d.version = d.db.MaxVersion()
	d.db.SetDiscardTs(d.version)
	go d.runWriter()
	return d, nil
}

func (d *disk) close() error {
	err := errors.Join(d.stopWriter(), d.values.close())
	if d.checkSpace(nil) != nil {
		// Closing writes a table, which on a full disk is a SIGBUS. Badger's log
		// has every write, so the next start recovers as after a crash.
		return err
	}
	return errors.Join(err, d.db.Close())
}

// spareBytes is the free space that Badger may need: the next memtables, and a copy of level 0 and of the level that it
// is compacted into. Badger writes through sparse mapped files, where a full disk is a SIGBUS and not an error.
func (d *disk) spareBytes() int64 {
	spare := int64(4 * memTableSize)
	if d.db != nil {
		for _, level := range d.db.Levels() {
			if level.Level == 0 || level.IsBaseLevel {
				spare += level.Size
			}
		}
	}
	return max(spare, minSpareBytes)
}

func (d *disk) checkSpace(changes []change) error {
	if d.dir == "" {
		return nil
	}
	free, err := freeBytes(d.dir)
	if err != nil {
		return fmt.Errorf("cannot tell the free space of %s: %w", d.dir, err)
	}
	need := uint64(d.spareBytes())
	for _, c := range changes {
		need += uint64(len(c.key) + len(c.value))
	}
	if free < need {
		return fmt.Errorf("the disk of %s is full: %s free, %s needed\n  free some space or move state.dir, then start again; Kafka holds all committed state",
			d.dir, humanize.IBytes(free), humanize.IBytes(need))
	}
	return nil
}

// get returns nil when key has no value. No stored value is empty.
func (d *disk) get(key []byte) (value []byte, err error) {
	// The janitor may move or delete a large value between the read of its reference and the read of the value.
	for range 3 {
		var item *badger.Item
		item, err = d.latest.Get(key)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil, nil
		} else if err == nil {
			value, err = d.value(item, nil)
		}
		if !errors.Is(err, errValueMissing) {
			break
		}
	}
	return value, d.failed("read", err)
}

// each visits the entries under prefix in order, while visit returns true.
func (d *disk) each(prefix []byte, visit func(key, value []byte) bool) error {
	cursor := d.open(prefix, prefix)
	defer cursor.close()
	for ; cursor.valid(); cursor.next() {
		value, err := cursor.value()
		if err != nil {
			return err
		}
		if !visit(cursor.key(), value) {
			break
		}
	}
	return nil
}

func (d *disk) failed(verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot %s local state in %s: %w\n  check the disk; deleting that folder is safe, and rebuilds it from Kafka", verb, d.dir, err)
}

// diskCursor walks the keys under one prefix.
type diskCursor struct {
	disk    *disk
	it      *badger.Iterator
	prefix  []byte
	scratch []byte
}

func (d *disk) open(prefix, start []byte) *diskCursor {
	it := d.latest.NewIterator(badger.IteratorOptions{Prefix: prefix})
	it.Seek(start)
	return &diskCursor{disk: d, it: it, prefix: prefix}
}

func (c *diskCursor) valid() bool { return c.it.ValidForPrefix(c.prefix) }
func (c *diskCursor) next()       { c.it.Next() }
func (c *diskCursor) key() []byte { return c.it.Item().Key() }

func (c *diskCursor) value() (value []byte, err error) {
	c.scratch, err = c.disk.value(c.it.Item(), c.scratch)
	return c.scratch, c.disk.failed("read", err)
}

func (c *diskCursor) close() { c.it.Close() }

func keyspaceKey(prefix byte, keyspace uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{prefix}, keyspace)
}

// badgerLog keeps Badger's routine chatter at debug level.
type badgerLog struct{ log *slog.Logger }

func (l badgerLog) Errorf(format string, args ...any)   { l.log.Error(badgerLine(format, args)) }
func (l badgerLog) Warningf(format string, args ...any) { l.log.Warn(badgerLine(format, args)) }
func (l badgerLog) Infof(format string, args ...any)    { l.log.Debug(badgerLine(format, args)) }
func (l badgerLog) Debugf(string, ...any)               {}

func badgerLine(format string, args []any) string {
	return "Badger: " + strings.TrimSpace(fmt.Sprintf(format, args...))
}
