package state

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

// putInFormat1 writes a large value to the disk as that format has it.
func putInFormat1(t *testing.T, s *Store, key, value string) {
	d, owner := s.db.disk, slices.Concat(s.prefix, []byte{spaceData}, []byte(key))
	check(t, d.write([]change{
		{key: largeKey(owner), value: append([]byte{byte(abi.KindBytes)}, value...)},
		{key: owner, value: []byte{1}, userMeta: userMetaLarge},
	}))
}

// Each step closes the database, which makes a table of its writes and starts a new file of Badger's value log.
func TestLargeValuesOfFormat1AreReadAndNoDeletedOneComesBack(t *testing.T) {
	stateDir, large := t.TempDir(), strings.Repeat("v", 100<<10)
	commit := func(s *Store) {
		s.TakeChanges()
		s.Advance(0, s.Offset(0)+1)
		check(t, s.Checkpoint())
	}
	remove := func(s *Store, key string) { check(t, s.Put([]byte(key), abi.KindNull, nil, Now{})) }
	withStore(t, stateDir, func(s *Store) {
		for i := range 20 {
			putInFormat1(t, s, fmt.Sprint("filler", i), large)
		}
		for _, key := range []string{"deleted", "kept", "shrunk"} {
			putInFormat1(t, s, key, large)
		}
		commit(s)
	})
	withStore(t, stateDir, func(s *Store) {
		for i := range 20 {
			remove(s, fmt.Sprint("filler", i))
		}
		commit(s)
		check(t, s.db.disk.eachBatch(t.Context(), []byte{prefixLarge}, s.db.disk.deleteOrphans))
	})
	withStore(t, stateDir, func(s *Store) {
		// Dropping a prefix moves every table to the last level, which shows what the value log wastes.
		check(t, s.db.disk.write([]change{{key: []byte("x"), value: []byte{1}}}))
		check(t, s.db.disk.db.DropPrefix([]byte("x")))
		remove(s, "deleted")
		putText(t, s, "shrunk", "small", Now{})
		commit(s)
		check(t, s.db.disk.eachBatch(t.Context(), []byte{prefixLarge}, s.db.disk.deleteOrphans))
	})
	withStore(t, stateDir, func(s *Store) {
		check(t, s.db.disk.db.RunValueLogGC(0.5))
		check(t, s.db.disk.db.Flatten(1))
		if got := contents(t, s, Range{}, Now{}); len(got) != 2 || got[0] != "kept="+large || got[1] != "shrunk=small" {
			t.Errorf("the store holds %.12q", got)
		}
		check(t, s.db.sweepLargeValues(t.Context()))
		if countKeys(t, s.db, prefixLarge) != 1 {
			t.Errorf("%d large values are on disk", countKeys(t, s.db, prefixLarge))
		}
	})
}
