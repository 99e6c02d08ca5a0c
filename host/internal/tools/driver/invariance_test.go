package driver

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

var seeds = flag.Uint64("seeds", long.Count(1, 3), "random runs of each pipeline")

var invariantPipelines = []struct {
	name string
	// countsFromStart marks what goes by the wall time since the task was opened.
	countsFromStart bool
	yaml            string
}{
	{"timers, punctuation and TTL on merged inputs", false, clockwork + `
stores: {first: {ttl: 20ms}, second: {ttl: 25ms, clock: wall}}
sources:
  left: {topic: left, value: json, on_error: dead-letter}
  right: {topic: right, value: json, on_error: skip}
processors:
  one: {from: [left, right], plugin: clockwork, stores: [first], config: {stream_tick: 15ms}, on_error: dead-letter}
  two: {from: one, plugin: clockwork, stores: [second], repartition: false, on_error: skip}
sinks: {out: {from: two, topic: out, value: json}}`},
	{"a shared store, and paths that meet", false, clockwork + `
topics: {left: {partitions: 2}, right: {partitions: 2}}
sources:
  left: {topic: left, value: json, on_error: skip}
  right: {topic: right, value: json, on_error: skip}
processors:
  one: {from: left, plugin: clockwork, stores: [shared], on_error: dead-letter}
  two: {from: [left, right], plugin: clockwork, stores: [shared], config: {stream_tick: 40ms}, on_error: skip}
  both: {from: [one, two], plugin: aggregate, stores: [sums], config: {fields: {n: sum(n)}, window: {size: 10ms, advance: 4ms, grace: 5ms}}}
sinks:
  out: {from: both, topic: out, value: json}
  late: {from: both.late, topic: late, value: json}`},
	{"branches that merge, with timers above and below", false, clockwork + `
sources: {left: {topic: left, value: json, on_error: skip}}
processors:
  top: {from: left, plugin: clockwork, stores: [first], on_error: skip}
  side: {from: top, plugin: clockwork, stores: [second], repartition: false, on_error: dead-letter}
  both: {from: [side, top, left], plugin: clockwork, stores: [third], repartition: false, on_error: skip}
  sums: {from: both, plugin: aggregate, stores: [sums], config: {fields: {n: sum(n)}, window: {size: 10ms, grace: 5ms}}}
sinks: {out: {from: sums, topic: out, value: json}}`},
	{"a join, a repartition and sessions", false, `
topics: {left: {partitions: 2}, right: {partitions: 2}}
sources:
  left: {topic: left, value: json, on_error: skip}
  right: {topic: right, value: json, on_error: dead-letter}
processors:
  once: {from: left, plugin: dedupe, stores: [seen], config: {within: 4ms}}
  joined: {from: [once, right], plugin: join, stores: [pairs], config: {left: once, right: right, type: outer, before: 6ms, after: 9ms, grace: 5ms}}
  sessions:
    from: joined
    repartition: {partitions: 3}
    plugin: aggregate
    stores: [sessions]
    config: {fields: {count: count, n: sum(left.n)}, window: {gap: 7ms, grace: 60ms}, emit: final}
sinks: {out: {from: sessions, topic: out, value: json}}`},
	{"a table, a global and a failing rekey", false, `
globals: {all: {topic: other, value: json, on_error: skip}}
stores: {latest: {ttl: 30ms}}
sources:
  left: {topic: left, value: json, on_error: skip}
  right: {topic: right, value: json, on_error: skip}
processors:
  table: {from: right, plugin: table, stores: [latest]}
  found: {from: left, plugin: lookup, stores: [latest], config: {into: latest}}
  global: {from: found, plugin: lookup, globals: [all], config: {into: global}}
  moved: {from: global, plugin: rekey, config: {key: latest.n}, on_error: dead-letter}
  totals: {from: moved, repartition: {partitions: 2}, plugin: aggregate, stores: [totals], config: {fields: {n: sum(global.n), count: count}}}
sinks: {out: {from: totals, topic: out, value: json}}`},
	{"totals that are written once for a frame, and those whose TTL forbids that", false, `
stores: {brief: {ttl: 12ms}}
sources: {left: {topic: left, value: json, on_error: skip}}
processors:
  lasting:
    from: left
    plugin: aggregate
    stores: [lasting]
    config: {fields: {n: sum(n), kinds: count(distinct n)}, window: {size: 60ms, advance: 30ms, grace: 5ms}, emit: final}
    on_error: skip
  brief: {from: left, plugin: aggregate, stores: [brief], config: {fields: {count: count}, window: {size: 40ms}, emit: final}}
sinks:
  out: {from: lasting, topic: out, value: json}
  brief-totals: {from: brief, topic: late, value: json}`},
	{"merged updates that many records leave as they are", false, `
sources: {left: {topic: left, value: json, on_error: skip}}
processors:
  most: {from: left, plugin: aggregate, stores: [most], config: {fields: {n: max(n)}, window: {size: 60ms}, emit: {every: 15ms}}, on_error: dead-letter}
sinks: {out: {from: most, topic: out, value: json}}`},
	{"wall punctuation and idle", true, clockwork + `
sources: {left: {topic: left, value: json, on_error: skip}}
processors:
  one: {from: left, plugin: clockwork, stores: [first], config: {wall_tick: 25ms}, on_error: skip}
  closed: {from: one, plugin: aggregate, stores: [sums], config: {fields: {n: sum(n)}, window: {size: 10ms}, emit: final, idle: 30ms}}
sinks: {out: {from: closed, topic: out, value: json}}`},
}

