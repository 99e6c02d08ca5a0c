package state

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyCheckpointsSurviveARestart(t *testing.T) {
	stateDir := t.TempDir()
	withStore(t, stateDir, func(s *Store) {
		fill(t, s, 3)
		putText(t, s, "later", "v", Now{})
		s.TakeChanges()
		s.Advance(0, 4)
	})
	withStore(t, stateDir, func(s *Store) {
		if got := contents(t, s, Range{}, Now{}); s.Offset(0) != 3 || len(got) != 3 {
			t.Errorf("at offset %d with %q", s.Offset(0), got)
		}
	})
}

func TestDamageNeverLeavesACheckpointWithoutItsData(t *testing.T) {
	rewrite := func(edit func([]byte) []byte) func(string) error {
		return func(path string) error {
			data, err := os.ReadFile(path)
			return errors.Join(err, os.WriteFile(path, edit(data), 0o600))
		}
	}
	flip := func(at func(size int) int) func(string) error {
		return rewrite(func(data []byte) []byte {
			data[at(len(data))] ^= 0x55
			return data
		})
	}
	damages := map[string]func(string) error{
		"deleted":     os.Remove,
		"emptied":     rewrite(func([]byte) []byte { return nil }),
		"cut short":   rewrite(func(data []byte) []byte { return data[:len(data)*2/3] }),
		"bit in data": flip(func(size int) int { return size / 3 }),
		"bit at end":  flip(func(size int) int { return size - 2 }),
	}
	intact := t.TempDir()
	withStore(t, intact, func(s *Store) { fill(t, s, 1000) })
	withStore(t, intact, func(s *Store) {
		putText(t, s, "key0", strings.Repeat("v", minValueLogSize), Now{})
		fill(t, s, 2000)
	})

	for _, file := range []string{"db/000001.sst", "db/000002.sst", "db/000001.values", "db/MANIFEST", "db/KEYREGISTRY", identityFile} {
		for name, damage := range damages {
			t.Run(file+" "+name, func(t *testing.T) {
				stateDir := t.TempDir()
				check(t, os.CopyFS(stateDir, os.DirFS(intact)))
				check(t, damage(filepath.Join(stateDir, "app", file)))
				withStore(t, stateDir, func(s *Store) {
					if got := contents(t, s, Range{}, Now{}); int64(len(got)) != s.Offset(0) {
						t.Errorf("the store is at offset %d with %d keys", s.Offset(0), len(got))
					}
				})
			})
		}
	}
}

func TestLostWritesBeforeACheckpointAreNoticed(t *testing.T) {
	stateDir := t.TempDir()
	withStore(t, stateDir, func(s *Store) {
		fill(t, s, 10)
		fill(t, s, 20)
		check(t, s.db.disk.write([]change{{key: sequenceKey(2)}}))
	})
	withStore(t, stateDir, func(s *Store) {
		if s.Offset(0) != 0 {
			t.Errorf("the store is still at offset %d", s.Offset(0))
		}
	})
}

// A crash while the folder is being deleted may leave just the log, which a quiet application fills with many writes.
func TestALogThatHasLostItsManifestIsRebuilt(t *testing.T) {
	stateDir, remains := t.TempDir(), t.TempDir()
	withStore(t, remains, func(*Store) {})
	folder := filepath.Join(remains, "app", databaseDir)
	check(t, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o750)))

	withStore(t, stateDir, func(s *Store) { fill(t, s, 10) })
	withStore(t, stateDir, func(s *Store) {
		withoutJanitor(s.db)
		d := s.db.disk
		var numbers []change
		for range sequenceWindow {
			d.sequence++
			numbers = append(numbers, sequenceChanges(d.sequence, 0)[0])
		}
		check(t, d.write(numbers))
		fill(t, s, 20)
		logs, err := d.memTableLogs()
		check(t, err)
		for _, name := range append(logs, "KEYREGISTRY") {
			data, err := os.ReadFile(filepath.Join(d.dir, name))
			check(t, errors.Join(err, os.WriteFile(filepath.Join(folder, name), data, 0o600)))
		}
	})
	withStore(t, remains, func(s *Store) {
		if got := contents(t, s, Range{}, Now{}); int64(len(got)) != s.Offset(0) {
			t.Errorf("the store is at offset %d with %d keys", s.Offset(0), len(got))
		}
	})
}

func TestWipedAndUnusedStoresLeaveTheDisk(t *testing.T) {
	for name, remove := range map[string]func(*Store) error{
		"wiped": (*Store).Wipe,
		"unused": func(s *Store) error {
			s.Close()
			return s.db.RemoveUnused(time.Now())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
			fill(t, s, 5000)
			check(t, s.db.RemoveUnused(time.Now()))
			if s.db.Positions()[s.ID] != 5000 {
				t.Fatal("an open store was removed")
			}
			check(t, remove(s))
			if position := s.db.Positions()[s.ID]; position != 0 {
				t.Errorf("it is still at %d", position)
			}
			for deadline := time.Now().Add(time.Minute); countKeys(t, s.db, prefixData) > 0; time.Sleep(5 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("its keys are still on disk")
				}
			}
		})
	}
}

func TestAnOlderFormatIsRaisedOnlyWhenTheDatabaseIsOpened(t *testing.T) {
	const older = `{"format":1,"process_id":"7d444840-9dc0-11d1-b245-5ffdce74fad2"}`
	stateDir := t.TempDir()
	path := filepath.Join(stateDir, "app", identityFile)
	check(t, os.Mkdir(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(older), 0o600))
	expect := func(want string) {
		t.Helper()
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("got %s and the error %v, want %s", got, err, want)
		}
	}

	dir, err := OpenDir(stateDir, "app")
	check(t, err)
	check(t, dir.Close())
	expect(older)
	withStore(t, stateDir, func(*Store) {})
	expect(strings.Replace(older, `"format":1`, `"format":2`, 1))
}

func TestDirectoryIsLockedAndVersioned(t *testing.T) {
	stateDir := t.TempDir()
	first, err := OpenDir(stateDir, "app")
	check(t, err)
	_, second := OpenDir(stateDir, "app")
	for _, err := range []error{second, Wipe(stateDir, "app")} {
		if err == nil || !strings.Contains(err.Error(), "in use by another process") {
			t.Errorf("got %v", err)
		}
	}
	check(t, first.Close())

	again, err := OpenDir(stateDir, "app")
	check(t, err)
	if again.ProcessID != first.ProcessID {
		t.Error("the process id changed")
	}
	check(t, again.Close())

	check(t, os.WriteFile(filepath.Join(stateDir, "app", identityFile), []byte(`{"format":3}`), 0o600))
	if _, err := OpenDir(stateDir, "app"); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("got %v", err)
	}
}
