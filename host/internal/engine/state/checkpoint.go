package state

import (
	"fmt"
	"maps"
	"time"
)

// Checkpoint says which records a store's data reflects.
type Checkpoint struct {
	// Origin identifies the topic and how it was read. It changes if the topic is recreated under the same name, or if
	// the store is filled from it in another way.
	Origin string `json:"origin"`
	// Offsets holds, by partition, the next offset to apply.
	Offsets map[int32]int64 `json:"offsets"`
	// Starts holds, by partition, the first offset that was applied, unless that is zero.
	Starts map[int32]int64 `json:"starts,omitempty"`
	// RuledOut is a partitioner.Set: the partitioners that would have put some key of a global in another partition.
	RuledOut uint8 `json:"ruled_out,omitempty"`
	// AtMarker says that the next offset holds the commit marker of the transaction that last wrote this store.
	AtMarker bool `json:"at_marker,omitempty"`
	// CaughtUp is when the store last reflected the whole topic, or began to read it.
	CaughtUp time.Time `json:"caught_up"`
}

func (c Checkpoint) clone() Checkpoint {
	c.Offsets, c.Starts = maps.Collect(maps.All(c.Offsets)), maps.Collect(maps.All(c.Starts))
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

// Feed describes the topic that a store is filled from, as that topic is now: a changelog, or a global's topic.
type Feed struct {
	Topic      string
	Origin     string
	Partitions map[int32]Bounds
	// TombstoneRetention is zero when the topic is not compacted.
	TombstoneRetention time.Duration
	// Expires says that the topic deletes old records without regard to their keys.
	Expires bool
}

// Mismatch says why the store would get wrong contents if it continued to read feed. It is empty if there is no reason.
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

// HeadLost describes the records that the store has applied, but that have since been deleted from the start of feed.
// It is empty if there are none.
func (s *Store) HeadLost(feed Feed) string {
	for partition := range s.progress.Offsets {
		if first, start := s.progress.Starts[partition], feed.Partitions[partition].Start; start > first {
			return fmt.Sprintf("%s[%d] has lost its offsets %d to %d, which a new instance would not load", feed.Topic, partition, first, start-1)
		}
	}
	return ""
}

func (c Checkpoint) behind(feed Feed) bool {
	for partition, offset := range c.Offsets {
		if c.AtMarker {
			offset++
		}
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
			if bounds.Start > 0 {
				s.progress.Starts[partition] = bounds.Start
			}
		}
	}
	s.setProgress(s.progress)
}

// Wipe empties the store at once, by moving it to a new keyspace.
func (s *Store) Wipe() error {
	if err := s.AwaitCheckpoint(); err != nil {
		return err
	}
	db := s.db
	db.mu.Lock()
	defer db.mu.Unlock()
	if err := db.retire(s.saved.Keyspace, change{key: s.saved.key()}); err != nil {
		return err
	}
	db.lastKeyspace++
	s.saved.Keyspace, s.saved.Checkpoint = db.lastKeyspace, Checkpoint{}
	s.Discard()
	return nil
}

func (s *Store) setProgress(progress Checkpoint) {
	s.progress = progress
	s.position.Store(progress.sum())
}

// Origin returns the Origin of the feed that filled the store, or "" if none has.
func (s *Store) Origin() string { return s.progress.Origin }

// Reads reports whether the store has an offset in that partition of its feed.
func (s *Store) Reads(partition int32) bool {
	_, known := s.progress.Offsets[partition]
	return known
}

// RuledOut is Checkpoint.RuledOut.
func (s *Store) RuledOut() uint8 { return s.progress.RuledOut }

// RuleOut adds to Checkpoint.RuledOut.
func (s *Store) RuleOut(partitioners uint8) { s.progress.RuledOut |= partitioners }

// AtMarker returns Checkpoint.AtMarker.
func (s *Store) AtMarker() bool { return s.progress.AtMarker }

// Offset is the next offset to apply from a partition of the store's feed.
func (s *Store) Offset(partition int32) int64 { return s.progress.Offsets[partition] }

// Advance notes that the committed data reflects everything before offset.
func (s *Store) Advance(partition int32, offset int64) { s.advance(partition, offset, false) }

// AdvanceToMarker is Advance after a transaction, whose commit marker is at offset. The store must not pass the marker,
// because the broker may not have written it yet.
func (s *Store) AdvanceToMarker(partition int32, offset int64) { s.advance(partition, offset, true) }

func (s *Store) advance(partition int32, offset int64, atMarker bool) {
	if gain := offset - s.progress.Offsets[partition]; gain > 0 {
		s.progress.Offsets[partition], s.progress.AtMarker = offset, atMarker
		s.position.Add(gain)
	}
}

// CaughtUp notes that the store reflected its whole feed at that time.
func (s *Store) CaughtUp(at time.Time) {
	if at.After(s.progress.CaughtUp) {
		s.progress.CaughtUp = at
	}
}

// Tail is how many offsets the store has applied since its last checkpoint began. A crash would replay them.
func (s *Store) Tail() int64 { return s.position.Load() - s.checkpointed.sum() }

// Outdated reports whether the last checkpoint's CaughtUp is far older than the store's. After a restart, Mismatch
// could then ask for a needless rebuild.
func (s *Store) Outdated() bool {
	return s.progress.CaughtUp.Sub(s.checkpointed.CaughtUp) > 10*time.Minute
}
