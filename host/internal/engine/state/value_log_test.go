package state

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

// loggedValue names its key and the pass that wrote it.
func loggedValue(number, pass int) string {
	return strings.Repeat(string(numberedKey(number))+string(numberedKey(pass)), 100)
}

// writePass gives every step-th key a new value, and leaves them to the disk alone.
func writePass(t *testing.T, s *Store, passes []int, pass, step int) {
	for number := 0; number < len(passes); number += step {
		putText(t, s, string(numberedKey(number)), loggedValue(number, pass), Now{})
		passes[number] = pass
	}
	s.TakeChanges()
	s.Advance(0, s.Offset(0)+1)
	check(t, s.Checkpoint())
	s.Discard()
}

func checkPasses(t *testing.T, s *Store, passes []int) {
	t.Helper()
	var want []string
	for number, pass := range passes {
		want = append(want, string(numberedKey(number))+"="+loggedValue(number, pass))
	}
	if got := contents(t, s, Range{}, Now{}); !slices.Equal(got, want) {
		t.Fatalf("the store's %d entries are not the last %d that were written", len(got), len(want))
	}
}

func valueFileBytes(t *testing.T, s *Store) (total int) {
	paths, err := filepath.Glob(filepath.Join(s.db.disk.dir, "*"+valueFileSuffix))
	check(t, err)
	for _, path := range paths {
		file, err := os.Stat(path)
		check(t, err)
		total += int(file.Size())
	}
	return total
}

func TestCollectionsBesideWritesAndScansKeepOnlyTheLastValues(t *testing.T) {
	stateDir, passes := t.TempDir(), make([]int, 1500)
	withStore(t, stateDir, func(s *Store) {
		withoutJanitor(s.db)
		ctx, stop := context.WithCancel(t.Context())
		var collector sync.WaitGroup
		collector.Go(func() {
			for ctx.Err() == nil {
				if err := s.db.disk.collectValues(ctx); err != nil && !errors.Is(err, context.Canceled) {
					t.Error(err)
					return
				}
			}
		})
		for pass := range 30 {
			writePass(t, s, passes, pass, 1+pass%5)
			checkPasses(t, s, passes)
		}
		stop()
		collector.Wait()
		check(t, s.db.disk.collectValues(t.Context()))
		if size, live := valueFileBytes(t, s), len(passes)*(1+len(loggedValue(0, 0))); size > 2*live {
			t.Errorf("the value log takes %d bytes for %d", size, live)
		}
	})
	withStore(t, stateDir, func(s *Store) { checkPasses(t, s, passes) })
}

func TestAScanFindsTheValuesThatMoveUnderIt(t *testing.T) {
	withStore(t, t.TempDir(), func(s *Store) {
		withoutJanitor(s.db)
		writePass(t, s, make([]int, 10), 1, 1)
		number := 0
		check(t, s.Scan(Range{}, Now{}, func(_ []byte, _ abi.Kind, value []byte) bool {
			if string(value) != loggedValue(number, 1) {
				t.Errorf("key %d has %.12q", number, value)
			}
			number++
			check(t, s.db.disk.collectValues(t.Context()))
			return true
		}))
		if number != 10 {
			t.Errorf("the scan has found %d keys", number)
		}
	})
}

func TestAMoveLeavesAloneWhatHasChangedSinceItWasFound(t *testing.T) {
	withStore(t, t.TempDir(), func(s *Store) {
		withoutJanitor(s.db)
		passes := make([]int, 3)
		writePass(t, s, passes, 1, 1)
		var found []movedValue
		check(t, s.db.disk.eachInValueLog(t.Context(), s.prefix, func(key []byte, ref valueRef) bool {
			found = append(found, movedValue{change{key: slices.Clone(key)}, ref})
			return true
		}))
		check(t, s.Put(numberedKey(2), abi.KindNull, nil, Now{}))
		writePass(t, s, passes[:1], 2, 1)
		check(t, s.db.disk.move(found))
		checkPasses(t, s, passes[:2])
	})
}

func TestValuesThatACrashLeftWithoutReferencesAreNoDamage(t *testing.T) {
	stateDir, passes := t.TempDir(), make([]int, 10)
	withStore(t, stateDir, func(s *Store) {
		withoutJanitor(s.db)
		writePass(t, s, passes, 1, 1)
		// The second value fills the file, and the third begins another.
		key := slices.Concat(s.prefix, []byte{spaceData})
		_, err := s.db.disk.values.separate([]change{
			{key: key, value: make([]byte, minValueLogSize)}, {key: key, value: make([]byte, valueFileSize)}, {key: key, value: make([]byte, minValueLogSize)},
		})
		check(t, err)
	})
	withStore(t, stateDir, func(s *Store) {
		writePass(t, s, passes, 2, 2)
		checkPasses(t, s, passes)
	})
}