func TestResultsDependOnlyOnInputAndClock(t *testing.T) {
	t.Parallel()
	// A cache of one byte commits and writes to disk after every piece of work.
	large, small := openDB(t, largeCache), openDB(t, 1)
	for _, p := range invariantPipelines {
		t.Run(p.name, func(t *testing.T) {
			pipeline := load(t, p.yaml)
			for seed := range *seeds {
				var want []string
				drive(t, pipeline, large, func(d *Driver) {
					networkOf(d).fetchLimit = 1
					want = play(t, d, seed, func() {})
					if len(d.Records("out")) < 10 {
						t.Errorf("seed %d gives too few results to show anything", seed)
					}
				})
				random, db := rand.New(rand.NewPCG(seed, 1)), large
				if seed%3 == 2 {
					db = small
				}
				for name, between := range map[string]func(*Driver){
					"whole batches": func(*Driver) {},
					"disturbed":     func(d *Driver) { disturb(t, d, random, !p.countsFromStart) },
				} {
					drive(t, pipeline, db, func(d *Driver) {
						requireSame(t, fmt.Sprintf("seed %d, %s", seed, name), play(t, d, seed, func() { between(d) }), want)
					})
				}
			}
		})
	}
}

// disturb may do any of the things that must not matter.
func disturb(t *testing.T, d *Driver, random *rand.Rand, restarts bool) {
	switch roll := random.IntN(100); {
	case roll < 10:
		networkOf(d).fetchLimit = []int{1, 2, 3, 5, 8, 11, math.MaxInt}[random.IntN(7)]
	case roll < 20:
		check(t, d.thread.Commit(false))
	case roll < 23:
		check(t, d.thread.Commit(true))
	case roll < 24:
		set, err := d.pipeline.Versions.Start(d.pipeline.Plan, d.pipeline.Plan.Subtopologies...)
		check(t, err)
		d.thread.Swap(set, func() {})
		check(t, d.thread.Commit(false))
	case roll < 25 && restarts:
		kill(t, d, random.IntN(2) == 0)
	case roll < 27 && restarts:
		killAfter(t, d, random.IntN(12), random.IntN(2) == 0, func() { check(t, d.thread.Commit(false)) })
	}
}

// play gives the seed's input and clock readings in rounds, and returns all that is committed.
func play(t *testing.T, d *Driver, seed uint64, between func()) (committed []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	inputs := randomInputs(random, 120, "left", "left", "left", "right", "right", "other")
	for i := range inputs {
		switch random.IntN(25) {
		case 0:
			inputs[i].key = ""
		case 1:
			inputs[i].tombstone = true
		case 2:
			inputs[i].garbage = true
		}
	}
	for _, round := range [][]input{inputs[:40], inputs[40:70], nil, inputs[70:], nil} {
		write(t, d, round...)
		d.Advance(time.Duration(10+random.IntN(40)) * time.Millisecond)
		for step(t, d) {
			between()
		}
		// A crash must not take the task back to an earlier reading of the clock.
		check(t, d.thread.Commit(false))
	}

	// Tasks write side by side, so there is an order only for each key, and for dead letters not even that.
	for _, topic := range []string{"out", "late", "a-dead-letters"} {
		first := len(committed)
		for _, r := range slices.SortedStableFunc(slices.Values(d.Records(topic)), func(a, b *kgo.Record) int { return bytes.Compare(a.Key, b.Key) }) {
			committed = append(committed, fmt.Sprintf("%s %q %q @%d", topic, r.Key, r.Value, r.Timestamp.UnixMilli()))
		}
		if topic == "a-dead-letters" {
			slices.Sort(committed[first:])
		}
	}
	for _, store := range slices.Sorted(maps.Keys(d.pipeline.Config.Stores)) {
		check(t, d.ScanStore(store, func(key []byte, _ abi.Kind, value []byte) bool {
			committed = append(committed, fmt.Sprintf("store %s %q %x", store, key, value))
			return true
		}))
	}
	return committed
}

func requireSame(t *testing.T, run string, got, want []string) {
	t.Helper()
	got, want = append(got, "the end"), append(slices.Clone(want), "the end")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: result %d is\n%s, and one record at a time gives\n%s", run, i, got[i], want[i])
		}
	}
}
