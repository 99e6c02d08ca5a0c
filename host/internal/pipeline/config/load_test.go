package config

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/plugins/builtin"
)

// minimal has two lines, so what a test appends begins on line 3.
const minimal = `settings: {application.id: app, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
`

const everyField = `settings:
  application.id: app
  bootstrap.servers: embedded
topics:
  people: {partitions: 2, compact: true, seed: {file: données/my people.jsonl, key: id}}
  in: {seed: in.jsonl}
  out:
plugins:
  score:
    module: score.wasm
    sha256: "00112233445566778899AABBCCDDEEFF00112233445566778899aabbccddeeff"
    limits: {memory: 64MiB, time: 250ms, emit: 1MB, write: 2048, logs: 5, module: 1GiB}
    config: {factor: 1.50}
  enrich: {source: ../enrich}
  order-avro: {builtin: avro}
globals:
  people: {topic: people, key: int64, value: json, plugin: enrich, on_error: skip, config: {a: 1}}
stores:
  recent: {ttl: 1d12h, clock: wall, changelog: history}
sources:
  in: {topic: in, key: string, value: order-avro, timestamp: placed.at, on_error: dead-letter}
processors:
  scored:
    from: in
    plugin: score
    stores: [recent, plain]
    globals: people
    repartition: {key: int64, partitions: 3}
    on_error: skip
    config:
      program: |
        .a
        | .b
sinks:
  out: {from: [scored, scored.large], topic: out, key: json, value: cbor, on_error: skip}
  routed: {from: scored, topics: ["region.*", out], value: json}
`

func parse(text string, sets ...string) (*Config, error) { return Parse("p.yaml", []byte(text), sets) }

