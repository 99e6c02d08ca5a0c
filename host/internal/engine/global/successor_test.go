package global

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/external/schema"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	notLoaded = "not loaded"
	ann, bob  = `{"name":"Ann","country":"Fiji"}`, `{"name":"Bob","country":"Peru"}`
)

// pick is a global that keeps one field of each record.
func pick(name, topic, field string) string {
	return fmt.Sprintf("%s: {topic: $-%s, value: json, plugin: jq, config: {program: '.%s'}}", name, topic, field)
}

// process is a Thread on a broker that has the topics a, b and c.
type process struct {
	*testing.T
	*Thread
	prefix, dir string
	cluster     *kafka.Cluster
	client      *kgo.Client
	clients     atomic.Int32
	loader      *plugin.Loader
	db          *state.DB
	stop        func()
}

type countingLog struct {
	*kafka.Cluster
	clients *atomic.Int32
}

func (c countingLog) Consumer(name string) (topiclog.Consumer, error) {
	c.clients.Add(1)
	return c.Cluster.Consumer(name)
}

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newProcess(t *testing.T) *process {
	p := &process{T: t, prefix: fmt.Sprint("g", time.Now().UnixNano()), dir: t.TempDir(), stop: func() {}}
	p.cluster = must(kafka.Connect(t.Context(), p.parse().Settings, quiet))
	p.client = must(p.cluster.Client("test"))
	p.loader = must(plugin.NewLoader(nil, quiet))
	p.db = must(state.Open(nil, 8<<20, quiet))
	t.Cleanup(func() {
		p.stop()
		p.client.Close()
		p.check(errors.Join(p.db.Close(), p.loader.Close(), p.cluster.Close()))
	})
	for _, topic := range []string{"a", "b", "c"} {
		must(p.cluster.Admin().CreateTopic(t.Context(), 2, 1, nil, p.prefix+"-"+topic))
		p.send(topic, ann)
	}
	return p
}

func (p *process) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *process) parse(globals ...string) *config.Config {
	return must(config.Parse(filepath.Join(p.dir, "pipeline.yaml"), fmt.Appendf(nil, `
settings: {application.id: a, bootstrap.servers: "%s", state.dir: '%s'}
globals: {%s}
sources: {in: {topic: in}}
sinks: {out: {from: in, topic: out}}
`, cmp.Or(os.Getenv("WASMSTREAMS_TEST_BROKERS"), "embedded"), p.dir, strings.ReplaceAll(strings.Join(globals, ", "), "$", p.prefix)), nil))
}

// pipeline returns the context of a plan with these globals, which follows before unless that is nil.
func (p *process) pipeline(before *task.Context, globals ...string) (*task.Context, plugin.Versions) {
	cfg := p.parse(globals...)
	next := &task.Context{Plan: must(plan.Build(cfg, nil, plan.History{})), Globals: task.NewGlobals(len(globals)), Stats: &task.Stats{}, MaxRecordBytes: 1 << 20, Log: quiet}
	if before != nil {
		next.Globals = before.Globals.Successor(len(globals))
	}
	return next, must(p.loader.LoadAll(p.Context(), cfg, nil))
}

func (p *process) run(taskContext *task.Context, versions plugin.Versions) {
	p.stop()
	thread := must(NewThread(p.parse().Settings, countingLog{p.cluster, &p.clients}, p.db, versions, taskContext))
	ctx, cancel := context.WithCancel(context.Background())
	go func() { _ = thread.Run(ctx) }()
	p.Thread, p.stop = thread, func() {
		cancel()
		<-thread.done
		p.check(thread.failure)
	}
}

func (p *process) awaitLoaded() {
	select {
	case <-p.Loaded():
	case <-p.done:
		p.Fatal(p.failure)
	}
}

func (p *process) start(globals ...string) *task.Context {
	taskContext, versions := p.pipeline(nil, globals...)
	p.run(taskContext, versions)
	p.awaitLoaded()
	return taskContext
}

func (p *process) prepare(before *task.Context, globals ...string) (*task.Context, *Successor) {
	next, versions := p.pipeline(before, globals...)
	return next, must(p.Prepare(p.Context(), next, versions))
}

func (p *process) send(topic, value string) {
	p.check(p.client.ProduceSync(p.Context(), &kgo.Record{Topic: p.prefix + "-" + topic, Key: []byte("k"), Value: []byte(value)}).FirstErr())
}

// read returns the one value of a global, whose text follows a header.
func read(taskContext *task.Context, index int) string {
	got := notLoaded
	taskContext.Globals.Read(index, func(s *state.Store) {
		got = "empty"
		if err := s.Scan(state.Range{}, state.Now{}, func(_ []byte, _ abi.Kind, value []byte) bool {
			got = string(value)
			return false
		}); err != nil {
			got = err.Error()
		}
	})
	return got
}

