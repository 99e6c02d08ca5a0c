package state

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
)

var (
	quiet = slog.New(slog.DiscardHandler)
	epoch = time.UnixMilli(1_700_000_000_000)
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func feedTo(end int64) Feed {
	return Feed{Topic: "log", Origin: "one", Partitions: map[int32]Bounds{0: {End: end}}}
}

// openStore opens a store in a cache of its own, on an empty changelog.
func openStore(t fataler, db *DB, id ID, opts Options) *Store {
	t.Helper()
	s, err := db.NewCache().Open(id, opts)
	check(t, err)
	s.Resume(feedTo(0), epoch)
	return s
}

func memoryStore(t *testing.T, cacheBytes int64, id ID, opts Options) *Store {
	db, err := Open(nil, cacheBytes, quiet)
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return openStore(t, db, id, opts)
}

func openOnDisk(t *testing.T, stateDir string) (*Dir, *DB) {
	t.Helper()
	dir, err := OpenDir(stateDir, "app")
	check(t, err)
	db, err := Open(dir, 1<<20, quiet)
	check(t, err)
	return dir, db
}

// withStore opens the directory, runs work on its one store, and closes it.
func withStore(t *testing.T, stateDir string, work func(*Store)) {
	t.Helper()
	dir, db := openOnDisk(t, stateDir)
	s := openStore(t, db, ID{Name: "s"}, Options{})
	work(s)
	s.Close()
	check(t, errors.Join(db.Close(), dir.Close()))
}

func putText(t *testing.T, s *Store, key, value string, now Now) {
	t.Helper()
	check(t, s.Put([]byte(key), abi.KindBytes, []byte(value), now))
	s.Keep()
}

// fill adds one key for each offset up to end.
func fill(t *testing.T, s *Store, end int64) {
	for i := s.Offset(0); i < end; i++ {
		putText(t, s, fmt.Sprint("key", i), "a value of some length", Now{})
	}
	s.TakeChanges()
	s.Advance(0, end)
	check(t, s.Checkpoint())
}

// getBuffer is shared, since making one costs far more than a read. No test here is parallel.
var getBuffer = make([]byte, 128<<10)

func get(t fataler, s *Store, key string, now Now) (string, bool) {
	t.Helper()
	size, err := s.Get([]byte(key), now, getBuffer)
	check(t, err)
	if size == abi.NotFound {
		return "", false
	}
	return string(getBuffer[1:size]), true
}

func contents(t fataler, s *Store, r Range, now Now) (entries []string) {
	t.Helper()
	check(t, s.Scan(r, now, func(key []byte, _ abi.Kind, value []byte) bool {
		entries = append(entries, string(key)+"="+string(value))
		return true
	}))
	return entries
}

func countKeys(t *testing.T, db *DB, prefix byte) (count int) {
	t.Helper()
	check(t, db.disk.eachBatch(t.Context(), []byte{prefix}, func(keys []change) error {
		count += len(keys)
		return nil
	}))
	return count
}
