package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/abi"
)

// dataOf returns what a restore from changelog would give.
func dataOf(changelog [][2][]byte) map[string]string {
	latest, data := map[string][]byte{}, map[string]string{}
	for _, record := range changelog {
		if key, isData := LoggedKey(record[0]); isData {
			latest[string(key)] = record[1]
		}
	}
	for key, value := range latest {
		if value != nil {
			data[key] = string(value[changelogHeaderSize+1:])
		}
	}
	return data
}

// The model is three plain maps and a changelog. The cache is tiny, so entries
// move between it and the disk all the time.
func TestStoreAgreesWithAMap(t *testing.T) {
	db, err := Open(nil, 24<<10, quiet)
	check(t, err)
	defer db.Close()
	withoutJanitor(db)
	runs := 0

	rapid.Check(t, func(t *rapid.T) {
		runs++
		s := openStore(t, db, ID{Name: fmt.Sprint("s", runs)}, Options{})
		defer s.Close()

		current, kept, committed := map[string]string{}, map[string]string{}, map[string]string{}
		var changelog [][2][]byte
		keys := rapid.OneOf(rapid.Just("a"), rapid.StringOfN(rapid.SampledFrom([]rune("\x00ab\x7f")), 0, 3, -1), rapid.Just("!badger!head"), rapid.Just("\xff\xff"))
		keep := func(*rapid.T) {
			s.Keep()
			kept = maps.Clone(current)
		}
		commit := func(t *rapid.T) {
			keep(t)
			changes := s.TakeChanges()
			if rapid.Bool().Draw(t, "in a transaction") {
				changes = changes.WithoutTransient()
			}
			for _, records := range []func(func(key, value []byte) bool){changes.Puts, changes.Deletes} {
				for key, value := range records {
					changelog = append(changelog, [2][]byte{slices.Clone(key), slices.Clone(value)})
				}
			}
			s.Committed()
			s.Advance(0, int64(len(changelog)))
			committed = maps.Clone(current)
			if logged := dataOf(changelog); !maps.Equal(logged, committed) {
				t.Fatalf("the changelog has %.12q, want %.12q", logged, committed)
			}
		}
		put := func(t *rapid.T) {
			key := keys.Draw(t, "key")
			value := strings.Repeat(rapid.StringN(1, 1, 1).Draw(t, "letter"), rapid.SampledFrom([]int{0, 1, 9, minValueLogSize - 2, minValueLogSize - 1, 300, 5000, 20000, 70000}).Draw(t, "size"))
			check(t, s.Put([]byte(key), abi.KindBytes, []byte(value), Now{}))
			current[key] = value
		}

		t.Repeat(map[string]func(*rapid.T){
			"put": put, "put again": put, "keep": keep, "commit": commit,
			"delete": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				check(t, s.Put([]byte(key), abi.KindNull, nil, Now{}))
				delete(current, key)
			},
			"put and delete": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				check(t, s.Put([]byte(key), abi.KindBytes, nil, Now{}))
				check(t, s.Put([]byte(key), abi.KindNull, nil, Now{}))
				delete(current, key)
			},
			"timer": func(t *rapid.T) {
				check(t, s.SetTimer([]byte(keys.Draw(t, "key")), nil, rapid.Bool().Draw(t, "set")))
			},
			"undo": func(*rapid.T) {
				s.Undo()
				current = maps.Clone(kept)
			},
			"checkpoint": func(t *rapid.T) {
				commit(t)
				check(t, s.BeginCheckpoint())
			},
			"end the checkpoint": func(t *rapid.T) { check(t, s.AwaitCheckpoint()) },
			"collect":            func(t *rapid.T) { check(t, db.disk.collectValues(t.Context())) },
			"evict": func(t *rapid.T) {
				keep(t)
				s.evict(0)
			},
			"trim": func(t *rapid.T) {
				keep(t)
				s.cache.Trim()
			},
			"roll back": func(t *rapid.T) {
				if rapid.Bool().Draw(t, "within a commit") {
					keep(t)
					s.TakeChanges()
				}
				s.Rollback()
				current, kept = maps.Clone(committed), maps.Clone(committed)
			},
			"abort": func(t *rapid.T) {
				s.Discard()
				s.Resume(feedTo(int64(len(changelog))), epoch)
				for _, record := range changelog[s.Offset(0):] {
					check(t, s.Apply(record[0], record[1]))
				}
				s.Advance(0, int64(len(changelog)))
				current, kept = maps.Clone(committed), maps.Clone(committed)
			},
			"get": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				got, found := get(t, s, key, Now{})
				if want, exists := current[key]; found != exists || got != want {
					t.Fatalf("%q: found %v with %d bytes, want %v with %d", key, found, len(got), exists, len(want))
				}
			},
			"scan": func(t *rapid.T) {
				r := Range{From: []byte(keys.Draw(t, "from")), Reverse: rapid.Bool().Draw(t, "reverse")}
				if rapid.Bool().Draw(t, "bounded") {
					r.To = []byte(keys.Draw(t, "to"))
				}
				var want []string
				for _, key := range slices.Sorted(maps.Keys(current)) {
					if key >= string(r.From) && (r.To == nil || key < string(r.To)) {
						want = append(want, key+"="+current[key])
					}
				}
				if r.Reverse {
					slices.Reverse(want)
				}
				if got := contents(t, s, r, Now{}); !slices.Equal(got, want) {
					t.Fatalf("scan gave %.12q, want %.12q", got, want)
				}
			},
		})
	})
	if used := db.Usage().CacheBytes; used != 0 {
		t.Errorf("closed stores still hold %d bytes of the budget", used)
	}
}
