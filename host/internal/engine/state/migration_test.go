package state

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
)

var errPoison = errors.New("poison")

// marking appends the version that a value was at.
func marking(version int64) Migration {
	return Migration{Version: version, Convert: func(entries []Entry) error {
		for i, e := range entries {
			switch string(e.Key) {
			case "poison":
				return errPoison
			case "gone":
				entries[i].Kind, entries[i].Value = abi.KindNull, nil
			default:
				entries[i].Value = fmt.Appendf(nil, "%s<%d", e.Value, e.Version)
			}
		}
		return nil
	}}
}

func rewriteAll(s *Store, now Now, afterStep func()) (err error) {
	for r := NewRewriter(s); !r.Done() && err == nil; afterStep() {
		err = r.Step(now, 1)
	}
	return err
}

func expectContents(t *testing.T, s *Store, now Now, want ...string) {
	t.Helper()
	if got := contents(t, s, Range{}, now); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestEveryReadSeesEachEntryMigratedOnce(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	history := NewHistory(s)
	for _, key := range []string{"", "a", "gone"} {
		putText(t, s, key, "old", Now{})
	}
	check(t, history.Replace([]byte("a"), 10, Now{}))
	check(t, s.SetTimer([]byte("timer"), []byte("note"), true))
	putText(t, s, "a", "later", Now{})
	s.TakeChanges()
	check(t, s.Checkpoint())

	s.SetMigration(marking(2))
	putText(t, s, "b", "new", Now{})
	look := func() {
		expectContents(t, s, Now{}, "=old<1", "a=later<1", "b=new")
		value, _ := get(t, s, "a", Now{})
		_, found := get(t, s, "gone", Now{})
		earlier, _, err := history.Find([]byte("a"), 5)
		note, noteErr := s.Note([]byte("timer"))
		check(t, errors.Join(err, noteErr))
		if value != "later<1" || found || string(earlier.Stored) != "\x01old<1" || string(note) != "note" {
			t.Fatalf("got %q, %v, %q and %q", value, found, earlier.Stored, note)
		}
	}
	look()
	for range 2 {
		check(t, rewriteAll(s, Now{}, look))
	}
	if old, err := s.HasOtherVersions(); old || err != nil {
		t.Errorf("old entries are left: %v, %v", old, err)
	}

	// A copy gets the versions through the changelog.
	standby := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	for key, value := range s.TakeChanges().Puts {
		check(t, standby.Apply(key, value))
	}
	standby.SetMigration(marking(4))
	expectContents(t, standby, Now{}, "=old<1<2", "a=later<1<2", "b=new<2")
}

func TestAMigrationKeepsTheAgeOfEntries(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	putText(t, s, "unstamped", "v", Now{})
	s.SetOptions(Options{TTL: 100 * time.Millisecond})
	putText(t, s, "poison", "expired", Now{Stream: 0})
	putText(t, s, "stamped", "v", Now{Stream: 50})
	s.SetMigration(marking(2))
	check(t, s.Expire(Now{Stream: 90}, 10))
	check(t, rewriteAll(s, Now{Stream: 120}, func() {}))
	expectContents(t, s, Now{Stream: 149}, "stamped=v<1", "unstamped=v<1")
	expectContents(t, s, Now{Stream: 150}, "unstamped=v<1")
}

func TestEmptyingHidesOldEntriesAndTimersAtOnce(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	putText(t, s, "a", "old", Now{})
	check(t, errors.Join(s.SetTimer([]byte("old"), nil, true), s.SetTimer([]byte("again"), nil, true)))
	s.SetMigration(Migration{Version: 2, Empty: true})
	check(t, s.SetTimer([]byte("again"), nil, true))
	putText(t, s, "b", "new", Now{})
	look := func() {
		expectContents(t, s, Now{}, "b=new")
		var timers []string
		check(t, s.ScanTimers(Range{}, func(key, _ []byte) bool {
			timers = append(timers, string(key))
			return true
		}))
		if !slices.Equal(timers, []string{"again"}) {
			t.Fatalf("the timers are %q", timers)
		}
	}
	look()
	check(t, rewriteAll(s, Now{}, look))
	s.SetMigration(Migration{Version: 2, Keep: true})
	look()
}

func TestWhatCannotBeMigratedIsNeitherShownNorChanged(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	putText(t, s, "poison", "old", Now{})
	s.SetMigration(marking(2))
	putText(t, s, "z", "new", Now{})
	expect := func(err, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	read := func(get func([]byte, Now, []byte) (int, error), key string) error {
		_, err := get([]byte(key), Now{}, nil)
		return err
	}
	expect(rewriteAll(s, Now{}, func() {}), errPoison)
	expect(read(s.Get, "poison"), errPoison)
	expect(s.Scan(Range{}, Now{}, nil), errPoison)
	expect(read(Unconverted{s}.Get, "poison"), ErrOtherVersion)
	s.SetMigration(Migration{Version: 2})
	expect(read(s.Get, "poison"), ErrOtherVersion)
	s.SetMigration(Migration{Version: 1})
	expect(read(s.Get, "z"), ErrOtherVersion)
	if value, _ := get(t, s, "poison", Now{}); value != "old" {
		t.Errorf("the entry is %q", value)
	}
}
