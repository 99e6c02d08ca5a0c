package global

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// rig is a StateConsumer on real plugins and stores, whose polls and clock the test scripts.
type rig struct {
	*testing.T
	*StateConsumer
	update   *UpdateTask
	clock    time.Time
	ends     map[int32]state.Bounds
	assigned map[int32]int64
	next     []topiclog.Fetched
	waited   time.Duration
	logged   bytes.Buffer
}

type scripted struct {
	*rig
	topiclog.Consumer
}

func (s scripted) Assign(p topiclog.Partition, offset, _ int64) { s.assigned[p.Number] = offset }
func (s scripted) Heard() time.Time                             { return s.clock }
func (s scripted) Close()                                       {}

func (s scripted) Poll(_ context.Context, wait time.Duration) ([]topiclog.Fetched, error) {
	s.waited = wait
	return s.next, nil
}

func newRig(t *testing.T, handler string, sets ...string) *rig {
	r := &rig{T: t, clock: time.UnixMilli(1_700_000_000_000), assigned: map[int32]int64{}}
	r.ends = map[int32]state.Bounds{0: {Start: 5, End: 7}, 1: {}}
	log := slog.New(slog.NewTextHandler(&r.logged, nil))
	cfg, err := config.Parse("pipeline.yaml", []byte(`
settings: {application.id: a, bootstrap.servers: embedded, poll.ms: 70, commit.interval.ms: 1000}
globals:
  g: {topic: t, value: json, on_error: `+handler+`}
`), sets)
	r.check(err)
	graph, err := plan.Build(cfg, nil, plan.History{})
	r.check(err)
	loader, err := plugin.NewLoader(nil, log)
	r.check(err)
	versions, err := loader.LoadAll(t.Context(), cfg, nil)
	r.check(err)
	db, err := state.Open(nil, 1<<20, log)
	r.check(err)

	now := func() time.Time { return r.clock }
	r.update = NewUpdateTask(UpdateTaskConfig{
		Context:  &task.Context{Plan: graph, Globals: task.NewGlobals(1), Stats: &task.Stats{}, MaxRecordBytes: 1 << 20, Log: log},
		Versions: versions, Cache: db.NewCache(), Now: now, FailOnInvalidOffset: cfg.Settings.FailOnInvalidGlobalOffset,
		Feed: func(context.Context, string) (state.Feed, error) {
			return state.Feed{Topic: "t", Partitions: r.ends}, nil
		},
	})
	r.StateConsumer = NewStateConsumer(scripted{rig: r}, r.update, cfg.Settings, now)
	r.check(r.Initialize(t.Context()))
	// The scripted keys follow no partitioner, which would otherwise start the load over.
	r.store().RuleOut(uint8(partitioner.Known))
	t.Cleanup(func() { r.check(errors.Join(r.Close(), db.Close(), loader.Close())) })
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// deliver polls one record for each value, keyed by that value.
func (r *rig) deliver(offset int64, values ...string) error {
	fetched := topiclog.Fetched{Partition: topiclog.Partition{Topic: "t"}, Next: offset + int64(len(values))}
	for i, value := range values {
		fetched.Records = append(fetched.Records, &kgo.Record{Key: []byte(value), Value: []byte(value), Offset: offset + int64(i)})
	}
	r.next = []topiclog.Fetched{fetched}
	return r.PollAndUpdate(r.Context())
}

func (r *rig) expectServed(want string) {
	r.Helper()
	got := "not served"
	r.update.Context.Globals.Read(0, func(s *state.Store) {
		got = ""
		r.check(s.Scan(state.Range{}, state.Now{}, func(key []byte, _ abi.Kind, _ []byte) bool {
			got += string(key)
			return true
		}))
	})
	if got != want {
		r.Errorf("the global holds %q, want %q", got, want)
	}
}

func (r *rig) store() *state.Store { return r.update.tables[0].store }

func TestGlobalIsServedOnceItReachesItsFirstEnd(t *testing.T) {
	r := newRig(t, "skip")
	if !maps.Equal(r.assigned, map[int32]int64{0: 5, 1: 0}) {
		t.Errorf("assigned %v", r.assigned)
	}
	r.check(r.deliver(5, "1"))
	r.expectServed("not served")
	r.check(r.deliver(6, "{bad"))
	r.expectServed("1")
	if r.Remaining() != 0 || r.store().Offset(0) != 7 || r.waited != 70*time.Millisecond {
		t.Errorf("%d remaining at offset %d, after polls of %s", r.Remaining(), r.store().Offset(0), r.waited)
	}
}

func TestFlushFollowsTheCommitInterval(t *testing.T) {
	r := newRig(t, "skip")
	r.check(r.deliver(5, "1", "2"))
	for i, step := range []struct {
		after     time.Duration
		unflushed int64
	}{{0, 1}, {999 * time.Millisecond, 2}, {time.Millisecond, 0}, {999 * time.Millisecond, 1}} {
		r.clock = r.clock.Add(step.after)
		r.check(r.deliver(7+int64(i), "3"))
		if r.store().Tail() != step.unflushed {
			t.Errorf("step %d: %d records are not flushed, want %d", i, r.store().Tail(), step.unflushed)
		}
	}
}

func TestFailureLeavesTheOffsetAtItsRecord(t *testing.T) {
	r := newRig(t, "fail")
	err := r.deliver(5, "1", "{bad", "2")
	if err == nil || !strings.Contains(err.Error(), `global "g": plugin json failed at t[0] offset 6`) || r.store().Offset(0) != 6 {
		t.Errorf("at offset %d after %v", r.store().Offset(0), err)
	}
}

func TestInvalidOffset(t *testing.T) {
	for _, policy := range []string{"rebuild", "fail"} {
		r := newRig(t, "skip", "global.on.invalid.offset="+policy)
		r.check(r.deliver(5, "1", "2"))
		r.ends[0] = state.Bounds{Start: 20, End: 21}
		r.next = []topiclog.Fetched{{Partition: topiclog.Partition{Topic: "t"}, Invalid: kerr.OffsetOutOfRange}}
		err := r.PollAndUpdate(t.Context())
		if log := r.logged.String(); !strings.Contains(log, "Updating global state failed") || !strings.Contains(log, "OFFSET_OUT_OF_RANGE") {
			t.Errorf("%s: logged %s", policy, log)
		}
		if policy == "fail" {
			if !errors.Is(err, kerr.OffsetOutOfRange) {
				t.Errorf("got %v", err)
			}
			continue
		}
		r.check(err)
		r.expectServed("not served")
		r.check(r.deliver(r.assigned[0], "3"))
		r.expectServed("3")
	}
}
