package state

import (
	"encoding/json"
	"errors"
	"slices"
)

// A global store's checkpoint must fit in one Badger transaction, which holds 15% of a memtable. So a checkpoint is due
// when the pending writes cost flushCost, and one more attempt may add up to attemptCost.
const (
	flushCost   = 1 << 20
	attemptCost = 1<<20 + 128<<10
)

// writeCost is an upper bound on what a write adds to the size of a Badger transaction. The constant term also keeps
// the number of writes within Badger's limit.
func writeCost(keyLen, valueLen int) int { return 96 + keyLen + min(valueLen, valueThreshold) }

// MustCheckpoint reports whether a global store must be checkpointed now, because after one more record the checkpoint
// might not fit in one transaction.
func (s *Store) MustCheckpoint() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending.cost >= flushCost
}

// Checkpoint is BeginCheckpoint and AwaitCheckpoint.
func (s *Store) Checkpoint() error {
	if err := s.BeginCheckpoint(); err != nil {
		return err
	}
	return s.AwaitCheckpoint()
}

// BeginCheckpoint has another goroutine write the pending changes to disk, and then the offsets that describe them. A
// crash between the two replays some changelog records, which is harmless. A global's processor need not be idempotent,
// so a global's changes and offsets are written in one transaction.
//
// BeginCheckpoint waits only for the previous checkpoint. The store stays in use, and keeps the changes in its
// cache until they are written.
func (s *Store) BeginCheckpoint() error {
	if err := s.AwaitCheckpoint(); err != nil || s.progress.CaughtUp.IsZero() {
		return err
	}
	if s.HasUncommitted() {
		return errors.New("checkpoint of store " + s.ID.String() + " with uncommitted changes")
	}
	s.checkpointed = s.progress.clone()
	s.rollback.reset()

	s.mu.Lock()
	defer s.mu.Unlock()
	f := &flush{
		disk: s.db.disk, prefix: s.prefix, filter: s.filter, record: saved{ID: s.ID, Keyspace: s.saved.Keyspace, Checkpoint: s.checkpointed},
		isFirst: s.saved.Checkpoint.CaughtUp.IsZero(), onDisk: s.onDisk, gaps: s.gaps, done: make(chan struct{}),
	}
	round := s.table.round()
	chunks := s.table.chunksOf(round)
	s.flush, s.table.frozen, s.writing, s.pending = f, true, s.pending, pendingSet{}
	s.charge()
	s.db.flushes.Go(func() {
		defer close(f.done)
		s.db.flushSlots <- struct{}{}
		defer func() { <-s.db.flushSlots }()
		if err := f.write(sortEntries(chunks, round)); err != nil {
			// The disk may now hold batches that the store does not know of. Failing in the writer stops all later writes.
			f.err = f.disk.enqueue(func() error { return err }).wait()
		}
	})
	return nil
}

// Checkpointing reports whether a checkpoint is still being written, or how it has failed.
func (s *Store) Checkpointing() (bool, error) {
	// A database in memory always waits: it serves tests and simulations, which must not depend on timing.
	if s.flush != nil && s.db.disk.dir != "" {
		select {
		case <-s.flush.done:
		default:
			return true, nil
		}
	}
	return false, s.AwaitCheckpoint()
}

// AwaitCheckpoint returns when the last checkpoint is durable.
func (s *Store) AwaitCheckpoint() error {
	f := s.flush
	if f == nil {
		return nil
	}
	<-f.done
	if f.err != nil {
		return f.err
	}
	s.db.mu.Lock()
	s.saved.Checkpoint = f.record.Checkpoint
	s.db.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	// Gaps that scans found during the checkpoint are dropped, since the checkpoint may have written values into them.
	s.flush, s.writing, s.onDisk, s.gaps = nil, pendingSet{}, f.onDisk, f.gaps
	s.table.saved, s.table.frozen = s.table.saved+1, false
	s.diskChanges++
	s.charge()
	return nil
}