func TestLargeValuesThatSmallOnesReplacedLeaveABusyDisk(t *testing.T) {
	withStore(t, t.TempDir(), func(s *Store) {
		withoutJanitor(s.db)
		passes := make([]int, 8000)
		writePass(t, s, passes, 1, 1)
		check(t, s.db.disk.collectValues(t.Context()))
		for number := range passes {
			putText(t, s, string(numberedKey(number)), "small", Now{})
		}
		s.TakeChanges()
		check(t, s.Checkpoint())
		for range recountInterval / reclaimInterval {
			s.db.disk.writtenBytes.Add(2 * quietBytes)
			check(t, s.db.reclaimIfDue(t.Context()))
		}
		if size := valueFileBytes(t, s); size > 0 {
			t.Errorf("the value log takes %d bytes for no value", size)
		}
	})
}

func TestACollectionThatFailedIsStillDue(t *testing.T) {
	withStore(t, t.TempDir(), func(s *Store) {
		withoutJanitor(s.db)
		writePass(t, s, make([]int, 8000), 1, 1)
		check(t, s.Wipe())
		check(t, s.db.deleteRetired(t.Context()))
		ended, end := context.WithCancel(t.Context())
		end()
		if s.db.disk.collectValuesIfDue(ended, 1) == nil {
			t.Fatal("the collection did not fail")
		}
		check(t, s.db.disk.collectValuesIfDue(t.Context(), 1))
		if size := valueFileBytes(t, s); size > 0 {
			t.Errorf("the value log takes %d bytes for no value", size)
		}
	})
}

func TestAValueThatIsDamagedWhileInUseIsAnErrorAndThenRebuilt(t *testing.T) {
	stateDir := t.TempDir()
	withStore(t, stateDir, func(s *Store) {
		withoutJanitor(s.db)
		writePass(t, s, make([]int, 3), 1, 1)
		file, err := os.OpenFile(s.db.disk.values.path(1), os.O_WRONLY, 0)
		check(t, err)
		_, err = file.WriteAt([]byte("damage"), 20)
		check(t, errors.Join(err, file.Close()))

		_, getErr := s.Get(numberedKey(0), Now{}, getBuffer)
		scanErr := s.Scan(Range{}, Now{}, func([]byte, abi.Kind, []byte) bool { return true })
		for _, err := range []error{getErr, scanErr, s.db.disk.collectValues(t.Context())} {
			if err == nil || !strings.Contains(err.Error(), "has a damaged value") {
				t.Errorf("got %v", err)
			}
		}
	})
	withStore(t, stateDir, func(s *Store) {
		if s.Offset(0) != 0 {
			t.Errorf("the store is still at offset %d", s.Offset(0))
		}
	})
}

// A start that finds the identity half written deletes the stores, so the old one must stay whole until the new one is.
func TestOpeningFormat1NeverRewritesTheIdentityInPlace(t *testing.T) {
	const old = `{"format":1,"process_id":"6ba7b810-9dad-11d1-80b4-00c04fd430c8"}`
	dir := t.TempDir()
	identity, link := filepath.Join(dir, identityFile), filepath.Join(dir, "link")
	check(t, errors.Join(os.WriteFile(identity, []byte(old), 0o600), os.Link(identity, link)))
	check(t, (&Dir{Path: dir, hasOlderFormat: true}).raiseFormat())
	if text, err := os.ReadFile(link); string(text) != old {
		t.Errorf("the old file has become %s: %v", text, err)
	}
}

func TestOpeningFormat1KeepsItsStoresAndClosesItToOlderReleases(t *testing.T) {
	const id = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"
	stateDir := t.TempDir()
	identity := filepath.Join(stateDir, "app", identityFile)
	withStore(t, stateDir, func(s *Store) { fill(t, s, 3) })
	check(t, os.WriteFile(identity, []byte(`{"format":1,"process_id":"`+id+`"}`), 0o600))
	withStore(t, stateDir, func(s *Store) {
		text, err := os.ReadFile(identity)
		if err != nil || s.Offset(0) != 3 || string(text) != `{"format":2,"process_id":"`+id+`"}` {
			t.Errorf("at offset %d with %s: %v", s.Offset(0), text, err)
		}
	})
}
