package state

import (
	"bytes"
	"context"
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// minLiveFileBytes is the least live data that a file must have to survive a collection, so small files do not pile up.
const minLiveFileBytes = 1 << 20

// collectValuesIfDue collects the value log's garbage once the bytes written and deleted since the last collection
// reach 1/share of the database. That bounds the cost of collections, each of which reads every key.
func (d *disk) collectValuesIfDue(ctx context.Context, share int64) error {
	size := d.values.kept.Load()
	for _, level := range d.db.Levels() {
		size += level.Size
	}
	churn := d.values.churn.Load()
	if d.values.isEmpty() || churn < max(minDeadBytes, size/share) {
		return nil
	}
	err := d.collectValues(ctx)
	if err != nil {
		// Restore the count, so that the collection is still due.
		d.values.churn.Add(churn)
	}
	return err
}

// collectValues removes the files of the value log that are more than half garbage, or have less than
// minLiveFileBytes of live values. It first writes those values again. These are ordinary writes, so a crash at any
// point leaves only garbage behind.
func (d *disk) collectValues(ctx context.Context) error {
	// Seal the active file, so that no new reference into any of the listed files can be written.
	var files []valueRef
	var failed error
	if err := d.enqueue(func() error {
		d.values.seal()
		d.values.churn.Store(0)
		files, failed = d.valueFiles()
		return nil
	}).wait(); err != nil || failed != nil {
		return errors.Join(err, failed)
	}

	live := map[uint32]int64{}
	if err := d.eachInValueLog(ctx, []byte{prefixData}, func(_ []byte, ref valueRef) bool {
		live[ref.file] += int64(ref.size)
		return true
	}); err != nil {
		return err
	}
	var kept int64
	doomed := map[uint32]bool{}
	for _, file := range files {
		var err error
		switch used := live[file.file]; {
		case used == 0:
			err = d.removeValueFile(file.file)
		case used < max(int64(file.size)/2, minLiveFileBytes):
			doomed[file.file] = true
		default:
			kept += int64(file.size)
		}
		if err != nil {
			return err
		}
	}
	d.values.kept.Store(kept)
	return d.evacuate(ctx, doomed)
}

// valueFiles returns Badger's record of each file of the value log, in order. See valueLog.
func (d *disk) valueFiles() (files []valueRef, err error) {
	var bad error
	err = d.each([]byte{prefixValueFile}, func(_, value []byte) bool {
		var file valueRef
		file, bad = parseValueRef(value)
		files = append(files, file)
		return bad == nil
	})
	return files, errors.Join(err, d.failed("read", bad))
}

// eachInValueLog visits the keys from start on whose values are in the value log, while visit returns true.
func (d *disk) eachInValueLog(ctx context.Context, start []byte, visit func(key []byte, ref valueRef) bool) error {
	cursor := d.open([]byte{prefixData}, start)
	defer cursor.close()
	for ; cursor.valid() && ctx.Err() == nil; cursor.next() {
		if item := cursor.it.Item(); item.UserMeta() == userMetaInValueLog {
			if ref, err := refOf(item); err != nil || !visit(item.Key(), ref) {
				return d.failed("read", err)
			}
		}
	}
	return ctx.Err()
}

// movedValue is a live value, and where a collection has found it.
type movedValue struct {
	change
	from valueRef
}

// evacuate moves the live values out of files, and then removes the files.
func (d *disk) evacuate(ctx context.Context, files map[uint32]bool) error {
	for start := []byte{prefixData}; len(files) > 0; {
		var batch []movedValue
		cost := 0
		if err := d.eachInValueLog(ctx, start, func(key []byte, ref valueRef) bool {
			if files[ref.file] {
				batch, cost = append(batch, movedValue{change{key: bytes.Clone(key)}, ref}), cost+writeCost(len(key), 0)+int(ref.size)
			}
			return cost < flushCost
		}); err != nil {
			return err
		}
		if err := d.move(batch); err != nil {
			return err
		}
		if cost < flushCost {
			break
		}
		start = append(bytes.Clone(batch[len(batch)-1].key), 0)
	}
	for number := range files {
		if err := d.removeValueFile(number); err != nil {
			return err
		}
	}
	return nil
}

// move writes the values again, except those whose keys have changed since the collection found them. The check runs in
// the writer, so that no write comes between the check and the move.
func (d *disk) move(batch []movedValue) (err error) {
	changes := make([]change, len(batch))
	for i, moved := range batch {
		if moved.value, err = d.values.read(moved.from, nil); err != nil {
			return d.failed("read", err)
		}
		changes[i] = moved.change
	}
	if err := d.checkSpace(changes); err != nil {
		return err
	}
	return d.enqueue(func() error {
		current := changes[:0]
		for i, c := range changes {
			var ref valueRef
			item, err := d.latest.Get(c.key)
			if err == nil && item.UserMeta() == userMetaInValueLog {
				ref, err = refOf(item)
			}
			if err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
				return d.failed("read", err)
			} else if ref == batch[i].from {
				current = append(current, c)
			}
		}
		return d.load(current)
	}).wait()
}

func (d *disk) removeValueFile(number uint32) error {
	if err := d.write([]change{{key: fileKey(number)}}); err != nil {
		return err
	}
	return d.failed("write", d.values.remove(number))
}
