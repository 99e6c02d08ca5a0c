package task

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const merging = `
sources: {a: {topic: a, value: json}, b: {topic: b, value: json}}
sinks: {out: {from: [a, b], topic: out, value: json}}`

func TestInputsMergeByTime(t *testing.T) {
	r := newRig(t, merging)
	for _, at := range []int64{1, 2, 5} {
		r.fetch("a", at, fmt.Sprint(at), 0)
	}
	for _, at := range []int64{2, 3, 7} {
		r.fetch("b", at, fmt.Sprint(-at), 0)
	}
	r.requireSent("out 1", "out 2", "out -2", "out -3", "out 5", "out -7")
}

func TestATaskWaitsForAnInputThatHasUnfetchedRecords(t *testing.T) {
	r := newRig(t, merging)
	r.fetch("a", 1, "1", 1)
	r.fetch("b", 5, "5", 0)
	r.requireSent("out 1")
	r.fetch("a", 3, "3", 0)
	r.requireSent("out 3", "out 5")
}

// failing counts every record, and then fails on those whose ok is false.
const failing = `
sources: {in: {topic: in, value: json}}
processors:
  count: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
  picky: {from: in, plugin: jq, on_error: %s, config: {program: 'if .ok then "ok" else error("no") end'}}
sinks:
  counts: {from: count, topic: counts, value: json}
  picked: {from: picky, topic: picked, value: json}`

func (r *rig) fetchGoodBadGood() {
	for _, ok := range []bool{true, false, true} {
		r.fetch("in", 1, fmt.Sprintf(`{"ok":%v}`, ok), 0)
	}
}

func TestWhatAFailureCosts(t *testing.T) {
	for handler, want := range map[string][]string{
		"skip":        {`counts {"n":1}`, `counts {"n":2}`, `counts {"n":3}`, `picked "ok"`, `picked "ok"`},
		"dead-letter": {`a-dead-letters {"ok":false}`, `counts {"n":1}`, `counts {"n":2}`, `picked "ok"`, `picked "ok"`},
	} {
		r := newRig(t, fmt.Sprintf(failing, handler))
		r.fetchGoodBadGood()
		check(t, r.work())
		if got := slices.Sorted(slices.Values(r.sent)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", handler, got, want)
		}
	}
}

func TestATaskStandsBeforeTheRecordThatStoppedIt(t *testing.T) {
	r := newRig(t, fmt.Sprintf(failing, "fail"))
	r.fetchGoodBadGood()
	if f, failed := errors.AsType[*Failure](r.work()); !failed || f.Offset != 1 {
		t.Fatalf("got %v, want a failure at offset 1", f)
	}
	commit, err := r.PrepareCommit(false)
	check(t, err)
	if offset := commit.Offsets[topiclog.Partition{Topic: "in"}].Offset; offset != 1 || len(r.sent) != 2 {
		t.Errorf("it commits offset %d, with the outputs %q; want the first record alone", offset, r.sent)
	}
}

func TestStoresCommitFromTheLastNodeBack(t *testing.T) {
	r := newRig(t, `
sources: {in: {topic: in, value: json}}
processors:
  once: {from: in, plugin: dedupe, stores: [seen], config: {within: 1s}}
  count: {from: once, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}`)
	r.fetch("in", 1, "{}", 0)
	r.requireSent()
	commit, err := r.PrepareCommit(false)
	check(t, err)
	var got []string
	for _, step := range commit.Steps {
		for range step.Writes[0].Records {
			got = append(got, step.Writes[0].To.Topic)
		}
	}
	if got = slices.Compact(got); !slices.Equal(got, []string{"a-counts-changelog", "a-seen-changelog"}) {
		t.Errorf("got %v", got)
	}
}

func TestWhatATopicAccepts(t *testing.T) {
	const now = 1000
	limits := TopicLimits{Exists: true, MaxBytes: 200, Compacted: true, MaxAhead: 10, MaxBehind: 20}
	for want, out := range map[string]topiclog.Output{
		"<nil>":             {Key: []byte("k"), Timestamp: now + 10},
		"takes at most 200": {Key: []byte("k"), Value: make([]byte, 100), Timestamp: now},
		"null key":          {Timestamp: now},
		"further ahead":     {Key: []byte("k"), Timestamp: now + 11},
		"is older":          {Key: []byte("k"), Timestamp: now - 21},
		"between 1970":      {Key: []byte("k"), Timestamp: -1},
	} {
		if got := fmt.Sprint(limits.check(&out, now)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
