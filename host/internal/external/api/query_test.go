package api

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

var edgyKey = rapid.SliceOfN(rapid.SampledFrom([]byte{0, 'a', 0xfe, 0xff}), 0, 3)

func TestBoundsHoldExactlyTheKeysAskedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prefix, from, to := edgyKey.Draw(t, "prefix"), edgyKey.Draw(t, "from"), edgyKey.Draw(t, "to")
		low, high := bounds(prefix, from, to)
		for _, key := range rapid.SliceOfN(edgyKey, 50, 50).Draw(t, "keys") {
			want := bytes.HasPrefix(key, prefix) && bytes.Compare(key, from) >= 0 && (len(to) == 0 || bytes.Compare(key, to) < 0)
			if got := bytes.Compare(key, low) >= 0 && (high == nil || bytes.Compare(key, high) < 0); got != want {
				t.Fatalf("%q within [%q, %q) is %v", key, low, high, got)
			}
		}
	})
}

func TestPagesSkipNothingWhereverPiecesAreCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, got []position
		for partition := range int32(3) {
			for _, key := range rapid.SliceOfDistinct(edgyKey, func(key []byte) string { return string(key) }).Draw(t, "keys") {
				want = append(want, position{key, partition})
			}
		}
		slices.SortFunc(want, position.compare)
		limit := rapid.IntRange(1, 8).Draw(t, "limit")

		for more := true; more; {
			pieces, room := make([]piece, 3), rapid.SliceOfN(rapid.IntRange(1, limit), 3, 3).Draw(t, "room")
			for _, at := range want {
				p := &pieces[at.Partition]
				if len(got) > 0 && at.compare(got[len(got)-1]) <= 0 {
					continue
				}
				p.More = len(p.Entries) == room[at.Partition]
				if !p.More {
					p.Entries = append(p.Entries, stored{position: at})
				}
			}
			var page []stored
			page, more = merge(pieces, limit)
			if len(page) > limit || more && len(page) == 0 {
				t.Fatalf("a page of %d entries, with a limit of %d", len(page), limit)
			}
			for _, entry := range page {
				got = append(got, entry.position)
			}
		}
		if !slices.EqualFunc(got, want, func(a, b position) bool { return a.compare(b) == 0 }) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
