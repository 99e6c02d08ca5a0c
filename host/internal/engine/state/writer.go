package state

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
)

const (
	// batchCost is the size of a checkpoint's batches. It is nearly the most that Badger takes in one synced write.
	batchCost = 2 * flushCost
	// queueLength bounds the batches that wait for the disk.
	queueLength = 4
	// metaDeleted is Badger's mark for a tombstone. load needs it, because it writes through Badger's loader for backups.
	metaDeleted = 1
)

// change is one write to Badger. A nil value deletes.
type change struct {
	key, value []byte
	userMeta   byte
	// frees is the deadSize of what a delete removes, where that is known.
	frees int64
}

// receipt lets a caller wait for queued work. Its err also reports a failure of any work that was queued earlier.
type receipt struct {
	work func() error
	done chan struct{}
	err  error
}

// wait returns when the work is durable.
func (r *receipt) wait() error {
	<-r.done
	return r.err
}

// enqueue has the writer do work. It blocks while the queue is full.
func (d *disk) enqueue(work func() error) *receipt {
	r := &receipt{work: work, done: make(chan struct{})}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		r.err = badger.ErrDBClosed
		close(r.done)
	} else {
		d.queue <- r
	}
	return r
}

// stopWriter finishes the queued work, and refuses any more.
func (d *disk) stopWriter() error {
	last := &receipt{work: func() error { return nil }, done: make(chan struct{})}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	d.queue <- last
	close(d.queue)
	return last.wait()
}

// runWriter is the writer: the goroutine that does every write, in order. After a failure it does no more, since a
// later write could be the checkpoint that describes the lost data.
func (d *disk) runWriter() {
	var failure error
	for r := range d.queue {
		if failure == nil {
			failure = r.work()
		}
		r.work, r.err = nil, failure
		close(r.done)
	}
}

// writeAtomically applies all of changes or none, and durably.
func (d *disk) writeAtomically(changes []change) error {
	if err := d.checkSpace(changes); err != nil {
		return err
	}
	return d.enqueue(func() error { return d.commit(changes) }).wait()
}

// write applies a batch of changes in order, and durably. After a crash, only a prefix of them may be on disk.
func (d *disk) write(changes []change) error {
	if err := d.checkSpace(changes); err != nil {
		return err
	}
	// Setting a loader up costs more than a few changes do.
	const few = 16
	if len(changes) <= few {
		return d.enqueue(func() error { return d.commit(changes) }).wait()
	}
	return d.enqueue(func() error { return d.load(changes) }).wait()
}

// numbered gives a write its version and sequence number, and calls put for everything that it adds to Badger: the
// records of the value log's files, then changes, then the sequence number.
func (d *disk) numbered(changes []change, put func(change) error) error {
	d.awaitFlattening()
	var written, dead int64
	for _, c := range changes {
		written, dead = written+int64(writeCost(len(c.key), len(c.value))), dead+c.frees
	}
	d.writtenBytes.Add(written)
	d.values.churn.Add(dead)
	files, err := d.values.separate(changes)
	if err != nil {
		return err
	}
	d.version++
	d.sequence++
	for _, batch := range [][]change{files, changes, sequenceChanges(d.sequence, d.deadBytes.Add(dead))} {
		for _, c := range batch {
			if err := put(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *disk) commit(changes []change) error {
	txn := d.db.NewTransactionAt(d.version, true)
	defer txn.Discard()
	err := d.numbered(changes, func(c change) error {
		if c.value == nil {
			return txn.Delete(c.key)
		}
		return txn.SetEntry(badger.NewEntry(c.key, c.value).WithMeta(c.userMeta))
	})
	if err == nil {
		err = txn.CommitAt(d.version, nil)
	}
	d.db.SetDiscardTs(d.version)
	return d.failed("write", err)
}

// load writes through Badger's loader, which keeps the order of changes, as a transaction does not. A batch is too
// small for the loader to split, so it lies in one log file, with its sequence number last.
func (d *disk) load(changes []change) error {
	loader := d.db.NewKVLoader(1)
	entry := pb.KV{Meta: []byte{0}, UserMeta: []byte{0}}
	err := d.numbered(changes, func(c change) error {
		entry.Key, entry.Value, entry.Version, entry.Meta[0], entry.UserMeta[0] = c.key, c.value, d.version, 0, c.userMeta
		if c.value == nil {
			entry.Meta[0] = metaDeleted
		}
		return loader.Set(&entry)
	})
	if err == nil {
		err = loader.Finish()
	}
	d.db.SetDiscardTs(d.version)
	return d.failed("write", err)
}

// withoutNeedlessDeletes drops the deletes of keys that the disk lacks. Most
// windows and timers come and go between two checkpoints, and their tombstones
// would make every later read slower the longer a store has run.
func (d *disk) withoutNeedlessDeletes(changes []change) ([]change, error) {
	needed := changes[:0]
	for _, c := range changes {
		if c.value == nil && c.frees == 0 {
			item, err := d.latest.Get(c.key)
			if errors.Is(err, badger.ErrKeyNotFound) {
				continue
			} else if err != nil {
				return nil, d.failed("read", err)
			}
			c.frees = deadSize(item)
		}
		needed = append(needed, c)
	}
	return needed, nil
}
