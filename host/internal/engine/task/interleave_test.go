package task

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const twoInputs = `
sources:
  a: {topic: a, value: json, on_error: dead-letter}
  b: {topic: b, value: json, on_error: skip}
processors:
`

// playTwoInputs returns all that a task sends and commits, and how many attempts and decodings that took.
func playTwoInputs(t *testing.T, yaml string, interleaves bool) (effects []string, tries int64) {
	r, random := newRig(t, twoInputs+yaml), rand.New(rand.NewPCG(7, 7))
	if r.reader == nil {
		t.Fatal("the task cannot interleave")
	}
	if !interleaves {
		r.reader = nil
	}
	for i := range int64(3000) {
		at, value := 1000+i/2*10, fmt.Sprintf(`{"n":%d}`, i)
		switch random.IntN(300) {
		case 0:
			value = "{" + value
		case 1:
			value = fmt.Sprintf(`{"n":%d,"bad":true}`, i)
		case 2, 3:
			at -= 900
		}
		r.fetch([]string{"a", "b"}[random.IntN(2)], at, value, 0)
	}
	check(t, r.work())
	commit, err := r.PrepareCommit(true)
	check(t, err)
	for _, topic := range []string{"a", "b"} {
		r.sent = append(r.sent, fmt.Sprint(commit.Offsets[topiclog.Partition{Topic: topic}]))
	}
	// Only each topic has an order.
	slices.SortStableFunc(r.sent, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
	return r.sent, r.tries
}

func TestInterleavedBatchesChangeNoResult(t *testing.T) {
	for name, yaml := range map[string]string{
		"a join with late and failing records": `
  joined: {from: [b, a], plugin: join, stores: [pairs], config: {left: a, right: b, after: 20ms, grace: 500ms}}
  last: {from: joined, plugin: jq, on_error: dead-letter, config: {record: true, program: 'if .value.left.bad then error("no") else .value.topic = .topic end'}}`,
		"a chain that drops, repeats and fails": `
  some: {from: a, plugin: jq, on_error: dead-letter, config: {program: 'if .bad then error("no") else {n: (.n + range(.n % 3))} end'}}
  doubled: {from: some, plugin: jq, config: {program: '.n *= 2'}}
  last: {from: [b, doubled], plugin: aggregate, stores: [sums], config: {fields: {n: sum(n), last: last(n)}, window: {size: 1h}}}`,
		"an outer join above branches that meet": `
  joined: {from: [a, b], plugin: join, stores: [pairs], config: {left: a, right: b, type: outer, after: 5ms, grace: 2s}}
  marked: {from: joined, plugin: jq, config: {program: '.marked = true'}}
  last: {from: [joined, marked], plugin: jq, config: {record: true, program: '.value.topic = .topic'}}`,
		"a dedupe of both": `
  last: {from: [a, b], plugin: dedupe, stores: [seen], config: {within: 300ms}}`,
		"windows that close": `
  last: {from: [a, b], plugin: aggregate, stores: [sums], config: {fields: {n: sum(n), from: last($topic)}, window: {size: 700ms}, emit: final}}`,
	} {
		yaml += "\nsinks: {out: {from: last, topic: out, value: json}}"
		want, triesAlone := playTwoInputs(t, yaml, false)
		got, tries := playTwoInputs(t, yaml, true)
		if !slices.Equal(got, want) || len(want) < 30 {
			t.Errorf("%s: the %d effects differ from the %d with one queue at a time, or are too few", name, len(got), len(want))
		}
		// Each of the outer join's timers ends a batch.
		if tries > triesAlone/2 && !strings.Contains(yaml, "outer") {
			t.Errorf("%s: it took %d tries, and %d with one queue at a time", name, tries, triesAlone)
		}
	}
}

// Another goroutine opens the tap, so that can happen while a batch is on its way.
func TestAnInterleavedBatchIsNotSampled(t *testing.T) {
	r := newRig(t, leftJoin)
	for i := range int64(40) {
		r.fetch([]string{"a", "b"}[i%2], 1000+i, "1", 0)
	}
	for len(r.queues[0].raw) > 15 {
		_, err := r.Process()
		check(t, err)
	}
	b := r.interleave()
	tap := r.ctx.Stats.StartTap("join", "")
	check(t, r.runInterleaved(b))
	if len(b.inputs) < 2 || len(tap.Samples) > 0 {
		t.Errorf("a batch of %d inputs gave %d samples, which can name only one topic", len(b.inputs), len(tap.Samples))
	}
}
