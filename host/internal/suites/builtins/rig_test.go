package builtins

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/external/schema"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Tests share these, so that each module is compiled once.
var (
	loader = sync.OnceValue(func() *plugin.Loader {
		return must(plugin.NewLoader(must(schema.New(config.SchemaRegistry{}, quiet)), quiet))
	})
	db = sync.OnceValue(func() *state.DB { return must(state.Open(nil, 64<<20, quiet)) })
)

// patient is a time limit that a busy machine does not pass.
const patient = 5 * time.Second

// module is a built-in plugin, ready to start.
type module struct {
	*plugin.Version
	// mayNotEnd says that its config is a program, which may run into a limit.
	mayNotEnd bool
}

func load(name string, timeLimit time.Duration) module {
	limits := config.DefaultLimits()
	limits.Time = timeLimit
	return module{Version: must(loader().Load(context.Background(), config.Plugin{Builtin: name, Limits: limits}))}
}

// node is an instance with a store of its own.
type node struct {
	module
	t        testing.TB
	instance *plugin.Instance
	store    *state.Store
	clocks   clocks
}

// start returns nil if the config is refused, which a plugin must do without crashing.
func (m module) start(t testing.TB, role abi.Role, yaml string) *node {
	t.Helper()
	if strings.Contains(yaml, "${") {
		t.Skip("could read a file or a variable")
	}
	settings, err := config.ParsePluginConfig("config.yaml", []byte(yaml))
	if err != nil {
		return nil
	}
	setup := plugin.Setup{Role: role, Part: "value", Topic: "t", Config: settings}
	if role == abi.RoleProcessor {
		setup.Parents, setup.Stores = []string{"a", "b"}, []string{"s"}
	}
	instance, err := m.Start(setup)
	if err != nil {
		if strings.Contains(err.Error(), "it failed to start") {
			t.Fatal(err)
		}
		t.Log(err)
		return nil
	}
	t.Cleanup(instance.Close)
	store := must(db().NewCache().Open(state.ID{Name: "s"}, state.Options{}))
	t.Cleanup(func() {
		if err := store.Remove(); err != nil {
			t.Error(err)
		}
	})
	return &node{module: m, t: t, instance: instance, store: store}
}

// send returns the results of one record as JSON, or else why it failed. That must not be a crash.
func (n *node) send(record plugin.Record) (results []string, refusal string) {
	n.t.Helper()
	scope := &plugin.Scope{Stores: []plugin.Store{n.store}, MaxEntryBytes: 1 << 20, Clocks: &n.clocks, MayResume: true}
	reply, err := n.instance.Call(&plugin.Frame{Topic: "t", Records: []plugin.Record{record}}, scope)
	n.instance.EndAttempt(err == nil)
	n.store.Keep()
	if fault, isFault := errors.AsType[*plugin.Fault](err); isFault && (fault.Kind == plugin.KindError || n.mayNotEnd && fault.Kind != plugin.KindTrap) {
		return nil, fault.Message
	} else if err != nil {
		n.t.Fatal(err)
	}
	for _, result := range reply.Records {
		switch {
		case result.Status == abi.StatusError:
			return nil, result.Fault().Message
		case result.Kind == abi.KindDocument:
			text, err := document.AppendJSON(nil, result.Value)
			// A program may make what JSON lacks, such as NaN.
			if err != nil && !n.mayNotEnd {
				n.t.Fatalf("it gave the document %x: %v", result.Value, err)
			}
			results = append(results, string(text))
		default:
			results = append(results, string(result.Value))
		}
	}
	return results, ""
}

// sendJSON passes over text that is no JSON, which a source would refuse.
func (n *node) sendJSON(parent uint16, timestamp int64, text string) (results []string, refusal string) {
	n.t.Helper()
	value, err := document.FromJSON([]byte(text))
	if err != nil {
		return nil, err.Error()
	}
	return n.send(plugin.Record{Parent: parent, Key: []byte("k"), Kind: abi.KindDocument, Value: value, Timestamp: timestamp})
}

// fireTimers fires those that are set now, whenever they are due.
func (n *node) fireTimers() {
	n.t.Helper()
	for _, timer := range n.clocks.timers {
		n.clocks.watermark = max(n.clocks.watermark, timer.Timestamp)
		n.send(timer)
	}
}

type clocks struct {
	watermark int64
	timers    []plugin.Record
}

func (c *clocks) SetTimer(clock abi.Clock, due int64, key []byte, set bool, _ *plugin.Record) error {
	// A window may hop many times.
	if set && len(c.timers) < 16 {
		c.timers = append(c.timers, plugin.Record{Event: abi.EventTimer, Parent: uint16(clock), Key: append([]byte{}, key...), Timestamp: due})
	}
	return nil
}

func (c *clocks) AdvanceWatermark(to int64, _ *plugin.Record) int64 {
	c.watermark = max(c.watermark, to)
	return c.watermark
}

func (c *clocks) HighestTime() int64 { return c.watermark }

func (*clocks) CancelSchedule(int) {}
