//go:build !wasm

package plugintest

import (
	"errors"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// fake answers host calls. It is apart from Host to keep them out of its API.
type fake struct {
	*Host
	progress
	steps           map[string]guest.Step
	stores, globals []string
	phase           phase
	// undo reverses the effects of the current event.
	undo []func()
	// position is where the current event has asked to resume, or nil.
	position []byte
}

type phase uint8

const (
	idle phase = iota
	settingUp
	processing
)

// require panics where the real host would trap.
func require(ok bool, rule string) {
	if !ok {
		panic("plugintest: " + rule)
	}
}

// set changes an entry of a map, or deletes it, in a way that can be undone.
func set[K comparable, V any](f *fake, entries map[K]V, key K, v V, keep bool) {
	assign := func(v V, keep bool) {
		delete(entries, key)
		if keep {
			entries[key] = v
		}
	}
	old, had := entries[key]
	f.undo = append(f.undo, func() { assign(old, had) })
	assign(v, keep)
}

func (f *fake) entries(t host.Table) map[string]value.Value {
	require(f.phase == processing, "stores and globals can be used only while processing")
	tables, names := f.Stores, f.stores
	if t.Global {
		tables, names = f.Globals, f.globals
	}
	require(t.Index >= 0 && int(t.Index) < len(names), "the node has no such store or global")
	name := names[t.Index]
	if tables[name] == nil {
		tables[name] = map[string]value.Value{}
	}
	return tables[name]
}

func (f *fake) Get(t host.Table, key []byte) value.Value { return f.entries(t)[string(key)] }

func (f *fake) Put(t host.Table, key []byte, v value.Value) {
	set(f, f.entries(t), string(key), v.Clone(), !v.IsNone())
}

func (f *fake) Scan(page []host.Entry, t host.Table, from, to []byte, reverse bool, limit int) []host.Entry {
	entries := f.entries(t)
	keys := slices.Sorted(maps.Keys(entries))
	if reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		if len(page) < limit && key >= string(from) && (to == nil || key < string(to)) {
			page = append(page, host.Entry{Key: []byte(key), Value: entries[key]})
		}
	}
	return page
}

func (f *fake) ResumeAt(position []byte) {
	require(f.phase == processing && len(f.stores) > 0, "instalments need a store: add one to Host.Stores")
	require(len(position) > 0, "a position must not be empty")
	f.position = slices.Clone(position)
}

func (f *fake) Log(_ int32, text string) { f.Logs = append(f.Logs, text) }

func (f *fake) Count(name string, amount int64) {
	require(amount >= 0, "a counter cannot go down")
	if f.Counters == nil {
		f.Counters = map[string]int64{}
	}
	set(f, f.Counters, name, f.Counters[name]+amount, true)
}

func (f *fake) Gauge(name string, reading float64) {
	if f.Gauges == nil {
		f.Gauges = map[string]float64{}
	}
	set(f, f.Gauges, name, reading, true)
}

func (f *fake) Schema(request value.Value) (answer value.Value, retry bool) {
	require(f.FindSchema != nil, "the plugin asks for a schema: set Host.FindSchema")
	var query plugin.SchemaQuery
	require(request.Decode(&query) == nil, "malformed request for a schema")
	schema, err := f.FindSchema(query)
	if errors.Is(err, plugin.ErrRetry) {
		return value.Value{}, true
	}
	var result any = schema
	if err != nil {
		result = map[string]string{"error": err.Error()}
	}
	answer, err = value.Encode(result)
	require(err == nil, "FindSchema returned text that is not UTF-8")
	return answer, false
}