func (p *process) expect(taskContext *task.Context, want ...string) {
	p.Helper()
	for i := range want {
		if got := read(taskContext, i); !strings.HasSuffix(got, want[i]) {
			p.Errorf("global %d holds %q, want %q", i, got, want[i])
		}
	}
}

func (p *process) eventually(done func() bool) {
	p.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("waited in vain")
		}
	}
}

func (p *process) await(taskContext *task.Context, index int, want string) {
	p.Helper()
	p.eventually(func() bool { return strings.HasSuffix(read(taskContext, index), want) })
}

func (p *process) expectStores(want int) {
	p.Helper()
	if stores := p.db.Positions(); len(stores) != want {
		p.Errorf("the stores are %v, want %d", stores, want)
	}
}

func processed(taskContext *task.Context, index int) int64 {
	return taskContext.Stats.Of(taskContext.Plan.Globals[index].Nodes[1]).In.Load()
}

func TestADeploymentAddsRemovesChangesAndReordersGlobals(t *testing.T) {
	p := newProcess(t)
	old := p.start(pick("kept", "a", "name"), pick("changed", "b", "name"), pick("removed", "c", "name"))
	next, successor := p.prepare(old, pick("added", "c", "country"), pick("changed", "b", "country"), pick("kept", "a", "name"))
	p.expectStores(5)

	// Readers never see time go back.
	p.send("b", bob)
	p.await(old, 1, "Bob")
	p.check(successor.TakeOver())
	p.expect(next, "Fiji", "Peru", "Ann")
	p.expect(old, "Ann", "Bob", "Ann")
	if status := p.Status(); status.Plan != next.Plan || status.Tables[2].Name != "kept" {
		t.Errorf("the status is %+v", status)
	}

	p.send("a", bob)
	p.send("c", bob)
	p.await(next, 2, "Bob")
	p.await(next, 0, "Peru")
	p.expect(old, "Bob", "Bob", "Ann")
	p.check(successor.Release())
	p.expect(old, notLoaded, notLoaded, notLoaded)
	p.expect(next, "Peru", "Peru", "Bob")
	p.expectStores(3)
}

func TestGlobalsComeAndGo(t *testing.T) {
	p := newProcess(t)
	none := p.start()
	if p.clients.Load() != 0 {
		t.Error("a thread with no globals has a client")
	}
	for _, value := range []string{"Ann", "Bob"} {
		one, successor := p.prepare(none, pick("g", "a", "name"))
		p.check(errors.Join(successor.TakeOver(), successor.Release()))
		p.expect(one, value)
		p.send("a", bob)
		p.await(one, 0, "Bob")
		none, successor = p.prepare(one)
		p.check(errors.Join(successor.TakeOver(), successor.Release()))
		p.expectStores(0)
	}
}

func TestGoingBackBeforeTheOldPlanIsReleased(t *testing.T) {
	p := newProcess(t)
	first := p.start(pick("g", "a", "name"))
	second, forward := p.prepare(first, pick("g", "a", "country"))
	p.check(forward.TakeOver())
	third, back := p.prepare(second, pick("g", "a", "name"))
	p.check(errors.Join(back.TakeOver(), forward.Release(), back.Release()))
	p.send("a", bob)
	p.await(third, 0, "Bob")
	p.expectStores(1)
}

func TestWhatDoesNotTakeOverLeavesNothing(t *testing.T) {
	p := newProcess(t)
	live := p.start(pick("g", "a", "name"))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx          context.Context
		global, want string
	}{
		{t.Context(), pick("g", "missing", "name"), "-missing"},
		{t.Context(), pick("g", "a", "name.first"), "plugin jq failed"},
		{t.Context(), pick("g", "a", "name |"), "config.program"},
		{ended, pick("g", "a", "country"), "canceled"},
	} {
		next, versions := p.pipeline(live, pick("fine", "b", "name"), c.global)
		if _, err := p.Prepare(c.ctx, next, versions); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.global, err)
		}
		p.expectStores(1)
	}

	_, successor := p.prepare(live, pick("g", "a", "country"))
	p.check(successor.Release())
	p.expectStores(1)

	// This one fails after it has caught up.
	_, successor = p.prepare(live, pick("g", "a", "country[0:1]"))
	p.send("a", `{"name":"Bob","country":1}`)
	p.await(live, 0, "Bob")
	if err := successor.TakeOver(); err == nil || !strings.Contains(err.Error(), "plugin jq failed") {
		t.Errorf("got %v", err)
	}
	p.check(successor.Release())
	p.send("a", ann)
	p.await(live, 0, "Ann")
	p.expectStores(1)
}

