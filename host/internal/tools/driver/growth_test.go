package driver

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
)

// BenchmarkGrowth runs each pipeline on an input and on ten times as much. Both
// of its ratios should be near 1.
//
//	go test -run NONE -bench Growth ./host/internal/tools/driver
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
			// The two take turns, so that a busy machine slows both alike.
			for b.Loop() {
				large.feed(b, pipeline, func(largeRound func()) {
					for range 10 {
						small.feed(b, pipeline, func(smallRound func()) {
							for range rounds {
								smallRound()
								largeRound()
							}
						})
					}
				})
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

// feed starts pipeline on an empty disk with the default cache, and lends use a
// function that does one round of records and a commit. Every tenth round also
// writes to disk. New keys keep coming, so whatever a key leaves behind adds up.
func (g *growth) feed(b *testing.B, pipeline *app.Pipeline, use func(round func())) {
	const perRound, epoch = 1000, 1_700_000_000_000
	dir, err := state.OpenDir(b.TempDir(), "a")
	check(b, err)
	db, err := state.Open(dir, pipeline.Config.Settings.CacheBytes, quiet)
	check(b, err)
	defer func() { check(b, errors.Join(db.Close(), dir.Close())) }()

	random, changelog, written := rand.New(rand.NewPCG(1, 1)), compacted{sizes: map[string]int{}}, int64(0)
	drive(b, pipeline, db, func(d *Driver) {
		use(func() {
			checkpoint := written%(10*perRound) == 0
			for i := range perRound {
				now := written / 4
				key := strconv.FormatInt(1e6+now/10+random.Int64N(500), 10)
				write(b, d, input{topic: []string{"left", "right"}[i%2], key: key, n: 1, time: epoch + now - random.Int64N(50)})
				written++
			}
			started := time.Now()
			check(b, d.Drain(b.Context()))
			check(b, d.thread.Commit(checkpoint))
			g.records, g.busy = g.records+perRound, g.busy+time.Since(started)

			changelog.add(d.Records("a-s-changelog"))
			g.peakBytes = max(g.peakBytes, changelog.bytes)
			forget(b, d)
		})
	})
}

// compacted is the size of a topic once it is compacted.
type compacted struct {
	sizes map[string]int
	bytes int
}

func (c *compacted) add(records []*kgo.Record) {
	for _, record := range records {
		key := string(record.Key)
		c.bytes -= c.sizes[key]
		delete(c.sizes, key)
		if record.Value != nil {
			c.sizes[key] = len(key) + len(record.Value)
		}
		c.bytes += c.sizes[key]
	}
}

// forget drops all records, so that the collector's work does not grow with the run.
func forget(b *testing.B, d *Driver) {
	ends := map[topiclog.Partition]int64{}
	for _, records := range d.committed {
		for _, record := range records {
			ends[topiclog.Partition{Topic: record.Topic, Number: record.Partition}] = record.Offset + 1
		}
	}
	check(b, d.broker.Connect(memory.Direct{}).DeleteRecords(b.Context(), ends))
	clear(d.committed)
}
