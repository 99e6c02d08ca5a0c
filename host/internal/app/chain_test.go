//go:build unix

package app

import (
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// chain is a task of each subtopology of a pipeline, with its topics in memory.
type chain struct {
	pipeline *Pipeline
	cache    *state.Cache
	tasks    []*task.StreamTask
	now      time.Time
	// unfetched and ends are by topic, for those that the tasks read.
	unfetched map[string][]*kgo.Record
	ends      map[string]int64
	results   int
}

func newChain(t testing.TB, yaml string) *chain {
	log := slog.New(slog.DiscardHandler)
	cfg := must(config.Parse("pipeline.yaml", []byte("settings: {application.id: a, bootstrap.servers: embedded}"+yaml), nil))
	pipeline, db := must(Load(t.Context(), cfg, log)), must(state.Open(nil, 64<<20, log))
	t.Cleanup(func() { must(0, errors.Join(db.Close(), pipeline.Close())) })
	c := &chain{pipeline: pipeline, cache: db.NewCache(), now: time.Now(), unfetched: map[string][]*kgo.Record{}, ends: map[string]int64{}}

	ctx := pipeline.TaskContext(must(pipeline.Plan.Partitions(map[string]int32{"in": 1, "other": 1})), "task")
	ctx.Plugins, ctx.InputIsBounded = must(pipeline.Versions.Start(pipeline.Plan, pipeline.Plan.Subtopologies...)), true
	for _, sub := range pipeline.Plan.Subtopologies {
		var topics []string
		for _, source := range sub.Sources {
			topics, c.ends[source.Topic] = append(topics, source.Topic), 0
		}
		states := must(task.OpenStateManager(c.cache, sub, 0, c.now))
		started := task.NewStreamTask(ctx, plan.TaskID{Subtopology: sub.ID}, topics, states, task.NewRecordCollector(c))
		must(0, started.Start(nil, c.now.UnixMilli()))
		c.tasks = append(c.tasks, started)
	}
	return c
}

func (c *chain) write(record *kgo.Record) {
	record.Offset = c.ends[record.Topic]
	c.ends[record.Topic]++
	c.unfetched[record.Topic] = append(c.unfetched[record.Topic], record)
}

func (c *chain) Send(out *topiclog.Output) {
	if _, isRead := c.ends[out.Topic]; isRead {
		c.write(&kgo.Record{Topic: out.Topic, Key: slices.Clone(out.Key), Value: slices.Clone(out.Value), Timestamp: time.UnixMilli(out.Timestamp)})
	} else {
		c.results++
	}
}

func (*chain) SendDeadLetter(*topiclog.Output) bool { panic("a record has failed or is late") }

func (*chain) Limits(string) (task.TopicLimits, error) {
	return task.TopicLimits{Exists: true, MaxBytes: 1 << 20}, nil
}

// run processes and commits what is written, and what that writes in turn.
func (c *chain) run() {
	c.now = c.now.Add(100 * time.Millisecond)
	for worked := true; worked; {
		worked = false
		for _, t := range c.tasks {
			must(0, t.Tick(c.now.UnixMilli()))
			for in := range t.Inputs() {
				t.AddRecords(in.Topic, c.unfetched[in.Topic], c.ends[in.Topic], c.ends[in.Topic], c.now.UnixMilli())
				c.unfetched[in.Topic] = nil
			}
			for must(t.Process()) {
				worked = true
			}
			for topic, report := range t.Reports() {
				c.write(&kgo.Record{Topic: topic, Value: task.ReportRecords([]progress.Report{report})[0], Timestamp: c.now})
			}
		}
	}
	for _, t := range c.tasks {
		c.commit(t)
	}
}

func (c *chain) commit(t *task.StreamTask) {
	for _, store := range t.State.Stores {
		changes, end := store.TakeChanges(), store.Offset(0)
		for range changes.Puts {
			end++
		}
		for range changes.Deletes {
			end++
		}
		store.Committed()
		store.Advance(0, end)
		store.CaughtUp(c.now)
	}
	must(0, t.State.BeginCheckpoint(c.now, c.cache.Trim()))
}
