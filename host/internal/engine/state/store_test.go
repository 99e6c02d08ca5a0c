package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/wasmstreams/wasmstreams/abi"
)

func TestCacheStaysWithinItsBudget(t *testing.T) {
	const budget, keys = 256 << 10, 20_000
	s := memoryStore(t, budget, ID{Name: "s"}, Options{})
	for i := range keys {
		putText(t, s, fmt.Sprint("key", i), fmt.Sprint("value", i), Now{})
		if i%100 != 0 {
			continue
		}
		if !s.cache.Trim() {
			s.TakeChanges()
			check(t, s.Checkpoint())
			s.cache.Trim()
		}
		if used := s.db.Usage().CacheBytes; used > budget {
			t.Fatalf("after %d keys the cache holds %d bytes", i, used)
		}
	}
	for i := range keys {
		if got, _ := get(t, s, fmt.Sprint("key", i), Now{}); got != fmt.Sprint("value", i) {
			t.Fatalf("key %d holds %q", i, got)
		}
	}
	if used := s.db.Usage().CacheBytes; used > 2*budget {
		t.Errorf("reads alone grew the cache to %d bytes", used)
	}
}

func TestChunksStayAddressableUnderAnyBudget(t *testing.T) {
	const limit, keys = 40, 400
	s := memoryStore(t, 1<<40, ID{Name: "s"}, Options{})
	s.db.chunkLimit = limit
	// A value of this size takes a chunk of its own.
	value := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", chunkSize/2)) }
	for i := range keys {
		putText(t, s, fmt.Sprint("key", i), value(i), Now{})
		if !s.cache.Trim() {
			s.TakeChanges()
			check(t, s.Checkpoint())
			s.cache.Trim()
		}
	}
	for i := range keys {
		if got, _ := get(t, s, fmt.Sprint("key", i), Now{}); got != value(i) {
			t.Fatalf("key %d holds %.20q", i, got)
		}
	}
	if numbered := len(s.table.chunks); numbered > limit*4/3 {
		t.Errorf("the table has numbered %d chunks", numbered)
	}
}

func TestUncommittedDataNeverReachesTheDisk(t *testing.T) {
	s := memoryStore(t, 1, ID{Name: "s"}, Options{})
	putText(t, s, "k", "v", Now{})
	if s.cache.Trim() {
		t.Error("Trim claimed to fit without a commit")
	}
	if s.Checkpoint() == nil {
		t.Error("a checkpoint took uncommitted changes")
	}
}

