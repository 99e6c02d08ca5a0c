package conformance

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// sdk is a folder under testdata, with what the op "bug" says in its language.
type sdk struct{ name, bug string }

// The tag ci adds those that need a toolchain of their own.
var sdks = []sdk{
	{"go", "index out of range"},
	{"typescript", "TypeError: cannot read property 'field' of undefined"},
	{"python", "IndexError: string index out of range"},
}

// Tests share one loader, so that each guest is compiled once, and take turns.
var (
	loader   *plugin.Loader
	logs     logBook
	registry = schemaRegistry{}
	built    = map[string]func() (*plugin.Version, error){}
)

func TestMain(m *testing.M) {
	log := slog.New(slog.NewTextHandler(&logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	if loader, err = plugin.NewLoader(registry, log); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer loader.Close()
	harness.Main(m)
}

type logBook struct{ bytes.Buffer }

// take returns the lines since it was last called, from their level on.
func (b *logBook) take() (lines []string) {
	for line := range strings.Lines(b.String()) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), " ")
		lines = append(lines, line)
	}
	b.Reset()
	return lines
}

// schemaRegistry holds the answers that have arrived, by id.
type schemaRegistry map[int][]byte

func (r schemaRegistry) Lookup(request []byte, _ config.PluginConfig) ([]byte, bool) {
	var asked struct {
		ID int `cbor:"id"`
	}
	if err := document.Unmarshal(request, &asked); err != nil {
		return fromJSON(fmt.Sprintf(`{"error":%q}`, err)), true
	}
	answer, ready := r[asked.ID]
	return answer, ready
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fromJSON(text string) []byte { return must(document.FromJSON([]byte(text))) }

func compile(name string, wasm []byte) (*plugin.Version, error) {
	limits := config.DefaultLimits()
	// The suite tests no limits, and the machine may be busy.
	limits.Time, limits.EmitBytes, limits.WriteBytes, limits.LogsPerSecond = time.Minute, 64<<20, 64<<20, 10_000
	return loader.Compile(config.Plugin{Ref: config.Ref{Name: name}, Limits: limits}, wasm)
}

// load builds the plugin in dir, the first time that it is asked for.
func load(t testing.TB, name, dir string) *plugin.Version {
	t.Helper()
	if built[dir] == nil {
		built[dir] = sync.OnceValues(func() (*plugin.Version, error) {
			wasm, err := toolchain.Build(context.Background(), dir)
			if err != nil {
				return nil, err
			}
			return compile(name, wasm)
		})
	}
	version, err := built[dir]()
	if err != nil {
		t.Fatal(err)
	}
	return version
}

// guest is a module under test.
type guest struct {
	*testing.T
	sdk     sdk
	version *plugin.Version
}

func eachGuest(t *testing.T, test func(g guest)) {
	for _, sdk := range sdks {
		t.Run(sdk.name, func(t *testing.T) {
			version := load(t, sdk.name, "testdata/"+sdk.name)
			logs.take()
			test(guest{t, sdk, version})
		})
	}
}

func (g guest) setup(role abi.Role, yaml string) plugin.Setup {
	setup := plugin.Setup{Role: role, Node: "check", Config: must(config.ParsePluginConfig("config.yaml", []byte(cmp.Or(yaml, "{}"))))}
	if role == abi.RoleProcessor {
		// The names in use come second, so that a guest must look for them.
		setup.Parents, setup.Stores, setup.Globals = []string{"orders", "split.large"}, []string{"spare", "notes"}, []string{"spare", "rates"}
	}
	if role == abi.RoleMigration {
		setup.Stores, setup.StoreVersion = []string{"notes"}, 7
	}
	return setup
}

// node is an instance, with what a task would give it.
type node struct {
	guest
	*plugin.Instance
	scope  *plugin.Scope
	stores map[string]*state.Store
	clocks *clockLog
}

func (g guest) start(setup plugin.Setup) *node {
	g.Helper()
	instance, err := g.version.Start(setup)
	if err != nil {
		g.Fatal(err)
	}
	g.Cleanup(instance.Close)
	n := &node{guest: g, Instance: instance}
	if setup.Role != abi.RoleProcessor {
		return n
	}
	db := must(state.Open(nil, 64<<20, slog.New(slog.DiscardHandler)))
	g.Cleanup(func() { db.Close() })
	cache := db.NewCache()
	n.stores, n.clocks = map[string]*state.Store{}, &clockLog{watermark: -1}
	open := func(names []string) (stores []plugin.Store) {
		for _, name := range names {
			if n.stores[name] == nil {
				n.stores[name] = must(cache.Open(state.ID{Name: name}, state.Options{}))
			}
			stores = append(stores, n.stores[name])
		}
		return stores
	}
	n.scope = &plugin.Scope{Stores: open(setup.Stores), Globals: open(setup.Globals), MaxEntryBytes: 16 << 20, Clocks: n.clocks, MayResume: true}
	return n
}

func (g guest) processor(yaml string) *node {
	g.Helper()
	return g.start(g.setup(abi.RoleProcessor, yaml))
}

// clockLog notes each call about time, with the offset that the host blames it on.
type clockLog struct {
	calls     []string
	watermark int64
}

func (c *clockLog) SetTimer(clock abi.Clock, due int64, key []byte, set bool, cause *plugin.Record) error {
	c.calls = append(c.calls, fmt.Sprintf("offset %d: timer %d %d %q %t", cause.Offset, clock, due, key, set))
	return nil
}

func (c *clockLog) AdvanceWatermark(to int64, _ *plugin.Record) int64 {
	c.watermark = max(c.watermark, to)
	return c.watermark
}

func (c *clockLog) HighestTime() int64 { return c.watermark + 1 }

func (c *clockLog) CancelSchedule(schedule int) {
	c.calls = append(c.calls, fmt.Sprintf("cancel schedule %d", schedule))
}

const wallTime = 1_800_000_000_123

// frameOf numbers the records from 0, in Input and Offset.
func frameOf(records ...record) *plugin.Frame {
	frame := &plugin.Frame{Topic: "orders", Partition: 3, WallTime: wallTime}
	for i, r := range records {
		r.Input, r.Offset = int32(i), r.Offset+int64(i)
		frame.Records = append(frame.Records, plugin.Record(r))
	}
	return frame
}

func (n *node) try(frame *plugin.Frame) (plugin.Reply, error) {
	reply, err := n.Call(frame, n.scope)
	n.EndAttempt(err == nil)
	for _, store := range n.stores {
		store.Keep()
	}
	return reply, err
}

// send returns the reply to one frame, which lasts until the next.
func (n *node) send(records ...record) []plugin.Record {
	n.Helper()
	return n.sendFrame(frameOf(records...))
}

func (n *node) sendFrame(frame *plugin.Frame) []plugin.Record {
	n.Helper()
	reply, err := n.try(frame)
	if err != nil || reply.RetryAt >= 0 {
		n.Fatalf("the call failed: %v (retry at %d)", err, reply.RetryAt)
	}
	return reply.Records
}

func (g guest) expect(got []plugin.Record, want ...record) {
	g.Helper()
	for i := range min(len(got), len(want)) {
		if !record(got[i]).matches(want[i]) {
			g.Fatalf("entry %d:\n got %v\nwant %v", i, record(got[i]), want[i])
		}
	}
	if len(got) > len(want) {
		g.Fatalf("got %d entries, want %d; the next is %v", len(got), len(want), record(got[len(want)]))
	}
	if len(got) < len(want) {
		g.Fatalf("got %d entries, want %d", len(got), len(want))
	}
}

func (g guest) expectLines(got []string, want ...string) {
	g.Helper()
	if !slices.Equal(got, want) {
		g.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}
