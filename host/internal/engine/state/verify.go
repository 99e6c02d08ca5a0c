package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// errDamaged marks a database that must be rebuilt.
var errDamaged = errors.New("the local database is damaged")

// damaged wraps err in errDamaged, unless err comes from the operating system, where a rebuild would not help. A
// missing or emptied file does count as damage.
func damaged(err error) error {
	// Mapping a file that has been emptied gives EINVAL.
	if errno, ok := errors.AsType[syscall.Errno](err); ok && errno != syscall.EINVAL && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

// verifyTables checks every checksum before Badger sees the files. Badger
// panics in a goroutine of its own on a bad index, and reads a bad block as
// "not found".
func (d *disk) verifyTables(opts badger.Options) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a table cannot be read: %.80v", cause)
		}
	}()
	file, err := os.Open(filepath.Join(opts.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return d.verifyNew()
	} else if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, opts.ExternalMagicVersion, opts)
	if err != nil {
		return err
	}
	for id := range manifest.Tables {
		mapped, err := z.OpenMmapFile(table.NewFilename(id, opts.Dir), os.O_RDWR, 0)
		if err != nil {
			return err
		}
		// OpenTable closes the file when it fails.
		opened, err := table.OpenTable(mapped, table.Options{ChkMode: options.OnTableRead, BlockSize: opts.BlockSize})
		if err != nil {
			return err
		}
		if err := opened.Close(-1); err != nil {
			return err
		}
	}
	return nil
}

// verifyNew checks that a folder with no manifest has no memtable's log either. Badger would take the folder for new,
// drop all its tables, and still replay the log. verifySequence misses that if the log has sequenceWindow writes.
func (d *disk) verifyNew() error {
	logs, err := d.memTableLogs()
	if len(logs) > 0 {
		return errors.New("its manifest is missing")
	}
	return err
}

// openValueFiles opens the files of the value log, and checks them against their records in Badger. It removes the
// files that have no record, which a crash may have left.
func (d *disk) openValueFiles() error {
	log := d.values
	files, err := d.valueFiles()
	if err != nil || d.dir == "" {
		return err
	}
	known := map[string]bool{}
	for _, extent := range files {
		file, err := os.Open(log.path(extent.file))
		if err != nil {
			return err
		}
		log.add(extent.file, file)
		sum := crc32.New(castagnoli)
		if _, err := io.CopyN(sum, file, int64(extent.size)); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		} else if sum.Sum32() != extent.checksum {
			return fmt.Errorf("%s has a wrong checksum", file.Name())
		}
		// The garbage in the file is unknown, so count all of the file towards the next collection.
		log.churn.Add(int64(extent.size))
		log.extent, known[filepath.Base(file.Name())] = extent, true
	}
	entries, err := os.ReadDir(d.dir)
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == valueFileSuffix && !known[name] {
			err = errors.Join(err, os.Remove(filepath.Join(d.dir, name)))
		}
	}
	return err
}

// sequenceWindow is how many of the latest writes keep their sequence number in the database. Badger silently drops
// the rest of a damaged log file and goes on with the next, which could leave a checkpoint without its data. A gap in
// the numbers reveals that.
const sequenceWindow = 1 << 14

func sequenceKey(n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{prefixSequence}, n)
}

// sequenceChanges returns the changes that record write n, with deadBytes as its value, and forget the oldest number.
func sequenceChanges(n uint64, deadBytes int64) []change {
	changes := []change{{key: sequenceKey(n), value: binary.AppendUvarint(nil, uint64(deadBytes))}}
	if n > sequenceWindow {
		changes = append(changes, change{key: sequenceKey(n - sequenceWindow)})
	}
	return changes
}

// verifySequence returns the number of the last whole write, and restores deadBytes.
func (d *disk) verifySequence() (uint64, error) {
	var last, count uint64
	err := d.each([]byte{prefixSequence}, func(key, value []byte) bool {
		dead, _ := binary.Uvarint(value)
		d.deadBytes.Store(int64(dead))
		last = binary.BigEndian.Uint64(key[1:])
		count++
		return true
	})
	if err == nil && count != min(last, sequenceWindow) {
		err = fmt.Errorf("only %d of its last %d writes are there", count, min(last, sequenceWindow))
	}
	return last, err
}
