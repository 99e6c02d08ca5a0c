package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// A global store's checkpoint is one Badger transaction, which holds 15% of a
// memtable. It is due at flushCost, and one more attempt may add attemptCost.
const (
	flushCost   = 1 << 20
	attemptCost = 1<<20 + 128<<10
)

// writeCost bounds both what a write adds to a transaction's size and, through
// its constant, how many writes a transaction has.
func writeCost(keyLen, valueLen int) int { return 96 + keyLen + min(valueLen, valueThreshold) }

// MustCheckpoint reports whether a global store's next checkpoint might not
// fit if one more record came first.
func (s *Store) MustCheckpoint() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pendingCost >= flushCost
}

// Checkpoint is BeginCheckpoint and AwaitCheckpoint.
func (s *Store) Checkpoint() error {
	if err := s.BeginCheckpoint(); err != nil {
		return err
	}
	return s.AwaitCheckpoint()
}

// AwaitCheckpoint returns when the last checkpoint is durable. A read that misses
// the cache waits for that too, so call it before a plugin may: its time is limited.
func (s *Store) AwaitCheckpoint() error { return s.saved.written.Load().wait() }

// BeginCheckpoint writes the pending changes to disk, and then the offsets that
// describe them. A crash between the two replays some changelog records, which
// is harmless. A global's processor need not be idempotent, so there the two
// are one transaction. The last few batches may still be queued when it returns.
func (s *Store) BeginCheckpoint() error {
	// Nothing else tells a standby of a write that failed.
	if err := s.saved.written.Load().failure(); err != nil || s.progress.CaughtUp.IsZero() {
		return err
	}
	if s.HasUncommitted() {
		return errors.New("checkpoint of store " + s.ID.String() + " with uncommitted changes")
	}
	record := saved{ID: s.ID, Keyspace: s.saved.Keyspace, Checkpoint: s.progress.clone()}
	last, err := record.change()
	if err != nil {
		return err
	}
	entries := s.sortedPending()
	written, err := s.enqueue(entries, last)
	if err != nil {
		return err
	}

	s.db.mu.Lock()
	s.saved.Checkpoint = record.Checkpoint
	s.db.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved.written.Store(written)
	s.onDisk = s.onDisk || len(entries) > 0
	s.diskChanges++
	s.gaps = s.gaps.unfilledBy(entries)
	for _, e := range entries {
		e[0] &^= flagPending
	}
	s.forgetPending()
	s.rollback.reset()
	s.charge()
	return nil
}

// sortedPending sorts the changes, which Badger takes twice as fast. They point
// into the cache, where nothing moves until this goroutine next writes or trims.
func (s *Store) sortedPending() []entry {
	s.mu.Lock()
	entries := s.pendingEntries()
	s.mu.Unlock()
	slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(a.key(), b.key()) })
	return entries
}

// enqueue hands copies of entries to the disk's writer, and then last.
func (s *Store) enqueue(entries []entry, last change) (*receipt, error) {
	disk := s.db.disk
	write, whole := disk.load, s.ID.Partition == GlobalPartition
	if whole {
		write = disk.commit
	} else if err := s.claimKeyspace(); err != nil {
		return nil, err
	}
	for {
		count := len(entries)
		if !whole {
			count = batchLength(entries)
		}
		changes := s.copyChanges(entries[:count])
		entries = entries[count:]
		if len(entries) == 0 {
			changes = append(changes, last)
		}
		if err := disk.checkSpace(changes); err != nil {
			// The disk may hold batches that the store knows nothing of, so this ends all writes.
			return nil, disk.enqueue(func() error { return err }).wait()
		}
		written := disk.enqueue(func() error {
			needed, err := disk.withoutNeedlessDeletes(changes)
			if err != nil {
				return err
			}
			return write(needed)
		})
		if len(entries) == 0 {
			return written, nil
		}
	}
}

// batchLength counts large values in full, which bounds the memory of the queue.
func batchLength(entries []entry) (count int) {
	for cost := 0; count < len(entries) && cost < batchCost; count++ {
		cost += writeCost(entries[count].keyLen(), 0) + len(entries[count].value())
	}
	return count
}

func (s *Store) copyChanges(entries []entry) []change {
	size := 0
	for _, e := range entries {
		size += len(s.prefix) + e.keyLen() + len(e.value())
	}
	buffer, changes := make([]byte, 0, size), make([]change, 0, len(entries)+1)
	keep := func(head, tail []byte) []byte {
		start := len(buffer)
		buffer = append(append(buffer, head...), tail...)
		return slices.Clip(buffer[start:])
	}
	for _, e := range entries {
		if value := e.value(); len(value) > 0 {
			changes = append(changes, change{key: keep(s.prefix, e.key()), value: keep(nil, value)})
		} else if s.onDisk {
			changes = append(changes, change{key: keep(s.prefix, e.key())})
		}
	}
	return changes
}

// claimKeyspace records a new store before its first data, so that after a
// crash half-way that data is deleted and not taken for another store's.
func (s *Store) claimKeyspace() error {
	if !s.saved.Checkpoint.CaughtUp.IsZero() {
		return nil
	}
	record := saved{ID: s.ID, Keyspace: s.saved.Keyspace}
	claim, err := record.change()
	if err != nil {
		return err
	}
	return s.db.disk.writeAtomically([]change{claim})
}

func (s *saved) change() (change, error) {
	value, err := json.Marshal(s)
	return change{key: s.key(), value: value}, err
}