func TestChangelogOrderKeepsTimersAroundData(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	check(t, s.SetTimer([]byte("old"), nil, false))
	check(t, s.Put([]byte("old"), abi.KindNull, nil, Now{}))
	putText(t, s, "new", "first", Now{})
	putText(t, s, "new", "last", Now{})
	check(t, s.SetTimer([]byte("new"), nil, true))

	var got []string
	changes := s.TakeChanges()
	for _, records := range []func(func(key, value []byte) bool){changes.Puts, changes.Deletes} {
		for key, value := range records {
			got = append(got, string(key)+"="+string(value))
		}
	}
	if want := []string{"\x01new=\xf7W\x01\x01", "\x00new=\xf7W\x01\x01last", "\x00old=", "\x01old="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForeignAndNewerChangelogsAreRefused(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	for _, c := range []struct{ key, value, want string }{
		{"word", "\x00\x00\x00\x00\x00\x00\x00\x07", "not written by wasmstreams"},
		{"\x00k", "", "not written by wasmstreams"},
		{"\x00k", "\xf7W\x01\x82short", "not written by wasmstreams"},
		{"\x00k", "\xf7W\x02\x41abc", "not written by wasmstreams"},
		{"\x00k", "\xf7W\x01\x41\x00\x00\x00\x02v", "not written by wasmstreams"},
		{"\x00k", "\xf7W\x03\x01v", "changelog format 3"},
	} {
		if err := s.Apply([]byte(c.key), []byte(c.value)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q=%q: got %v, want %q", c.key, c.value, err, c.want)
		}
	}
}

func TestExpiredValuesAreHiddenAndThenDeleted(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{TTL: time.Second})
	check(t, s.Apply([]byte("\x00unstamped"), []byte("\xf7W\x01\x01v")))
	putText(t, s, "early", "v", Now{Stream: 1000})
	putText(t, s, "later", "v", Now{Stream: 1001})
	s.TakeChanges()

	now := Now{Stream: 2000, Wall: 1 << 40}
	if got := contents(t, s, Range{}, now); !slices.Equal(got, []string{"later=v", "unstamped=v"}) {
		t.Errorf("at the edge of the TTL the store shows %q", got)
	}
	for _, c := range []struct {
		stream int64
		want   []string
	}{{2000, []string{"\x00early"}}, {3000, []string{"\x00later", "\x00unstamped"}}} {
		for range 4 {
			check(t, s.Expire(Now{Stream: c.stream}, 1))
		}
		var deleted []string
		for key := range s.TakeChanges().Deletes {
			deleted = append(deleted, string(key))
		}
		if !slices.Equal(deleted, c.want) {
			t.Errorf("at %d the changelog got deletes for %q, want %q", c.stream, deleted, c.want)
		}
	}
}

func TestMismatch(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	s.Advance(0, 10)
	feed := func(origin string, start, end int64) Feed {
		return Feed{Topic: "log", Origin: origin, Partitions: map[int32]Bounds{0: {Start: start, End: end}}, TombstoneRetention: time.Hour}
	}
	for _, c := range []struct {
		feed Feed
		age  time.Duration
		want string
	}{
		{feed("one", 10, 20), time.Minute, ""},
		{feed("one", 0, 10), 2 * time.Hour, ""},
		{feed("one", 0, 11), 2 * time.Hour, "missed deletes"},
		{feed("two", 0, 20), 0, "recreated"},
		{feed("one", 11, 20), 0, "truncated"},
		{feed("one", 0, 9), 0, "truncated"},
	} {
		if got := s.Mismatch(c.feed, epoch.Add(c.age)); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v after %s: got %q, want %q", c.feed, c.age, got, c.want)
		}
	}
}

// The most that can be pending, and then the most that one record can add.
func TestAGlobalCheckpointAlwaysFitsOneTransaction(t *testing.T) {
	for _, size := range []int{0, 1000, valueThreshold - 2, 3 * valueThreshold} {
		dir, db := openOnDisk(t, t.TempDir())
		s := openStore(t, db, ID{Name: "g", Partition: GlobalPartition}, Options{})
		value, i := make([]byte, size), 0
		put := func() error {
			i++
			return s.Put([]byte{byte(i), byte(i >> 8)}, abi.KindBytes, value, Now{})
		}
		for ; !s.MustCheckpoint(); s.Keep() {
			check(t, put())
		}
		var err error
		for err == nil {
			err = put()
		}
		if !errors.Is(err, ErrTooManyWrites) {
			t.Fatal(err)
		}
		s.Keep()
		check(t, errors.Join(s.Checkpoint(), db.Close(), dir.Close()))
	}
}

func TestAKeyThatNeverReachedTheDiskLeavesNoTombstoneThere(t *testing.T) {
	s := memoryStore(t, 1<<20, ID{Name: "s"}, Options{})
	checkpoint := func() {
		s.TakeChanges()
		check(t, s.Checkpoint())
	}
	putText(t, s, "saved", "v", Now{})
	checkpoint()
	putText(t, s, "fleeting", "v", Now{})
	for _, key := range []string{"saved", "fleeting"} {
		check(t, s.Put([]byte(key), abi.KindNull, nil, Now{}))
	}
	s.Keep()
	checkpoint()

	var tombstones []string
	versions := s.db.disk.latest.NewIterator(badger.IteratorOptions{AllVersions: true, Prefix: s.prefix})
	defer versions.Close()
	for versions.Rewind(); versions.Valid(); versions.Next() {
		if item := versions.Item(); item.IsDeletedOrExpired() {
			tombstones = append(tombstones, string(item.Key()[len(s.prefix)+1:]))
		}
	}
	if !slices.Equal(tombstones, []string{"saved"}) {
		t.Errorf("the disk has tombstones for %q", tombstones)
	}
}