// flush is the writing of one checkpoint. Its goroutine owns it until done is closed.
type flush struct {
	disk   *disk
	prefix []byte
	filter *keyFilter
	record saved
	// isFirst says that the disk has no record of the store yet.
	isFirst bool
	// onDisk and gaps start as copies of the store's fields. write updates them, and AwaitCheckpoint copies them back.
	onDisk bool
	gaps   gaps

	done chan struct{}
	err  error
}

func (f *flush) write(entries sortedEntries) error {
	last, err := f.record.change()
	if err != nil {
		return err
	}
	if f.record.ID.Partition == GlobalPartition {
		err = f.writeWhole(entries, last)
	} else {
		err = f.writeInBatches(entries, last)
	}
	f.filter.add(entries)
	f.onDisk, f.gaps = f.onDisk || len(entries.refs) > 0, f.gaps.unfilledBy(entries)
	return err
}

func (f *flush) writeWhole(entries sortedEntries, last change) error {
	changes, err := f.changes(entries)
	if err != nil {
		return err
	}
	return f.disk.writeAtomically(append(changes, last))
}

// writeInBatches prepares each batch while the one before is written.
func (f *flush) writeInBatches(entries sortedEntries, last change) error {
	if err := f.claimKeyspace(); err != nil {
		return err
	}
	for {
		var batch sortedEntries
		batch, entries = entries.cutBatch()
		changes, err := f.changes(batch)
		if err != nil {
			return err
		}
		if len(entries.refs) == 0 {
			return f.disk.write(append(changes, last))
		}
		if err := f.disk.checkSpace(changes); err != nil {
			return err
		}
		f.disk.enqueue(func() error { return f.disk.load(changes) })
	}
}

// changes turns entries into writes to Badger. It copies keys and values, since Badger may keep the slices that it is
// given. Values that go to the value log need no copy, because Badger never sees them.
func (f *flush) changes(entries sortedEntries) ([]change, error) {
	size := 0
	for _, ref := range entries.refs {
		e := entries.at(ref)
		size += len(f.prefix) + e.keyLen()
		if len(e.value()) < minValueLogSize {
			size += len(e.value())
		}
	}
	buffer, changes := make([]byte, 0, size), make([]change, 0, len(entries.refs)+1)
	keep := func(head, tail []byte) []byte {
		start := len(buffer)
		buffer = append(append(buffer, head...), tail...)
		return slices.Clip(buffer[start:])
	}
	for _, ref := range entries.refs {
		switch e := entries.at(ref); {
		case len(e.value()) >= minValueLogSize:
			changes = append(changes, change{key: keep(f.prefix, e.key()), value: e.value()})
		case len(e.value()) > 0:
			changes = append(changes, change{key: keep(f.prefix, e.key()), value: keep(nil, e.value())})
		case e.diskState() >= diskHas:
			key := keep(f.prefix, e.key())
			changes = append(changes, change{key: key, frees: deadSizeOf(len(key), e.diskState().valueSize())})
		case e.diskState() == diskUnknown && f.onDisk && !f.filter.lacks(e.key()):
			changes = append(changes, change{key: keep(f.prefix, e.key())})
		}
	}
	needed, err := f.disk.withoutNeedlessDeletes(changes)
	f.filter.absentReads.Add(int64(len(changes) - len(needed)))
	return needed, err
}

// claimKeyspace records a new store on disk before its first data. If a crash interrupts the first checkpoint, the next
// start then deletes that data, and does not give the keyspace to another store.
func (f *flush) claimKeyspace() error {
	if !f.isFirst {
		return nil
	}
	record := saved{ID: f.record.ID, Keyspace: f.record.Keyspace}
	claim, err := record.change()
	if err != nil {
		return err
	}
	return f.disk.writeAtomically([]change{claim})
}

func (s *saved) change() (change, error) {
	value, err := json.Marshal(s)
	return change{key: s.key(), value: value}, err
}
