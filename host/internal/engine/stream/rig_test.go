package stream

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const counting = `
settings: {application.id: a, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
processors: {count: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}}
sinks: {out: {from: count, topic: out, value: json}}`

var (
	quiet    = slog.New(slog.DiscardHandler)
	onlyTask = []plan.TaskID{{}}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a cluster on which threads count the records of one partition. It is their
// Scheduler, Membership and Network too, and does at once all that it is asked.
type rig struct {
	memory.Direct
	t        *testing.T
	cfg      *config.Config
	plan     *plan.Plan
	versions plugin.Versions
	broker   *memory.Broker
	// partitions is the input's count, and rollout is where a new process stands.
	partitions int32
	rollout    task.Rollout
	elapsed    time.Duration

	// generation is the group's, and known the last that the member has heard of.
	generation, known int32
	// writes names all that has reached the broker, and counts holds the committed results.
	writes, counts []string
	// fault may take the place of a request.
	fault func(request memory.Request, serve func() error) error
}

func newRig(t *testing.T, sets ...string) *rig {
	r := &rig{t: t, partitions: 1, fault: func(_ memory.Request, serve func() error) error { return serve() }}
	r.load(counting, sets...)
	r.broker = memory.NewBroker(memory.Config{
		Now: r.Now, TransactionTimeout: time.Minute,
		IsCurrent: func(g topiclog.Generation) bool { return g.ID == r.generation },
		OnCommitted: func(record *kgo.Record) {
			r.writes = append(r.writes, record.Topic)
			if record.Topic == "out" {
				r.counts = append(r.counts, string(record.Value))
			}
		},
	})
	return r
}

// load sets the pipeline of the processes that start from here on.
func (r *rig) load(yaml string, sets ...string) {
	t := r.t
	var err error
	r.cfg, err = config.Parse("pipeline.yaml", []byte(yaml), sets)
	check(t, err)
	loader, err := plugin.NewLoader(nil, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, loader.Close()) })
	r.versions, err = loader.LoadAll(t.Context(), r.cfg, nil)
	check(t, err)
	manifests, err := r.versions.Manifests(r.cfg)
	check(t, err)
	r.plan, err = plan.Build(r.cfg, manifests, plan.History{})
	check(t, err)
}

func (r *rig) Now() time.Time                           { return time.UnixMilli(1_000_000).Add(r.elapsed) }
func (*rig) Sleep(context.Context, time.Duration) error { return nil }
func (*rig) Confirm(context.Context, int64) error       { return nil }
func (*rig) Restored(plan.TaskID)                       {}

func (*rig) Go(work func()) func() {
	work()
	return func() {}
}

func (r *rig) Generation(context.Context, int64) (topiclog.Generation, error) {
	return topiclog.Generation{ID: r.known}, nil
}

func (r *rig) Refresh(context.Context, int64, topiclog.Generation) error {
	r.known = r.generation
	return nil
}

func (r *rig) Call(_ context.Context, request memory.Request, serve func() error) error {
	if request == memory.CommitOffsets {
		r.writes = append(r.writes, "offsets")
	}
	return r.fault(request, serve)
}

// start gives a new process, with a disk of its own, the assignment a.
func (r *rig) start(processID string, a group.Assignment) *Stepper {
	t := r.t
	db, err := state.Open(nil, 1<<20, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, db.Close()) })
	layout, err := r.plan.Partitions(map[string]int32{"in": r.partitions, "out": 1})
	check(t, err)
	env := &Environment{Scheduler: r, Settings: r.cfg.Settings, ProcessID: processID, Plan: r.plan, Cluster: r.broker.Connect(r), DB: db, Member: r, Stats: &Stats{}, Log: quiet}
	env.Topics = NewTopics(env.Cluster, r.cfg, map[string]map[string]string{})
	env.SetLayout(layout)
	plugins, err := r.versions.Start(r.plan, r.plan.Subtopologies...)
	check(t, err)
	t.Cleanup(plugins.Close)
	s, err := NewStepper(t.Context(), env, &task.Context{Plan: r.plan, Layout: layout, Plugins: plugins, Rollout: r.rollout, Stats: &task.Stats{}, Spill: progress.NewSpill("", 1<<20), MaxRecordBytes: 1 << 20, Log: quiet}, false)
	check(t, err)
	check(t, s.Assign(a))
	r.work(s)
	return s
}

func (r *rig) write(count int) {
	for range count {
		r.broker.Write(&kgo.Record{Topic: "in", Key: []byte("k"), Value: []byte("{}"), Timestamp: r.Now()})
	}
}

// work does all that there is to do, and commits none of it.
func (r *rig) work(s *Stepper) {
	r.t.Helper()
	for idle := 0; idle < 3; {
		busy, err := s.Step()
		check(r.t, err)
		if !busy {
			idle++
		}
	}
}

// requireCounts commits, and wants the results 1 to last, each once.
func (r *rig) requireCounts(s *Stepper, last int) {
	r.t.Helper()
	r.work(s)
	check(r.t, s.Commit(false))
	var want []string
	for n := range last {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n+1))
	}
	if !slices.Equal(r.counts, want) {
		r.t.Fatalf("got %v, want %v", r.counts, want)
	}
}
