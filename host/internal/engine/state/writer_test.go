package state

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

func TestAStoreStaysInUseWhileItsCheckpointWaitsForTheDisk(t *testing.T) {
	stateDir := t.TempDir()
	withStore(t, stateDir, func(s *Store) {
		fill(t, s, 3)
		release := make(chan struct{})
		defer close(release)
		s.db.disk.enqueue(func() error { <-release; return nil })
		for _, key := range []string{"key0", "key1", "key3"} {
			putText(t, s, key, "old", Now{})
		}
		s.TakeChanges()
		s.Advance(0, 6)
		check(t, s.BeginCheckpoint())

		putText(t, s, "key0", "new", Now{})
		check(t, s.Put([]byte("key3"), abi.KindNull, nil, Now{}))
		for range 2 {
			s.evict(0)
		}
		want := []string{"key0=new", "key1=old", "key2=a value of some length"}
		if got := contents(t, s, Range{}, Now{}); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if got, _ := get(t, s, "key1", Now{}); got != "old" {
			t.Errorf("key1 is %q", got)
		}
		if busy, err := s.Checkpointing(); !busy || err != nil {
			t.Errorf("Checkpointing gave %v, %v", busy, err)
		}
		release <- struct{}{}
	})
	withStore(t, stateDir, func(s *Store) {
		want := []string{"key0=old", "key1=old", "key2=a value of some length", "key3=old"}
		if got := contents(t, s, Range{}, Now{}); s.Offset(0) != 6 || !slices.Equal(got, want) {
			t.Errorf("the disk is at offset %d with %q, want %q", s.Offset(0), got, want)
		}
	})
}

// Each value names the pass that wrote it, and the passes only rise.
func TestReadersOfAGlobalNeverSeeItGoBack(t *testing.T) {
	const keys, passes = 300, 20
	s := memoryStore(t, 8<<10, ID{Name: "g", Partition: GlobalPartition}, Options{})
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			var seen [keys]byte
			for i := 0; seen[keys-1] < passes; i = (i + 1) % keys {
				value := []byte{0, 0}
				_, err := s.Get(numberedKey(i), Now{}, value)
				if i%10 == 0 && err == nil {
					err = s.Scan(Range{From: numberedKey(i), To: numberedKey(i + 1)}, Now{}, func(_ []byte, _ abi.Kind, scanned []byte) bool {
						value[1] = scanned[0]
						return true
					})
				}
				if err != nil || value[1] < seen[i] {
					t.Errorf("key %d went from pass %d to %d: %v", i, seen[i], value[1], err)
					return
				}
				seen[i] = value[1]
			}
		})
	}
	for pass := range byte(passes) {
		for i := range keys {
			check(t, s.Put(numberedKey(i), abi.KindBytes, []byte{pass + 1}, Now{}))
			s.Keep()
		}
		check(t, s.Checkpoint())
		s.cache.Trim()
	}
	readers.Wait()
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
	sizes := []int{minValueLogSize - 2, minValueLogSize - 1, valueThreshold, 1 << 20, 3 << 20, 2 * memTableSize}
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
