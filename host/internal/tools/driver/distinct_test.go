package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
)

// Moving or deleting the values of either session in one call would pass the limit.
func TestLargeSetsAreMergedAndDeletedInSteps(t *testing.T) {
	pipeline := load(t, `
plugins: {limited: {builtin: aggregate, limits: {write: 256KiB}}}
sources: {left: {topic: left, value: json}}
processors: {p: {from: left, plugin: limited, stores: [s], config: {fields: {n: count(distinct n)}, window: {gap: 10ms, grace: 1s}, emit: final}}}
sinks: {out: {from: p, topic: out, value: json}}`)
	drive(t, pipeline, openDB(t, largeCache), func(d *Driver) {
		for n := range int64(6000) {
			write(t, d, input{topic: "left", key: "k", n: n, time: 100}, input{topic: "left", key: "k", n: n + 4000, time: 120})
		}
		check(t, d.Drain(t.Context()))
		if got := counts(t, d); len(got) != 2 {
			t.Errorf("a scan lists %d entries, want only the two sessions", len(got))
		}

		for _, in := range []input{{topic: "left", key: "k", time: 110}, {topic: "left", key: "other", time: 9999}} {
			write(t, d, in)
			for step(t, d) {
				check(t, d.thread.Commit(false))
				kill(t, d, true)
			}
			check(t, d.Drain(t.Context()))
		}
		if got, want := values(d, "out"), []string{`{"n":10000,"window_start":100,"window_end":120}`}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		changelog := compacted{sizes: map[string]int{}}
		changelog.add(d.Records("a-s-changelog"))
		if len(changelog.sizes) != 3 {
			t.Errorf("%d entries are left, want the other key's session, value and timer", len(changelog.sizes))
		}
	})
}

func TestAMigrationLeavesPrivateEntriesAlone(t *testing.T) {
	const distinct = `
sources: {left: {topic: left, value: json}}
processors: {p: {from: left, plugin: aggregate, stores: [s], config: {fields: {n: count(distinct n)}}}}`
	drive(t, load(t, distinct), openDB(t, largeCache), func(d *Driver) {
		write(t, d, input{topic: "left", key: "k", n: 1}, input{topic: "left", key: "k", n: 2})
		check(t, d.Drain(t.Context()))
		check(t, restartAs(t, d, load(t, distinct+`
plugins: {million: {module: ../../../../tests/migration/testdata/million.wasm}}
stores: {s: `+withMillion+`}`)))
		check(t, d.Drain(t.Context()))
		write(t, d, input{topic: "left", key: "k", n: 2}, input{topic: "left", key: "k", n: 3})
		check(t, d.Drain(t.Context()))
		if got, want := counts(t, d), map[string]int64{"k": million + 3}; !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

// BenchmarkDistinct compares groups of a million distinct values with groups of ten. Both get a
// million new values, and then each of them again. Both of its ratios should be near 1.
//
//	go test -run NONE -bench Distinct -benchtime 1x ./host/internal/tools/driver
func BenchmarkDistinct(b *testing.B) {
	for _, window := range []string{"", "window: {size: 1h}", "window: {gap: 1h}", "window: {size: 1h, sliding: true}"} {
		b.Run(cmp.Or(window, "no window"), func(b *testing.B) {
			pipeline := load(b, fmt.Sprintf(`
sources: {left: {topic: left, value: json}}
processors: {p: {from: left, plugin: aggregate, stores: [s], config: {fields: {n: count(distinct n)}, %s}}}
sinks: {out: {from: p, topic: out, value: json}}`, window))
			var small, large [2]time.Duration
			for b.Loop() {
				// The two take turns, so that a busy machine slows both alike.
				countDistinct(b, pipeline, 10, func(smallRound func(int64) time.Duration) {
					countDistinct(b, pipeline, million, func(largeRound func(int64) time.Duration) {
						for first := int64(0); first < 2*million; first += distinctRound {
							small[first/million] += smallRound(first % million)
							large[first/million] += largeRound(first % million)
						}
					})
				})
			}
			b.ReportMetric(0, "ns/op")
			for pass, name := range []string{"new", "repeat"} {
				b.ReportMetric(float64(large[pass])/float64(b.N*million), "ns/"+name)
				b.ReportMetric(float64(large[pass])/float64(small[pass]), name+"-ratio")
			}
		})
	}
}

const distinctRound = 10_000

// countDistinct starts pipeline on an empty disk with the default cache, and lends use a function
// that times one round of values, in groups of that size, and its commit.
func countDistinct(b *testing.B, pipeline *app.Pipeline, groupSize int64, use func(round func(first int64) time.Duration)) {
	dir, err := state.OpenDir(b.TempDir(), "a")
	check(b, err)
	db, err := state.Open(dir, pipeline.Config.Settings.CacheBytes, quiet)
	check(b, err)
	defer func() { check(b, errors.Join(db.Close(), dir.Close())) }()
	drive(b, pipeline, db, func(d *Driver) {
		use(func(first int64) time.Duration {
			for n := first; n < first+distinctRound; n++ {
				write(b, d, input{topic: "left", key: strconv.FormatInt(n/groupSize, 10), n: n * 7919 % million, time: 1})
			}
			started := time.Now()
			check(b, d.Drain(b.Context()))
			check(b, d.thread.Commit(first%250_000 == 0))
			busy := time.Since(started)
			forget(b, d)
			return busy
		})
	})
}
