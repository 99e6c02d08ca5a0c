package state

import (
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
)

func TestKeysThatComeAndGoNeedNoCheckpoint(t *testing.T) {
	const live = 1000
	s := memoryStore(t, 256<<10, ID{Name: "s"}, Options{})
	for i := range 100 * live {
		putText(t, s, string(numberedKey(i)), "a value of some length", Now{})
		if i >= live {
			check(t, s.Put(numberedKey(i-live), abi.KindNull, nil, Now{}))
			s.Keep()
		}
		if i%100 == 99 {
			s.TakeChanges()
			s.Committed()
			if !s.cache.Trim() {
				t.Fatalf("the cache is full at key %d", i)
			}
		}
	}
	if got := contents(t, s, Range{}, Now{}); len(got) != live {
		t.Errorf("the store holds %d keys", len(got))
	}
}

func TestOnlyATransactionLeavesOutTheDeleteOfAKeyThatWasNeverLogged(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	putText(t, s, "logged", "v", Now{})
	s.TakeChanges()
	s.Committed()
	for _, key := range []string{"logged", "transient"} {
		putText(t, s, key, "w", Now{})
		check(t, s.Put([]byte(key), abi.KindNull, nil, Now{}))
	}
	deleted := func(changes Changes) (keys []string) {
		for key := range changes.Deletes {
			keys = append(keys, string(key[1:]))
		}
		return keys
	}
	changes := s.TakeChanges()
	if all, needed := deleted(changes), deleted(changes.WithoutTransient()); !slices.Equal(all, []string{"logged", "transient"}) || !slices.Equal(needed, []string{"logged"}) {
		t.Errorf("the deletes are %q, and in a transaction %q", all, needed)
	}
}
