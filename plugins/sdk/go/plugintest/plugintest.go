//go:build !wasm

// Package plugintest runs the plugin in the package under test natively, against
// a host in memory. It runs whatever that package's init function registered.
//
//	host := plugintest.Host{Config: `{"limit": 3}`, Stores: plugintest.Tables{"cards": {}}}
//	out, err := host.Process(plugintest.Record("card-1", `{"amount": 12.5}`))
//
// Like the real host, it undoes the effects of a record that fails, and
// overwrites a record's bytes once the plugin has returned. It enforces no limits.
package plugintest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/handler"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Host is one node of one task. Set its fields, then call its methods. The first
// call in a role sets the plugin up, and returns the error if that is refused.
type Host struct {
	// Config is the node's config, as JSON.
	Config string
	// Part and Topic are those of [plugin.Setup]. Part is "value" unless set.
	Part, Topic string
	// Parents is the node's from list.
	Parents []string
	// Stores and Globals hold the live contents. The plugin sees their names sorted.
	Stores, Globals Tables
	// Version is the store's, which [Host.Migrate] brings entries to. It is 2 unless set.
	Version int64
	// FindSchema answers [plugin.FindSchema].
	FindSchema func(plugin.SchemaQuery) (plugin.Schema, error)
	// WallTime is the clock, in milliseconds since the Unix epoch.
	WallTime int64

	// Logs, Counters and Gauges hold what the plugin has reported.
	Logs     []string
	Counters map[string]int64
	Gauges   map[string]float64
	// Settled holds the key and the row of each that the processor has settled.
	Settled []Emitted

	fake *fake
}

// Tables holds the entries of stores or globals, by name and key.
type Tables map[string]map[string]value.Value

// Emitted is a record that a processor emitted.
type Emitted struct {
	plugin.Record
	// Output and Topic are empty unless the processor chose them.
	Output, Topic string
	// Row is the name of its row, or nil.
	Row []byte

	status uint8
}

// JSON returns the document that text holds. It panics if there is none.
func JSON(text string) value.Value {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(fmt.Sprintf("plugintest: %q: %v", text, err))
	}
	return v
}

// Record returns a record with a key, and a value given as JSON.
func Record(key, json string) plugin.Record {
	return plugin.Record{Key: []byte(key), Value: JSON(json)}
}

// Deserialize runs the deserializer on data.
func (h *Host) Deserialize(data []byte) (value.Value, error) {
	answer, err := h.ask(guest.Deserializer, plugin.Record{Value: value.Raw(data)}, value.Value{})
	return answer.Value, err
}

// Serialize runs the serializer on v.
func (h *Host) Serialize(v value.Value) ([]byte, error) {
	answer, err := h.ask(guest.Serializer, plugin.Record{Value: v}, value.Value{})
	return answer.Value.Data(), err
}

// Handle asks the handler about a failed record.
func (h *Host) Handle(r plugin.Record, f handler.Failure) (handler.Decision, error) {
	detail, err := value.Encode(f)
	if err != nil {
		return handler.Stop, err
	}
	answer, err := h.ask(guest.Handler, r, detail)
	switch answer.status {
	case guest.StatusSkip:
		return handler.Skip, err
	case guest.StatusDeadLetter:
		return handler.DeadLetter, err
	}
	return handler.Stop, err
}

// Migrate runs the migration on an entry that is at version from. Nothing, the zero
// Value, means that it is deleted. The store is the first of Stores, or else "test".
func (h *Host) Migrate(key string, old value.Value, from int64) (value.Value, error) {
	entry := plugin.Record{Key: []byte(key), Value: old, Origin: plugin.Origin{Offset: from}}
	answer, err := h.ask(guest.Migration, entry, value.Value{})
	return answer.Value, err
}

// ask runs a role that has one answer for a record.
func (h *Host) ask(role string, r plugin.Record, detail value.Value) (Emitted, error) {
	defer h.connect()()
	r.Origin.Topic = cmp.Or(r.Origin.Topic, h.Topic)
	answers, err := h.fake.deliver(role, guest.Event{Record: r, Detail: detail})
	if err != nil {
		return Emitted{}, err
	}
	return answers[0], nil
}

// running guards the SDK's link to its host, which is a global.
var running sync.Mutex

func (h *Host) connect() (disconnect func()) {
	running.Lock()
	if h.fake == nil {
		h.fake = &fake{Host: h, steps: map[string]guest.Step{}, progress: progress{streamTime: -1, watermark: -1}}
	}
	host.Calls = h.fake
	return running.Unlock
}

// start returns the plugin's instance in a role.
func (f *fake) start(role string) (guest.Step, error) {
	if step := f.steps[role]; step != nil {
		return step, nil
	}
	config, err := value.ParseJSON([]byte(cmp.Or(f.Config, "{}")))
	if err != nil {
		return nil, fmt.Errorf("plugintest: Config: %w", err)
	}
	setup := guest.Setup{Setup: plugin.Setup{Plugin: "test", Node: "test", Config: config}, Role: role}
	switch role {
	case guest.Processor:
		f.stores, f.globals = slices.Sorted(maps.Keys(f.Stores)), slices.Sorted(maps.Keys(f.Globals))
		f.schedules = nil
		setup.Parents, setup.Stores, setup.Globals = f.Parents, f.stores, f.globals
	case guest.Deserializer, guest.Serializer:
		setup.Part, setup.Topic = cmp.Or(f.Part, "value"), f.Topic
	case guest.Migration:
		setup.Stores, setup.Version = append(slices.Sorted(maps.Keys(f.Stores)), "test")[:1], cmp.Or(f.Version, 2)
	}
	f.phase = settingUp
	defer func() { f.phase = idle }()
	step, err := guest.Start(&setup)
	if err == nil {
		f.steps[role] = step
	}
	return step, err
}

// deliver hands the plugin one event. After an error, the event has had no effect.
func (f *fake) deliver(role string, e guest.Event) ([]Emitted, error) {
	step, err := f.start(role)
	if err != nil {
		return nil, err
	}
	var answers []Emitted
	guest.Answer = func(status uint8, r *plugin.Record, output, topic string) {
		answers = append(answers, Emitted{Record: clone(*r), Output: output, Topic: topic, status: status})
	}
	guest.NameRow = func(row []byte) { answers[len(answers)-1].Row = bytes.Clone(row) }
	e.Record, e.StreamTime, e.WallTime = clone(e.Record), f.streamTime, f.WallTime
	e.Old = clone(e.Old)
	defer overwrite(e.Record)
	defer overwrite(e.Old)
	if role == guest.Processor {
		f.phase = processing
		defer func() { f.phase = idle }()
	}
	f.undo, f.position = nil, nil
	if err := step(&e); err != nil {
		for _, undo := range slices.Backward(f.undo) {
			undo()
		}
		return nil, err
	}
	var results []Emitted
	for _, answer := range answers {
		if answer.status == guest.StatusSettled {
			f.Settled = append(f.Settled, answer)
		} else {
			results = append(results, answer)
		}
	}
	return results, nil
}

func clone(r plugin.Record) plugin.Record {
	r.Key, r.Value, r.Headers = bytes.Clone(r.Key), r.Value.Clone(), bytes.Clone(r.Headers)
	return r
}

// overwrite exposes a plugin that keeps bytes which it only borrowed.
func overwrite(r plugin.Record) {
	for _, borrowed := range [][]byte{r.Key, r.Value.Data(), r.Headers} {
		for i := range borrowed {
			borrowed[i] = 0xff
		}
	}
}
