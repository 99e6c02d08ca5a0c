package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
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

// Checkpoint says which records a store's data reflects.
type Checkpoint struct {
	// Origin tells one topic from another of the same name, and one way of
	// reading it from another.
	Origin string `json:"origin"`
	// Offsets holds, by partition, the next offset to apply.
	Offsets map[int32]int64 `json:"offsets"`
	// CaughtUp is when the store last reflected the whole topic, or began to read it.
	CaughtUp time.Time `json:"caught_up"`
}

func (c Checkpoint) clone() Checkpoint {
	c.Offsets = maps.Collect(maps.All(c.Offsets))
	return c
}

func (c Checkpoint) sum() (sum int64) {
	for _, offset := range c.Offsets {
		sum += offset
	}
	return sum
}

// Bounds is the first offset of a partition, and the one after its last.
type Bounds = struct{ Start, End int64 }

// Feed is the topic that a store is filled from, as it is now.
type Feed struct {
	Topic      string
	Origin     string
	Partitions map[int32]Bounds
	// TombstoneRetention is zero when the topic is not compacted.
	TombstoneRetention time.Duration
}

// Mismatch says why reading on in feed would give wrong contents, or is empty.
func (s *Store) Mismatch(feed Feed, now time.Time) string {
	c := s.progress
	if c.CaughtUp.IsZero() {
		return ""
	}
	if c.Origin != feed.Origin {
		return fmt.Sprintf("topic %s was recreated, or the store was filled in another way", feed.Topic)
	}
	for partition, offset := range c.Offsets {
		if b := feed.Partitions[partition]; offset < b.Start || offset > b.End {
			return fmt.Sprintf("%s[%d] was truncated: the store is at offset %d, and the partition holds %d to %d", feed.Topic, partition, offset, b.Start, b.End)
		}
	}
	if age := now.Sub(c.CaughtUp); feed.TombstoneRetention > 0 && age > feed.TombstoneRetention && c.behind(feed) {
		return fmt.Sprintf("the store was last up to date %s ago, longer than delete.retention.ms of %s, so it may have missed deletes", age.Round(time.Second), feed.Topic)
	}
	return ""
}

func (c Checkpoint) behind(feed Feed) bool {
	for partition, offset := range c.Offsets {
		if offset < feed.Partitions[partition].End {
			return true
		}
	}
	return false
}

// Resume makes the store ready to read feed from Offset. After a Mismatch, Wipe it first.
func (s *Store) Resume(feed Feed, now time.Time) {
	if s.progress.CaughtUp.IsZero() {
		s.progress = Checkpoint{Origin: feed.Origin, CaughtUp: now}.clone()
	}
	for partition, bounds := range feed.Partitions {
		if _, known := s.progress.Offsets[partition]; !known {
			s.progress.Offsets[partition] = bounds.Start
		}
	}
	s.setProgress(s.progress)
}

// Wipe empties the store at once, by moving it to a new generation.
func (s *Store) Wipe() error {
	db := s.db
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.retire(s.saved.Generation, change{key: s.saved.key()}); err != nil {
		return err
	}
	db.lastGeneration++
	s.saved.Generation, s.saved.Checkpoint = db.lastGeneration, Checkpoint{}
	s.Discard()
	return nil
}

func (s *Store) setProgress(progress Checkpoint) {
	s.progress = progress
	s.position.Store(progress.sum())
}

// Offset is the next offset to apply from a partition of the store's feed.
func (s *Store) Offset(partition int32) int64 { return s.progress.Offsets[partition] }

// Advance notes that the committed data reflects everything before offset.
func (s *Store) Advance(partition int32, offset int64) {
	if gain := offset - s.progress.Offsets[partition]; gain > 0 {
		s.progress.Offsets[partition] = offset
		s.position.Add(gain)
	}
}

// CaughtUp notes that the store reflected its whole feed at that time.
func (s *Store) CaughtUp(at time.Time) {
	if at.After(s.progress.CaughtUp) {
		s.progress.CaughtUp = at
	}
}

// Tail is how many offsets a crash would have the store read again.
func (s *Store) Tail() int64 { return s.position.Load() - s.saved.Checkpoint.sum() }

// Outdated reports whether the checkpoint understates by long how fresh the
// store is, which could cost a needless rebuild.
func (s *Store) Outdated() bool {
	return s.progress.CaughtUp.Sub(s.saved.Checkpoint.CaughtUp) > 10*time.Minute
}

// MustCheckpoint reports whether a global store's next checkpoint might not
// fit if one more record came first.
func (s *Store) MustCheckpoint() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pendingCost >= flushCost
}

// Checkpoint writes the pending changes to disk, and then the offsets that
// describe them. A crash between the two replays some changelog records, which
// is harmless. A global's processor need not be idempotent, so there the two
// are one transaction.
func (s *Store) Checkpoint() error {
	if s.progress.CaughtUp.IsZero() {
		return nil
	}
	if s.HasUncommitted() {
		return errors.New("checkpoint of store " + s.ID.String() + " with uncommitted changes")
	}
	changes, err := s.db.disk.withoutNeedlessDeletes(s.pendingChanges())
	if err != nil {
		return err
	}
	record := saved{ID: s.ID, Generation: s.saved.Generation, Checkpoint: s.progress.clone()}
	last, err := record.change()
	if err != nil {
		return err
	}
	if s.ID.Partition == GlobalPartition {
		err = s.db.disk.writeAtomically(append(changes, last))
	} else if err = s.claimGeneration(); err == nil {
		err = s.db.disk.write(append(changes, last))
	}
	if err != nil {
		return err
	}

	s.db.mu.Lock()
	s.saved.Checkpoint = record.Checkpoint
	s.db.mu.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onDisk = s.onDisk || len(changes) > 0
	s.table.take(nil, s.pending, flagPending)
	s.forgetPending()
	s.charge()
	return nil
}

// claimGeneration records a new store before its first data, so that after a
// crash half-way that data is deleted and not taken for another store's.
func (s *Store) claimGeneration() error {
	if !s.saved.Checkpoint.CaughtUp.IsZero() {
		return nil
	}
	record := saved{ID: s.ID, Generation: s.saved.Generation}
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

// pendingChanges sorts the changes, which Badger takes twice as fast. Their
// values point into the cache, where nothing moves until this goroutine next writes or trims.
func (s *Store) pendingChanges() []change {
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.pendingEntries()
	changes := make([]change, 0, len(entries)+1)
	var keys []byte
	for _, e := range entries {
		value := e.value()
		if len(value) == 0 {
			if value = nil; !s.onDisk {
				continue
			}
		}
		size := len(s.prefix) + e.keyLen()
		if cap(keys)-len(keys) < size {
			keys = make([]byte, 0, max(size, chunkSize))
		}
		keys = append(append(keys, s.prefix...), e.key()...)
		changes = append(changes, change{key: keys[len(keys)-size : len(keys) : len(keys)], value: value})
	}
	slices.SortFunc(changes, func(a, b change) int { return bytes.Compare(a.key, b.key) })
	return changes
}
