package app

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

var pathPipelines = []struct{ name, yaml string }{
	{"copy", `
sources: {in: {topic: in}}
sinks: {out: {from: in, topic: out}}`},
	{"json", `
sources: {in: {topic: in, value: json}}
sinks: {out: {from: in, topic: out, value: json}}`},
	{"lookup", `
globals: {customers: {topic: customers, value: json}}
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: lookup, globals: [customers], config: {key: customer, into: details}}}
sinks: {out: {from: p, topic: out, value: json}}`},
	{"rekey", `
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: rekey, config: {key: product}}}
sinks: {out: {from: p, topic: out, value: json}}`},
	{"jq-filter", jqPipeline(`select(.amount > 200) | {order: .id, product, total: .amount * .quantity, currency}`)},
	{"jq-reshape", jqPipeline(`select(.quantity > 2) | {order: .id, product, total: .amount * .quantity, currency}`)},
	{"jq-assign", jqPipeline(`.total = .amount * .quantity | del(.note)`)},
	{"jq-text", jqPipeline(`{id, label: "\(.product | ascii_upcase) x \(.quantity)", size: (if .amount > 100 then "large" else "small" end)}`)},
	{"aggregate", `
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: aggregate, stores: [s], config: {fields: {orders: count, revenue: sum(amount)}}}}
sinks: {out: {from: p, topic: out, value: json}}`},
}

func jqPipeline(program string) string {
	return `
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: jq, config: {program: '` + program + `'}}}
sinks: {out: {from: p, topic: out, value: json}}`
}

const pathRecords = 10_000

// path is one task between the records of a fetch and a producer that counts.
type path struct {
	task    *task.StreamTask
	context *task.Context
	fetched []*kgo.Record
	sent    int
	// isFiltered says that only the records with an amount over 200 come out, which are three in five.
	isFiltered bool
}

func (p *path) Send(*topiclog.Output) { p.sent++ }

func (p *path) SendDeadLetter(*topiclog.Output) bool { return true }

func (p *path) Limits(string) (task.TopicLimits, error) {
	return task.TopicLimits{Exists: true, MaxBytes: 1 << 20}, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newPath(t testing.TB, yaml string) *path { return newPaths(t, yaml, 1)[0] }

// newPaths gives tasks that share what the threads of a process do: the database, its budget and the globals.
func newPaths(t testing.TB, yaml string, count int32) (paths []*path) {
	log := slog.New(slog.DiscardHandler)
	cfg := must(config.Parse("pipeline.yaml", []byte("settings: {application.id: a, bootstrap.servers: embedded}"+yaml), nil))
	pipeline, db := must(Load(t.Context(), cfg, log)), must(state.Open(nil, 64<<20, log))
	t.Cleanup(func() { must(0, errors.Join(db.Close(), pipeline.Close())) })

	var fetched []*kgo.Record
	customers := must(db.NewCache().Open(state.ID{Name: "customers"}, state.Options{}))
	for i := range pathRecords {
		key := fmt.Appendf(nil, "customer-%06d", i)
		must(0, customers.Put(key, abi.KindDocument, must(document.FromJSON([]byte(`{"country":"NZ","tier":2}`))), state.Now{}))
		fetched = append(fetched, &kgo.Record{Key: key, Offset: int64(i), Timestamp: time.UnixMilli(1_700_000_000_000), Value: fmt.Appendf(nil,
			`{"id":%d,"customer":%q,"product":"product-%04d","amount":%d.25,"quantity":3,"currency":"EUR","placed_at":"2024-05-01T12:00:00Z","express":false,"note":"leave at the door"}`,
			1_000_000+i, key, i%1000, i%500)})
	}
	if len(pipeline.Plan.Globals) > 0 {
		pipeline.Globals.Serve(0, customers)
	}
	sub := pipeline.Plan.Subtopologies[0]
	for partition := range count {
		ctx := pipeline.TaskContext(plan.Layout{Tasks: []int32{count}}, "task")
		ctx.Plugins = must(pipeline.Versions.Start(pipeline.Plan, sub))
		p := &path{context: ctx, fetched: fetched, isFiltered: strings.Contains(yaml, "select(.amount > 200)")}
		states := must(task.OpenStateManager(db.NewCache(), sub, partition, time.Now()))
		p.task = task.NewStreamTask(ctx, plan.TaskID{Partition: partition}, []string{"in"}, states, task.NewRecordCollector(p))
		must(0, p.task.Start(nil, time.Now().UnixMilli()))
		p.run(pathRecords)
		paths = append(paths, p)
	}
	return paths
}

func (p *path) run(count int) {
	p.sent = 0
	p.task.AddRecords("in", p.fetched[:count], int64(count), int64(count), time.Now().UnixMilli())
	for must(p.task.Process()) {
	}
	want := count
	if p.isFiltered {
		want = count/500*300 + max(count%500-200, 0)
	}
	if p.sent != want {
		panic(fmt.Sprintf("%d records gave %d outputs", count, p.sent))
	}
}

func TestThePathAllocatesNothingPerRecord(t *testing.T) {
	for _, pipeline := range pathPipelines {
		p := newPath(t, pipeline.yaml)
		// A slow machine would otherwise get small batches, and so more of what each batch allocates.
		p.context.FixedBatchSizes = true
		if allocations := testing.AllocsPerRun(2, func() { p.run(pathRecords) }); allocations > pathRecords/20 {
			t.Errorf("%s: %.0f allocations for %d records", pipeline.name, allocations, pathRecords)
		}
	}
}

// BenchmarkPath takes a record from the consumer's hands to the producer's.
func BenchmarkPath(b *testing.B) {
	for _, pipeline := range pathPipelines {
		b.Run(pipeline.name, func(b *testing.B) {
			p := newPath(b, pipeline.yaml)
			b.ReportAllocs()
			b.ResetTimer()
			for left := b.N; left > 0; left -= pathRecords {
				p.run(min(left, pathRecords))
			}
		})
	}
}

// BenchmarkThreads shares the records among tasks that each have a thread. tests/bench compares two with one.
func BenchmarkThreads(b *testing.B) {
	for _, pipeline := range pathPipelines {
		for _, threads := range []int{1, 2} {
			b.Run(fmt.Sprint(pipeline.name, "/", threads), func(b *testing.B) {
				paths := newPaths(b, pipeline.yaml, int32(threads))
				b.ResetTimer()
				var running sync.WaitGroup
				for _, p := range paths {
					running.Go(func() {
						for left := b.N / threads; left > 0; left -= pathRecords {
							p.run(min(left, pathRecords))
						}
					})
				}
				running.Wait()
			})
		}
	}
}
