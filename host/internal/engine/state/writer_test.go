package state

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

func TestReadsWaitForAQueuedCheckpoint(t *testing.T) {
	s := memoryStore(t, 1, ID{Name: "s"}, Options{})
	fill(t, s, 1)
	release := make(chan struct{})
	s.db.disk.enqueue(func() error { <-release; return nil })
	putText(t, s, "key0", "new", Now{})
	s.TakeChanges()
	check(t, s.BeginCheckpoint())
	s.cache.Trim()

	go func() {
		defer close(release)
		for missed := false; !missed; runtime.Gosched() {
			s.mu.Lock()
			missed = s.misses > 0
			s.mu.Unlock()
		}
	}()
	if got, _ := get(t, s, "key0", Now{}); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestNothingIsWrittenAfterAFailedWrite(t *testing.T) {
	stateDir, broken := t.TempDir(), errors.New("broken")
	dir, db := openOnDisk(t, stateDir)
	s := openStore(t, db, ID{Name: "s"}, Options{})
	fill(t, s, 3)
	db.disk.enqueue(func() error { return broken })
	s.Advance(0, 9)
	for _, err := range []error{s.Checkpoint(), s.BeginCheckpoint(), db.Close()} {
		if !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
	}
	if s.Checkpoint() == nil {
		t.Error("a closed database took a checkpoint")
	}
	check(t, dir.Close())
	withStore(t, stateDir, func(s *Store) {
		if s.Offset(0) != 3 {
			t.Errorf("the store is at offset %d", s.Offset(0))
		}
	})
}

func TestValuesOfEverySizeComeBackFromTheDisk(t *testing.T) {
	sizes := []int{valueThreshold - 2, valueThreshold - 1, valueThreshold, 1 << 20, 3 << 20, 2 * memTableSize}
	roundTrip := func(t *testing.T, s *Store) {
		for _, size := range sizes {
			want := strings.Repeat("v", size)
			check(t, s.Put([]byte("key"), abi.KindBytes, []byte(want), Now{}))
			s.Keep()
			s.TakeChanges()
			check(t, s.Checkpoint())
			s.Discard()
			if got := contents(t, s, Range{}, Now{}); len(got) != 1 || got[0] != "key="+want {
				t.Errorf("%d bytes came back as %.12q", size, got)
			}
		}
	}
	for _, id := range []ID{{Name: "task"}, {Name: "global", Partition: GlobalPartition}} {
		t.Run(id.Name+" in memory", func(t *testing.T) { roundTrip(t, memoryStore(t, 1<<20, id, Options{})) })
		t.Run(id.Name+" on disk", func(t *testing.T) {
			dir, db := openOnDisk(t, t.TempDir())
			roundTrip(t, openStore(t, db, id, Options{}))
			check(t, errors.Join(db.Close(), dir.Close()))
		})
	}
}
