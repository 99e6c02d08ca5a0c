package commits

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

func TestUnknownFormatsAreRefused(t *testing.T) {
	const newer, foreign = "run a newer wasmstreams", "by wasmstreams"
	for text, want := range map[string]string{
		`{"wasmstreams":3}`:                           newer,
		`{"commit":[1],"offset":[1],"wasmstreams":3}`: newer,
		`{"wasmstreams":2,"commit":"x","offset":"x"}`: foreign,
		`{"wasmstreams":-1}`:                          foreign,
		`{"offset":5}`:                                foreign,
		"AgAAAYx0":                                    foreign,
	} {
		_, asOffset := parsePointer(text)
		_, asRecord := parseRecord([]byte(text))
		for _, err := range []error{asOffset, asRecord} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gave %v, want %q", text, err, want)
			}
		}
	}
}

func TestLoss(t *testing.T) {
	p, written := topiclog.Partition{Topic: "log"}, Changelog{TopicID: "a", Start: 2, End: 10}
	extent := func(id string, start, end int64) topiclog.Extent {
		return topiclog.Extent{ID: id, Partitions: map[int32]topiclog.Bounds{0: {Start: start, End: end}}}
	}
	for _, c := range []struct {
		expected Changelog
		now      topiclog.Extent
		want     string
	}{
		{written, extent("a", 2, 10), ""},
		{written, extent("a", 2, 15), ""},
		{written, extent("a", 2, 9), "has lost its last 1 offsets, of 8"},
		{written, extent("a", 5, 11), "has lost its first 3 offsets, of 9"},
		{written, extent("b", 2, 10), "was deleted, with all 8 of its offsets, and created again"},
		{written, topiclog.Extent{}, "was deleted, with all 8 of its offsets"},
		{Changelog{TopicID: "a"}, extent("b", 0, 0), ""},
		{Changelog{TopicID: "a", Start: 2, End: 10, Repairing: true}, extent("a", 2, 15), "is half written, since `wasmstreams repair` was interrupted"},
	} {
		got, after := c.expected.Loss(p, c.now), c.expected.After(p, c.now)
		if got != c.want {
			t.Errorf("%+v in %v: got %q, want %q", c.expected, c.now, got, c.want)
		}
		if after.Loss(p, c.now) != "" || got != "" && after.Origin() == c.expected.Origin() {
			t.Errorf("%+v in %v goes on as %+v", c.expected, c.now, after)
		}
	}
}

func TestACopyFromBeforeALossNeverFitsAgain(t *testing.T) {
	emptyAt := func(offset int64) topiclog.Extent {
		return topiclog.Extent{ID: "id", Partitions: map[int32]topiclog.Bounds{0: {Start: offset, End: offset}}}
	}
	before := Changelog{TopicID: "id", End: 10}
	lost := before.After(topiclog.Partition{}, emptyAt(10))
	later := lost.After(topiclog.Partition{}, emptyAt(12))
	if lost.Origin() == before.Origin() || later.Origin() != lost.Origin() {
		t.Errorf("the origins are %q, %q and %q", before.Origin(), lost.Origin(), later.Origin())
	}
}
