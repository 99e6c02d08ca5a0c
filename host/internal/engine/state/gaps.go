package state

import (
	"bytes"
	"slices"
	"time"
)

// Badger keeps a deleted key until a compaction reaches it, and a scan takes a third of a second to pass a million of
// them. So a store remembers where its scans have met long runs of deleted keys, and later scans jump over those runs.
const (
	longRun = 1024
	maxGaps = 32
)

// gap is a range of deleted keys on disk, from first to last, both included. If the disk does have a value in the
// range, that key is also pending, so a scan finds it in the cache.
type gap struct{ first, last []byte }

func (g gap) overlaps(other gap) bool {
	return bytes.Compare(g.first, other.last) <= 0 && bytes.Compare(other.first, g.last) <= 0
}

// gaps lists the gaps of one store, the most recently used last. Concurrent scans share the slice, so it is replaced
// and never changed in place.
type gaps []gap

func (s *Store) knownGaps() gaps {
	s.gapsMu.Lock()
	defer s.gapsMu.Unlock()
	return s.gaps
}

func (all gaps) around(key []byte) (g gap, found bool) {
	if i := slices.IndexFunc(all, gap{key, key}.overlaps); i >= 0 {
		return all[i], true
	}
	return g, false
}

func (all gaps) with(next gap) gaps {
	for _, g := range all {
		if g.overlaps(next) {
			next = gap{slices.MinFunc([][]byte{g.first, next.first}, bytes.Compare), slices.MaxFunc([][]byte{g.last, next.last}, bytes.Compare)}
		}
	}
	all = slices.DeleteFunc(slices.Clone(all), next.overlaps)
	return append(all[max(0, len(all)+1-maxGaps):], next)
}

// unfilledBy returns the gaps into which none of the entries puts a value.
func (all gaps) unfilledBy(entries sortedEntries) gaps {
	return slices.DeleteFunc(slices.Clone(all), func(g gap) bool {
		i, _ := slices.BinarySearchFunc(entries.refs, g.first, func(ref entryRef, key []byte) int { return bytes.Compare(entries.at(ref).key(), key) })
		for ; i < len(entries.refs) && bytes.Compare(entries.at(entries.refs[i]).key(), g.last) <= 0; i++ {
			if len(entries.at(entries.refs[i]).value()) > 0 {
				return true
			}
		}
		return false
	})
}

// deletedRun is the run of consecutive deleted keys that a scan has just passed.
type deletedRun struct {
	start, end []byte
	count      int
	// longSince is when count reached longRun.
	longSince time.Time
}

// passDeleted adds key, which is under the disk's cursor, to the run. If key lies in a known gap, the cursor
// jumps to the end of that gap.
func (m *merge) passDeleted(key []byte) {
	run := &m.run
	if run.count == 0 {
		run.start = append(run.start[:0], key...)
	}
	run.end = append(run.end[:0], key...)
	run.count++
	if g, found := m.gaps.around(key); found {
		run.end, run.count = append(run.end[:0], g.last...), run.count+longRun
		if m.reverse {
			run.end = append(run.end[:0], g.first...)
		}
		m.disk.jumpTo(slices.Concat(m.store.prefix, run.end))
	}
	if run.count >= longRun && run.longSince.IsZero() {
		run.longSince = time.Now()
	}
}

// endRun ends the run of deleted keys. A long run is remembered as a gap, and its time is reported to Range.Excuse.
func (m *merge) endRun() {
	run := &m.run
	if run.count < longRun {
		run.count = 0
		return
	}
	g := gap{run.start, run.end}
	if m.reverse {
		g = gap{run.end, run.start}
	}
	m.store.gapsMu.Lock()
	m.store.gaps = m.store.gaps.with(g)
	m.store.gapsMu.Unlock()
	if m.excuse != nil {
		m.excuse(time.Since(run.longSince))
	}
	*run = deletedRun{}
}
