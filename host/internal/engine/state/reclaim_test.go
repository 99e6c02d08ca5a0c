package state

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// withoutJanitor leaves its work to the test.
func withoutJanitor(db *DB) {
	db.stopJanitor()
	db.janitor.Wait()
}

func TestAnIdleDatabaseGivesBackTheDiskOfWhatWasDeleted(t *testing.T) {
	long.Only(t)
	for name, c := range map[string]struct{ megabytes, valueSize int }{
		"in level 0": {24, 250}, "in lower levels": {24 * minLevelZeroTables, 250}, "in the value log": {24, 10_000},
	} {
		t.Run(name, func(t *testing.T) {
			stateDir, megabytes, value := t.TempDir(), c.megabytes, []byte(strings.Repeat("v", c.valueSize))
			withStore(t, stateDir, func(s *Store) {
				withoutJanitor(s.db)
				putText(t, s, "live", "v", Now{})
				for _, kind := range []abi.Kind{abi.KindBytes, abi.KindNull} {
					for i := range megabytes * 1e6 / c.valueSize {
						check(t, s.Put(numberedKey(i), kind, value, Now{}))
						s.Keep()
					}
					s.TakeChanges()
					check(t, s.Checkpoint())
				}
				check(t, s.db.reclaimIfDue(t.Context()))
				if size := s.db.DiskBytes(); size < int64(megabytes)*1e6/4 {
					t.Errorf("a busy database was compacted, to %d bytes", size)
				}
			})

			dir, db := openOnDisk(t, stateDir)
			withoutJanitor(db)
			check(t, db.reclaimIfDue(t.Context()))
			for deadline := time.Now().Add(time.Minute); db.DiskBytes() > 4<<20; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("one entry takes %d bytes", db.DiskBytes())
				}
			}
			check(t, errors.Join(db.Close(), dir.Close()))

			withStore(t, stateDir, func(s *Store) {
				if got := contents(t, s, Range{}, Now{}); len(got) != 1 || got[0] != "live=v" || s.db.disk.deadBytes.Load() != 0 {
					t.Errorf("the store holds %.12q, and counts %d bytes as dead", got, s.db.disk.deadBytes.Load())
				}
			})
		})
	}
}

func TestOnlyADatabaseThatIsQuickToCompactIsFlattened(t *testing.T) {
	if !isWorthFlattening(1<<30, 2<<30) || isWorthFlattening(20<<30, 40<<30) {
		t.Error("half of each is dead, and only the smaller is to be flattened")
	}
}
