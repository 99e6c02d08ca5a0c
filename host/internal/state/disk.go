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

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dustin/go-humanize"
)

// The first byte of a Badger key.
const (
	prefixData       = 'd' // generation, space, key
	prefixGarbage    = 'g' // generation
	prefixCheckpoint = 'm' // store id
	prefixSequence   = 's' // number of a transaction
)

const (
	memTableSize = 16 << 20
	// valueThreshold sends larger values to Badger's value log, where they
	// do not count against the size of a transaction.
	valueThreshold = 64 << 10
	// spareDiskBytes covers what Badger may write through its sparse mapped
	// files, where a full disk is a SIGBUS and not an error.
	spareDiskBytes = 8 * memTableSize
)

// change is one write to Badger. A nil value deletes.
type change struct{ key, value []byte }

// disk is the Badger database. It numbers its own transactions, which spares
// each read Badger's tracking of snapshots. None is needed: a key that is being
// written is pending, so its readers get it from the cache.
type disk struct {
	db *badger.DB
	// latest reads the last version of every key.
	latest *badger.Txn
	// dir is empty for a database in memory.
	dir string

	mu       sync.Mutex
	sequence uint64
}

func openDisk(dir string, log *slog.Logger) (*disk, error) {
	opts := badger.DefaultOptions(dir).
		WithInMemory(dir == "").
		WithLogger(badgerLog{log}).
		// Badger's Sync covers only the active memtable, so sync every write.
		// They are few and large.
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithMemTableSize(memTableSize).
		WithNumMemtables(2).
		WithNumCompactors(2).
		WithBaseTableSize(8 << 20).
		WithBaseLevelSize(64 << 20).
		WithValueLogFileSize(128 << 20).
		WithVerifyValueChecksum(true).
		// Uncompressed tables are read straight from the page cache.
		WithCompression(options.None).
		WithBlockCacheSize(0)

	d := &disk{dir: dir}
	if dir != "" {
		opts = opts.WithValueThreshold(valueThreshold)
		if err := os.MkdirAll(dir, 0o750); err != nil {
			return nil, err
		}
		if err := d.checkSpace(0); err != nil {
			return nil, err
		}
		if err := verifyTables(opts); err != nil {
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
	d.db.SetDiscardTs(d.sequence)
	return d, nil
}

func (d *disk) checkSpace(bytes int) error {
	if d.dir == "" {
		return nil
	}
	free, err := freeBytes(d.dir)
	if err != nil {
		return fmt.Errorf("cannot tell the free space of %s: %w", d.dir, err)
	}
	if need := uint64(bytes) + spareDiskBytes; free < need {
		return fmt.Errorf("the disk of %s is full: %s free, %s needed\n  free some space or move state.dir, then start again; Kafka holds all committed state",
			d.dir, humanize.IBytes(free), humanize.IBytes(need))
	}
	return nil
}

// withoutNeedlessDeletes drops the deletes of keys that the disk lacks. Most
// windows and timers come and go between two checkpoints, and their tombstones
// would make every later read slower the longer a store has run.
func (d *disk) withoutNeedlessDeletes(changes []change) ([]change, error) {
	needed := changes[:0]
	for _, c := range changes {
		if c.value == nil {
			if _, err := d.latest.Get(c.key); errors.Is(err, badger.ErrKeyNotFound) {
				continue
			} else if err != nil {
				return nil, d.failed("read", err)
			}
		}
		needed = append(needed, c)
	}
	return needed, nil
}

// write applies changes in order, in as many transactions as it takes.
func (d *disk) write(changes []change) error {
	for len(changes) > 0 {
		count, cost := 0, 0
		for count < len(changes) && cost < flushCost {
			cost += writeCost(len(changes[count].key), len(changes[count].value))
			count++
		}
		if err := d.writeAtomically(changes[:count]); err != nil {
			return err
		}
		changes = changes[count:]
	}
	return nil
}

// writeAtomically applies all of changes or none, and durably.
func (d *disk) writeAtomically(changes []change) error {
	bytes := 0
	for _, c := range changes {
		bytes += len(c.key) + len(c.value)
	}
	if err := d.checkSpace(bytes); err != nil {
		return err
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	txn := d.db.NewTransactionAt(d.sequence, true)
	defer txn.Discard()
	for _, batch := range [][]change{changes, sequenceChanges(d.sequence + 1)} {
		for _, c := range batch {
			if err := apply(txn, c); err != nil {
				return d.failed("write", err)
			}
		}
	}
	if err := txn.CommitAt(d.sequence+1, nil); err != nil {
		return d.failed("write", err)
	}
	d.sequence++
	d.db.SetDiscardTs(d.sequence)
	return nil
}

func apply(txn *badger.Txn, c change) error {
	if c.value == nil {
		return txn.Delete(c.key)
	}
	return txn.Set(c.key, c.value)
}

// get appends the value of key to dst, which it returns as it is when there
// is none. No stored value is empty.
func (d *disk) get(key, dst []byte) ([]byte, error) {
	item, err := d.latest.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return dst, nil
	}
	if err == nil {
		dst, err = d.value(item, dst)
	}
	return dst, d.failed("read", err)
}

func (d *disk) value(item *badger.Item, dst []byte) ([]byte, error) {
	value, err := item.ValueCopy(dst[:0])
	if err == nil && len(value) == 0 {
		// Badger only logs a value log that it cannot read.
		err = errors.New("a value is missing")
	}
	return value, err
}

// each visits the entries under prefix in order, while visit returns true.
func (d *disk) each(prefix []byte, visit func(key, value []byte) bool) error {
	cursor := d.open(prefix, prefix, false)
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

func (d *disk) open(prefix, start []byte, reverse bool) *diskCursor {
	opts := badger.IteratorOptions{Reverse: reverse}
	if !reverse {
		opts.Prefix = prefix
	}
	it := d.latest.NewIterator(opts)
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

func generationKey(prefix byte, generation uint32) []byte {
	return binary.BigEndian.AppendUint32([]byte{prefix}, generation)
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
