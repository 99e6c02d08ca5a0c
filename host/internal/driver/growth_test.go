package driver

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
)

// BenchmarkGrowth runs each pipeline on an input and on ten times as much. Both
// of its ratios should be near 1.
//
//	go test -run NONE -bench Growth ./host/internal/driver
func BenchmarkGrowth(b *testing.B) {
	const rounds, fields = 50, "fields: {count: count, n: sum(n)}, emit: final"
	for _, p := range []struct{ name, processor string }{
		{"tumbling", `aggregate, config: {` + fields + `, window: {size: 1s, grace: 100ms}}`},
		{"hopping", `aggregate, config: {` + fields + `, window: {size: 1s, advance: 250ms, grace: 100ms}}`},
		{"session", `aggregate, config: {` + fields + `, window: {gap: 200ms, grace: 100ms}}`},
		{"inner join", `join, config: {left: left, right: right, before: 100ms, after: 100ms, grace: 100ms}`},
		{"outer join", `join, config: {left: left, right: right, type: outer, before: 100ms, after: 100ms, grace: 100ms}`},
		{"dedupe", `dedupe, config: {within: 200ms}`},
	} {
		b.Run(p.name, func(b *testing.B) {
			pipeline := load(b, `
sources: {left: {topic: left, value: json}, right: {topic: right, value: json}}
processors: {p: {from: [left, right], stores: [s], plugin: `+p.processor+`}}
sinks: {out: {from: p, topic: out, value: json}}`)
			var small, large growth
			for b.Loop() {
				small.add(b, pipeline, rounds)
				large.add(b, pipeline, 10*rounds)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(large.perRecord(), "ns/record")
			b.ReportMetric(large.perRecord()/small.perRecord(), "time-ratio")
			b.ReportMetric(float64(large.peakBytes)/float64(small.peakBytes), "state-ratio")
		})
	}
}

type growth struct {
	records int
	busy    time.Duration
	// peakBytes is the most that a compacted changelog held: data and timers.
	peakBytes int
}

func (g *growth) perRecord() float64 { return float64(g.busy) / float64(g.records) }

// add commits after each round of records, and writes to disk after every tenth.
// New keys keep coming, so whatever a key leaves behind adds up.
func (g *growth) add(b *testing.B, pipeline *app.Pipeline, rounds int) {
	const perRound, epoch = 2000, 1_700_000_000_000
	random, sizes, live := rand.New(rand.NewPCG(1, 1)), map[string]int{}, 0
	db, closeDB := openDiskDB(b)
	defer closeDB()
	drive(b, pipeline, db, func(d *Driver) {
		for round := range rounds {
			for i := range int64(perRound) {
				now := (int64(round)*perRound + i) / 4
				key := strconv.FormatInt(1e6+now/10+random.Int64N(500), 10)
				write(b, d, input{topic: []string{"left", "right"}[i%2], key: key, n: 1, time: epoch + now - random.Int64N(50)})
			}
			commit, started := d.Commit, time.Now()
			if round%10 == 9 {
				commit = d.Checkpoint
			}
			check(b, d.Settle(b.Context()))
			check(b, commit())
			g.records, g.busy = g.records+perRound, g.busy+time.Since(started)

			for _, record := range d.Records("a-s-changelog") {
				key := string(record.Key)
				live -= sizes[key]
				if delete(sizes, key); record.Value != nil {
					sizes[key] = len(key) + len(record.Value)
				}
				live += sizes[key]
			}
			g.peakBytes = max(g.peakBytes, live)
			clear(d.topics)
			clear(d.partitions)
		}
	})
}

func openDiskDB(b *testing.B) (db *state.DB, closeDB func()) {
	dir, err := state.OpenDir(b.TempDir(), "a")
	check(b, err)
	db, err = state.Open(dir, largeCache, quiet)
	check(b, err)
	return db, func() { check(b, errors.Join(db.Close(), dir.Close())) }
}
