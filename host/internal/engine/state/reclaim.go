package state

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Badger compacts only when new writes make it. If writes slow down after many deletes, the deleted data would stay on
// disk for good. So the janitor then flattens the database: it compacts all of it.
const (
	reclaimInterval = time.Minute
	// recountInterval is how often the value log is searched for garbage that overwrites have left, which is not counted.
	recountInterval = time.Hour
	// quietBytes is the most that may be written in a reclaimInterval for the database to count as quiet. More than
	// that sets off Badger's own compactions.
	quietBytes = memTableSize
	// Flattening needs at least minDeadBytes of deleted entries, and at least 1/deadDiskShare of the database. So its
	// work is in proportion to the deletes.
	minDeadBytes, deadDiskShare = 4 << 20, 3
	// maxFlattenBytes is the size of the largest database that is flattened. Flattening cannot be interrupted, and a
	// thread that waited long for it could lose its tasks.
	maxFlattenBytes = 2 << 30
	// flattenAllowance is how much may be written during a flattening before writes must wait. Badger would never
	// finish if they kept coming.
	flattenAllowance = 4 * memTableSize
)

// flattening is a compaction of the whole database that is under way.
type flattening struct {
	// writesUntil is the value of disk.writtenBytes beyond which writes wait for done.
	writesUntil int64
	done        chan struct{}
}

// deadSize is what a delete of item leaves for a compaction to free: the entry and its tombstone.
func deadSize(item *badger.Item) int64 {
	size := int(item.EstimatedSize() - item.KeySize())
	if item.UserMeta() == userMetaInValueLog {
		// The size is only an estimate, so an error is ignored. A read of the value would report it.
		ref, _ := refOf(item)
		size = int(ref.size)
	}
	return deadSizeOf(int(item.KeySize()), size)
}

func deadSizeOf(keyLen, valueLen int) int64 {
	const overhead = 32
	return int64(2*keyLen + valueLen + overhead)
}

// reclaimIfDue collects the value log and flattens the database, if they have enough garbage. The janitor calls it
// once in each reclaimInterval.
func (db *DB) reclaimIfDue(ctx context.Context) error {
	d := db.disk
	before := db.writtenAtLastReclaim
	defer func() { db.writtenAtLastReclaim = d.writtenBytes.Load() }()
	isBusy := d.writtenBytes.Load()-before > quietBytes
	db.reclaims++
	if db.reclaims%int(recountInterval/reclaimInterval) == 0 {
		// A write does not know the size of the value that it replaces, so any file may have become garbage.
		d.values.churn.Add(d.values.kept.Swap(0))
	} else if isBusy {
		return nil
	}
	if err := d.collectValuesIfDue(ctx, deadDiskShare); err != nil || isBusy {
		return err
	}
	dead := d.deadBytes.Load()
	if d.dir == "" || !isWorthFlattening(dead, db.DiskBytes()) {
		return nil
	}
	// If no other level has tables, Flatten ignores level 0 until that level is full. So fill it.
	for more := true; more; more = d.hasOnlyUnfilledLevelZero() {
		if err := d.flushMemTable(ctx); err != nil {
			return err
		}
	}
	f := &flattening{writesUntil: d.writtenBytes.Load() + flattenAllowance, done: make(chan struct{})}
	d.flattening.Store(f)
	err := d.db.Flatten(1)
	close(f.done)
	if err != nil {
		return d.failed("compact", err)
	}
	d.deadBytes.Add(-dead)
	// An empty write stores the new deadBytes, as every write does.
	return d.write(nil)
}

func isWorthFlattening(deadBytes, diskBytes int64) bool {
	return deadBytes >= max(minDeadBytes, diskBytes/deadDiskShare) && diskBytes <= maxFlattenBytes
}

func (d *disk) awaitFlattening() {
	if f := d.flattening.Load(); f != nil && d.writtenBytes.Load() > f.writesUntil {
		<-f.done
	}
}

func (d *disk) hasOnlyUnfilledLevelZero() bool {
	tables := d.db.Tables()
	return len(tables) < d.db.Opts().NumLevelZeroTables && !slices.ContainsFunc(tables, func(t badger.TableInfo) bool { return t.Level > 0 })
}

// flushMemTable makes Badger turn its memtable into a table, by writing filler until the memtable is full. Badger's
// only call that would do so is DropPrefix, which stops all reads. Each batch of filler ends by deleting its one key.
func (d *disk) flushMemTable(ctx context.Context) error {
	key := []byte{prefixFiller}
	filler := append(slices.Repeat([]change{{key: key, value: make([]byte, valueThreshold/2)}}, 16), change{key: key})
	old, err := d.memTableLogs()
	isOld := func(name string) bool { return slices.Contains(old, name) }
	for logs := old; err == nil && slices.ContainsFunc(logs, isOld); logs, err = d.memTableLogs() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !isOld(logs[len(logs)-1]) {
			time.Sleep(10 * time.Millisecond)
		} else if err := d.write(filler); err != nil {
			return err
		}
	}
	return err
}

// memTableLogs returns the name of each memtable's log file, the newest last.
func (d *disk) memTableLogs() (names []string, err error) {
	files, err := os.ReadDir(d.dir)
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".mem") {
			names = append(names, file.Name())
		}
	}
	// The names are numbers that can outgrow their zero padding, so a longer name is a later one.
	slices.SortStableFunc(names, func(a, b string) int { return len(a) - len(b) })
	return names, d.failed("list", err)
}