// configured returns jq with another program in one node.
func configured(versions plugin.Versions, node, program string) *plugin.Version {
	version := *versions["jq"]
	version.NodeConfigs = map[string]config.PluginConfig{node: must(config.ParsePluginConfig("config", []byte("program: "+program)))}
	return &version
}

func TestASwapRebuildsOnlyWhatItChanges(t *testing.T) {
	p := newProcess(t)
	live := p.start(pick("g", "a", "name"), pick("other", "b", "name"))
	_, versions := p.running()
	elsewhere, here := configured(versions, "processor:p", ".country"), configured(versions, "global-processor:g", ".country")
	if p.Rebuilds(elsewhere) || !p.Rebuilds(here) {
		t.Errorf("Rebuilds is %v for a processor's config, and %v for a global's", p.Rebuilds(elsewhere), p.Rebuilds(here))
	}
	_, overtaken := p.prepare(live, pick("g", "a", "name"))
	if offsets := must(p.Swap(t.Context(), elsewhere)); len(offsets) != 4 || p.clients.Load() != 1 {
		t.Errorf("cut over at %v, with %d clients", offsets, p.clients.Load())
	}
	if offsets := must(p.Swap(t.Context(), here)); len(offsets) != 2 {
		t.Errorf("cut over at %v", offsets)
	}
	if err := overtaken.TakeOver(); err == nil || !strings.Contains(err.Error(), "changed by a swap") {
		t.Errorf("got %v", err)
	}
	p.check(overtaken.Release())
	p.expect(live, "Fiji", "Ann")
	p.expectStores(2)
}

func TestATakeOverLiftsTheWaitForARollback(t *testing.T) {
	p := newProcess(t)
	live, versions := p.pipeline(nil, pick("g", "a", "name.first"))
	probation := plugin.NewProbation(configured(versions, "global-processor:g", ".name"))
	versions["jq"].Probation = probation
	p.run(live, versions)
	<-probation.Failed()

	next, successor := p.prepare(live, pick("g", "a", "name"))
	p.check(errors.Join(successor.TakeOver(), successor.Release()))
	p.awaitLoaded()
	p.send("a", bob)
	p.await(next, 0, "Bob")
}

func TestARestartLoadsOnlyChangedRecipes(t *testing.T) {
	p := newProcess(t)
	p.start(pick("kept", "a", "name"), pick("changed", "b", "name"), pick("removed", "c", "name"))
	next := p.start(strings.Replace(pick("kept", "a", "name"), "value:", "on_error: skip, value:", 1), pick("changed", "b", "country"))
	p.expect(next, "Ann", "Fiji")
	p.expectStores(2)
	if processed(next, 0) != 0 || processed(next, 1) != 1 {
		t.Errorf("read %d and %d records", processed(next, 0), processed(next, 1))
	}
}

func TestAStoreWithNoRecipeIsKeptUnlessItMayBeAMix(t *testing.T) {
	for sequence, want := range map[int64]string{0: "stored", 3: "Ann"} {
		p := newProcess(t)
		feed := must(describeFeed(t.Context(), p.cluster, p.prefix+"-a"))
		feed.Origin += " value:json,:jq results"
		store := must(p.db.NewCache().Open(state.ID{Name: "g", Partition: state.GlobalPartition}, state.Options{}))
		store.Resume(feed, time.Now())
		p.check(store.Put([]byte("k"), abi.KindBytes, []byte("stored"), state.Now{}))
		store.Keep()
		for number, bounds := range feed.Partitions {
			store.Advance(number, bounds.End)
		}
		p.check(store.Checkpoint())
		store.Close()

		live, versions := p.pipeline(nil, pick("g", "a", "name"))
		versions["jq"].Sequence = sequence
		p.run(live, versions)
		p.awaitLoaded()
		p.expect(live, want)
		p.stop()
		p.check(p.db.Restart())
		p.expect(p.start(pick("g", "a", "name")), want)
		p.expectStores(1)
	}
}

func TestARecipeTakesInTheSchemaFile(t *testing.T) {
	p := newProcess(t)
	recipe := func(text string) string {
		p.check(os.WriteFile(filepath.Join(p.dir, "s.avsc"), []byte(text), 0o600))
		cfg := must(config.Parse(filepath.Join(p.dir, "pipeline.yaml"), []byte(`
settings: {application.id: a, bootstrap.servers: embedded}
plugins: {format: {builtin: avro, config: {schema: s.avsc}}}
globals: {g: {topic: t, value: format}}
`), nil))
		loader := must(plugin.NewLoader(&schema.Resolver{}, quiet))
		defer loader.Close()
		return Recipe(must(plan.Build(cfg, nil, plan.History{})).Globals[0], must(loader.LoadAll(t.Context(), cfg, nil)))
	}
	if first := recipe(`"int"`); first != recipe(`"int"`) || first == recipe(`"long"`) {
		t.Error("the recipe does not follow the schema")
	}
}