func mustParse(t testing.TB, text string, sets ...string) *Config {
	t.Helper()
	c, err := parse(text, sets...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func writeFile(t testing.TB, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func asJSON(t testing.TB, c PluginConfig) string {
	t.Helper()
	text, err := document.AppendJSON(nil, c.Document())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// withoutPositions clears every place in c, and reduces each plugin config to
// its JSON, which it returns.
func withoutPositions(t testing.TB, c *Config) (configs []string) {
	c.root = nil
	var strip func(v reflect.Value)
	strip = func(v reflect.Value) {
		switch value := v.Interface().(type) {
		case Position:
			v.SetZero()
			return
		case PluginConfig:
			if text := asJSON(t, value); text != "{}" {
				configs = append(configs, text)
			}
			v.SetZero()
			return
		case Settings:
			return
		}
		switch v.Kind() {
		case reflect.Pointer:
			if !v.IsNil() {
				strip(v.Elem())
			}
		case reflect.Struct:
			for i := range v.NumField() {
				if v.Type().Field(i).IsExported() {
					strip(v.Field(i))
				}
			}
		case reflect.Slice:
			for i := range v.Len() {
				strip(v.Index(i))
			}
		case reflect.Map:
			for _, key := range v.MapKeys() {
				element := reflect.New(v.Type().Elem()).Elem()
				element.Set(v.MapIndex(key))
				strip(element)
				v.SetMapIndex(key, element)
			}
		}
	}
	strip(reflect.ValueOf(c))
	slices.Sort(configs)
	return configs
}

func ref(name string) Ref { return Ref{Name: name} }

func TestEveryField(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes données")
	path := writeFile(t, filepath.Join(dir, "pipe line.yaml"), everyField)
	c, err := Load(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.Processors[0].Plugin.Pos, Position{File: path, Line: 25, Column: 13})
	equal(t, withoutPositions(t, c), []string{`{"a":1}`, `{"factor":1.50}`, `{"program":".a\n| .b\n"}`})
	equal(t, c.Path, path)
	equal(t, c.Settings.StateDir, filepath.Join(dir, ".wasmstreams"))
	equal(t, *c.Topics[0].Seed, Seed{File: filepath.Join(dir, "données", "my people.jsonl"), Key: "id"})
	equal(t, c.Topics, []Topic{
		{Ref: ref("people"), Partitions: 2, Config: map[string]string{"cleanup.policy": "compact", "retention.ms": "-1", "retention.bytes": "-1"}, Seed: c.Topics[0].Seed},
		{Ref: ref("in"), Partitions: 1, Config: KeepForever(), Seed: &Seed{File: filepath.Join(dir, "in.jsonl")}},
		{Ref: ref("out"), Partitions: 1, Config: KeepForever()},
	})
	plugins := map[string]Plugin{
		"score": {
			Ref: ref("score"), Module: filepath.Join(dir, "score.wasm"), SHA256: strings.Repeat("00112233445566778899aabbccddeeff", 2),
			Limits: Limits{MemoryBytes: 64 << 20, Time: 250 * time.Millisecond, EmitBytes: 1e6, WriteBytes: 2048, LogsPerSecond: 5, ModuleBytes: 1 << 30},
		},
		"enrich":     {Ref: ref("enrich"), Source: filepath.Join(dir, "..", "enrich"), Limits: Limits{256 << 20, time.Second, 16 << 20, 16 << 20, 100, 64 << 20}},
		"order-avro": {Ref: ref("order-avro"), Builtin: "avro", Limits: DefaultLimits()},
	}
	for _, name := range []string{"int64", "json", "string", "cbor", "skip", "fail", "dead-letter"} {
		plugins[name] = Plugin{Ref: ref(name), Builtin: name, Limits: DefaultLimits()}
	}
	equal(t, c.Plugins, plugins)
	equal(t, c.Globals, []Global{{Ref: ref("people"), Topic: ref("people"), Key: ref("int64"), Value: ref("json"), Plugin: ref("enrich"), OnError: ref("skip")}})
	equal(t, c.Stores, map[string]Store{
		"recent": {Ref: ref("recent"), TTL: 36 * time.Hour, WallClock: true, Changelog: "history", Version: 1},
		"plain":  {Ref: ref("plain"), Version: 1},
	})
	equal(t, c.Sources, []Source{{Ref: ref("in"), Topics: []Ref{ref("in")}, Key: ref("string"), Value: ref("order-avro"), OnError: ref("dead-letter"), Timestamp: "placed.at", MaxAhead: time.Hour}})
	equal(t, c.Processors, []Processor{{
		Ref: ref("scored"), From: []Ref{ref("in")}, Plugin: ref("score"), OnError: ref("skip"),
		Stores: []Ref{ref("recent"), ref("plain")}, Globals: []Ref{ref("people")},
		Repartition: &Repartition{Enabled: true, Key: ref("int64"), Partitions: 3},
	}})
	equal(t, c.Sinks, []Sink{
		{Ref: ref("out"), From: []Ref{ref("scored"), ref("scored.large")}, Topic: ref("out"), Key: ref("json"), Value: ref("cbor"), OnError: ref("skip")},
		{Ref: ref("routed"), From: []Ref{ref("scored")}, Topics: []string{"region.*", "out"}, Value: ref("json"), OnError: ref("fail")},
	})
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	edit := func(pairs ...string) string {
		for pair := range slices.Chunk(pairs, 2) {
			if !strings.Contains(everyField, pair[0]) {
				t.Fatalf("the sample has no %q", pair[0])
			}
		}
		return strings.NewReplacer(pairs...).Replace(everyField)
	}
	want := mustParse(t, everyField)
	wantConfigs := withoutPositions(t, want)
	for name, text := range map[string]string{
		"byte-order mark":      "\ufeff" + everyField,
		"UTF-16LE":             inUTF16(binary.LittleEndian, "\ufeff"+edit("\n", "\r\n")),
		"UTF-16BE":             inUTF16(binary.BigEndian, "\ufeff"+everyField),
		"CRLF":                 edit("\n", "\r\n"),
		"blank lines":          "\n\n" + edit("topics:\n", "\n  \ntopics:\n\n") + "\n\n",
		"no last newline":      strings.TrimSpace(everyField),
		"document markers":     "# A comment.\n---\n" + everyField + "---\n",
		"quoted":               edit("partitions: 2", `partitions: "2"`, "compact: true", "compact: 'true'", "logs: 5", `logs: "5"`),
		"YAML 1.1 booleans":    edit("compact: true", "compact: Yes"),
		"tags that say little": edit("partitions: 2", "partitions: !!int 2", "{a: 1}", "!!map {a: 1}"),
		"anchors":              edit("key: int64, value: json", "key: &k int64, value: json", "{key: int64, partitions", "{key: *k, partitions"),
		"merge keys": "x-a: &a {key: json, value: json}\nx-b: &b {<<: *a, key: int64, on_error: skip, unused: \"${UNSET}\"}\nx-c: &c {key: int64, on_error: skip}\n" +
			edit("key: json, value: cbor, on_error: skip", "value: cbor, <<: [*a, *c]"),
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, text)
			equal(t, withoutPositions(t, got), wantConfigs)
			equal(t, got, want)
		})
	}
}

func TestGlobalsAloneAreAPipeline(t *testing.T) {
	c := mustParse(t, "settings: {application.id: a, bootstrap.servers: embedded}\nglobals: {g: {topic: t}}")
	equal(t, c.Globals[0].Plugin, Ref{"table", Position{File: "p.yaml", Line: 2, Column: 11}})
	equal(t, c.Plugins["table"].Builtin, "table")
}

func TestFormatsOf(t *testing.T) {
	c := mustParse(t, everyField+"  back: {from: in, topic: people, key: string, value: cbor}\n")
	for topic, want := range map[string][2]string{
		"in": {"string", "order-avro"}, "people": {"int64", "json"}, "out": {"json", "cbor"}, "region.eu": {"", "json"}, "other": {},
	} {
		key, value := c.FormatsOf(topic)
		equal(t, [2]string{key.Name, value.Name}, want)
	}
}

func TestEveryEmbeddedPluginHasAJob(t *testing.T) {
	for _, name := range builtin.Names() {
		if builtins[name] == "" {
			t.Errorf("%s is embedded, but a pipeline cannot name it", name)
		}
	}
}

// laterFields has what everyField lacks.
const laterFields = `settings:
  application.id: app
  bootstrap.servers: embedded
  auto.offset.reset: by_duration:P1DT2H
  topic.segment.ms: 1000
  accept.data.loss: [a]
topics:
  a: {config: {retention.ms: -1}, seed: {file: a.csv, key: id}}
stores:
  totals: {version: 2, migration: keep}
  gone: {drop: true}
sources:
  ab: {topic: [a, b], value: json, partitioner: custom, timestamp: {path: at, format: "%d.%m.%Y", zone: Europe/Berlin, max_ahead: 2h}}
  rest: {pattern: "c.*", value: debezium, timestamp: {path: at, unit: s}}
processors:
  sums: {was: old, from: ab, plugin: aggregate, stores: [totals], late: drop, config: {fields: {n: count}, x: "${UNSET:-1}"}}
sinks:
  out: {from: [sums, rest], topic: out, value: csv}
`

// A pipeline that is accepted means the same on the instances that it is deployed to.
func FuzzDeployedPipeline(f *testing.F) {
	for _, seed := range []string{everyField, laterFields} {
		mustParse(f, seed)
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "${file:") {
			t.Skip("would read a file")
		}
		c, err := parse(text)
		if err != nil {
			return
		}
		adopted, err := c.Adopt("deployed", c.Portable())
		if err != nil {
			t.Fatalf("%s\n%v", c.Portable(), err)
		}
		equal(t, string(adopted.Portable()), string(c.Portable()))
		equal(t, slices.Sorted(slices.Values(withoutPositions(t, adopted))), slices.Sorted(slices.Values(withoutPositions(t, c))))
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{minimal, everyField, laterFields, "a: &a [*a]", "<<: [1, {a: b}]\n? [x]\n: y", "a:\n\tb: {c: ${D}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "${file:") {
			t.Skip("would read a file")
		}
		c, err := parse(text)
		if list, ok := errors.AsType[Errors](err); err != nil && (!ok || len(list) == 0) {
			t.Fatalf("got %#v", err)
		}
		if err == nil {
			withoutPositions(t, c)
		}
	})
}
