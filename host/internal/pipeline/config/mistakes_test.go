package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

// wantMistakes checks that err has exactly one line for each of starts.
func wantMistakes(t *testing.T, err error, starts ...string) {
	t.Helper()
	list, _ := errors.AsType[Errors](err)
	ok := len(list) == len(starts) && (err == nil) == (len(starts) == 0)
	for i := 0; ok && i < len(starts); i++ {
		ok = strings.HasPrefix(strings.TrimPrefix(list[i].Error(), "p.yaml:"), starts[i])
	}
	if !ok {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(starts, "\n"))
	}
}

func TestAllMistakesComeAtOnceInOrder(t *testing.T) {
	_, err := parse(`sinks:
  out: {from: totls, topic: out}
processors:
  totals: {from: in, plugin: aggregte}
sources:
  in: {topic: in, valeu: json}
settings:
  application.id: app
  bootstrap.servers: embedded
  poll.ms: soon
`, "num.stream.threads=0")
	equal(t, fmt.Sprint(err), `--set: num.stream.threads must be a whole number from 1 to 1024, not "0"
p.yaml:2:15: sink "out": unknown source or processor "totls" (did you mean "totals"?)
p.yaml:4:30: processor "totals": unknown plugin "aggregte" (did you mean "aggregate"?)
p.yaml:6:19: source "in": unknown field "valeu" (did you mean "value"?)
p.yaml:10:12: settings: poll.ms must be a number of milliseconds from 1 up, not "soon"`)
}

// Each case follows minimal, and has exactly one mistake.
func TestMistakes(t *testing.T) {
	for _, c := range [][2]string{
		// YAML itself.
		{"sinks:\n\tout: {}", "4:1: a tab indents this line"},
		{"sinks:\n  out: 1\n\tmore: 2", "5:1: a tab indents this line"},
		{"sinks: {out: {from: in, topic: ${OUT}}}", "3:32: an unquoted ${…} cannot stand inside"},
		{"sinks:\n  é: {topics: [a-${OUT:-x}]}", "4:18: an unquoted ${…} cannot stand inside"},
		{"topics:\n  a: {}\n  a: {}", `5:3: duplicate key "a", first on line 4`},
		{"sources: {}", `3:1: duplicate key "sources", first on line 2`},
		{"topics: {a: *b}", "3:13: this alias names no anchor"},
		{"topics:\n  a: b: c", `4:7: a ":" is out of place`},
		{"topics:\n  a: {}\n b: {}", "5:2: this does not fit the entries above it"},
		{"topics: {a: {}\nsinks: {}", "4:1: invalid YAML: did not find expected ',' or '}' while parsing a flow mapping from line 3"},
		{"topics: {a: {partitions: [1]}}", `3:26: topic "a": partitions must be a single value`},
		{"topics: {{ name }}", "3:10: a key must be a name"},
		{"topics: {a: {<<: 1}}", "3:18: topics.a.<< must be a map or a list of maps"},
		{"topics: !include more.yaml", "3:9: topics has a YAML tag"},
		{"---\nsinks: {}", "4:1: a second YAML document begins here"},
		{"topics:\n  a:\u00a0x\n  b: {}", "4:5: a no-break space"},
		{"topics:\n  a: {}\n\u00a0\u00a0b: {}\n  c: {}", "5:1: a no-break space"},
		{"topics:\n  a: {}\n\u00a0\u00a0b: {}", "5:1: a no-break space (U+00A0)"},
		{"topics: {a: {partitions:\u00a02}}", "3:25: a no-break space"},
		{"topics: {a: {},\u202fb: {}}", "3:16: an unusual space (U+202F)"},
		{"topics:\n  a:\n    seed: a.jsonl\u200b", "5:18: an unusual space (U+200B)"},
		{"topics:\n  a:\n    seed: a.jsonl\u00a0# note", "5:18: a no-break space"},
		{"# Note:\u00a0a\n\ntopics:\n  a:\u3000x\n  b: {}", "6:5: an unusual space (U+3000)"},
		{"x-meant: [1\u00a0000, 'a:\u00a0'] # a:\u00a0\nsinks: [a]", "4:8: sinks must be a map"},
		{"```", "3:1: a Markdown code fence"},
		{"# Zo\xeb", "3:5: not valid UTF-8"},
		{"# é\x1b", "3:4: invalid YAML: control characters"},
		// Shapes and fields.
		{"Sinks: {}", `3:1: unknown section "Sinks" (letter case matters: did you mean "sinks"?)`},
		{"poll.ms: 5", "3:1: poll.ms is a setting: indent it under settings"},
		{"sinks: [a]", "3:8: sinks must be a map, not a list"},
		{"sinks: {out: out}", `3:14: sink "out" must be a map`},
		{"sinks: {out: {from: in}}", `3:9: sink "out": topic is required, as in topic: out`},
		{"sinks: {out: {from: in, topc: o}}", `3:25: sink "out": unknown field "topc" (did you mean "topic"?)`},
		{"sinks: {out: {from: in, topic:o}}", `3:25: sink "out": unknown field: "topic" has run into its value: write NAME: VALUE`},
		{"sinks: {out: {from: in, topic: o, onError: skip}}", `3:35: sink "out": unknown field "onError" (its words are joined differently`},
		{"sinks: {out: {from: in, topic: o, colour: red}}", `3:35: sink "out": unknown field "colour" (expected from, topic, topics, key, value or on_error)`},
		{"sinks: {out: {from: in, topic: o, topics: [p]}}", `3:43: sink "out": topics cannot stand beside topic`},
		{"sinks: {out: {from: in, topics: ['a[']}}", `3:34: sink "out": topics.0 must be a topic's name`},
		{"sinks: {out: {from: [], topic: o}}", `3:21: sink "out": from must name from 1 to`},
		{"sinks: {out: {from: [in, in], topic: o}}", `3:26: sink "out": from.1 repeats "in"`},
		{"sinks: {out: {from: 'in, x', topic: o}}", `3:21: sink "out": from holds a comma`},
		{"sinks: {a.b: {from: in, topic: o}}", `3:9: sink "a.b": a name cannot`},
		{`sinks: {out: {from: in, topic: "${WASMSTREAMS_UNSET}"}}`, `3:32: sink "out": topic needs the environment variable WASMSTREAMS_UNSET`},
		{"topics: {a: {partitions: 0}}", `3:26: topic "a": partitions must be a whole number from 1`},
		{"topics: {a: {compact: maybe}}", `3:23: topic "a": compact must be true or false, not "maybe"`},
		{"topics: {a: {compact: true, seed: a.jsonl}}", `3:35: topic "a": seed needs a key`},
		{"topics: {a: {seed: {file: f, key: a..b}}}", `3:35: topic "a": seed.key is not valid`},
		// Plugins.
		{"plugins: {p: {}}", `3:14: plugin "p" needs exactly one of`},
		{"plugins: {p: {module: m, source: s}}", `3:14: plugin "p" needs exactly one of`},
		{"plugins: {p: {builtin: jsn}}", `3:24: plugin "p": builtin cannot be "jsn" (did you mean "json"?)`},
		{"plugins: {p: {module: m, sha256: abc}}", `3:34: plugin "p": sha256 must be the 64 hexadecimal digits`},
		{"plugins: {p: {module: m, limits: {memory: 64}}}", `3:43: plugin "p": limits.memory must be a size such as 64MiB`},
		{"plugins: {p: {module: m, limits: {memory: '1,5MiB'}}}", `3:43: plugin "p": limits.memory must be a size`},
		{"plugins: {p: {module: m, limits: {time: 5}}}", `3:41: plugin "p": limits.time must be a span with a unit`},
		{"plugins: {p: {module: m, config: [a]}}", `3:34: plugin "p": config must be a map`},
		{"plugins: {p: {module: m, config: {a: 1e1000000000000000000}}}", `3:34: plugin "p": config cannot be a document`},
		{"processors: {p: {from: in, plugin: json}}", `3:36: processor "p": plugin "json" is a format, but a processor belongs here`},
		{"processors: {p: {from: in, plugin: p.wasm}}", `3:36: processor "p": "p.wasm" is not a plugin's name: declare it`},
		{"plugins: {p: {builtin: skip}}\nsinks: {out: {from: in, topic: o, key: p}}", `4:40: sink "out": plugin "p" is a handler, but a format`},
		{"globals: {g: {topic: g, on_error: dead-letter}}", `3:35: global "g": a global cannot dead-letter`},
		{"plugins: {d: {builtin: dead-letter}}\nglobals: {g: {topic: g, on_error: d}}", `4:35: global "g": a global cannot dead-letter`},
		// Stores.
		{"processors: {p: {from: in, plugin: lookup, globals: g}}", `3:53: processor "p": unknown global "g" (the file declares none)`},
		{"globals: {g: {topic: g}}\nprocessors: {p: {from: in, plugin: lookup, stores: g}}", `4:52: processor "p": "g" is a global`},
		{"stores: {recnt: {ttl: 1h}}\nprocessors: {p: {from: in, plugin: table, stores: recent}}", `3:10: stores: no processor names the store "recnt" (did you mean "recent"?)`},
		{"stores: {s: {clock: wall}}\nprocessors: {p: {from: in, plugin: table, stores: s}}", `3:21: store "s": clock would not be used`},
		// Topics.
		{"sinks: {out: {from: in, topic: my topic}}", `3:32: sink "out": topic has characters that Kafka refuses`},
		{"topics: {..: {}}", `3:10: topic ".." is a name that Kafka refuses`},
		{"topics: {" + strings.Repeat("t", 250) + ": {}}", `3:10: topic "` + strings.Repeat("t", 250) + `" is longer than the 249`},
		{"topics: {a.b: {}, a_b: {}}", `3:19: the topics section: Kafka cannot have both topic "a_b" and topic "a.b"`},
		{"globals: {g: {topic: in}}", `2:23: source "in": topic "in" is already read by global "g"`},
		{"processors: {p: {from: in, plugin: table, stores: été}}", `3:51: store "été": its internal topic "app-été-changelog" has characters`},
		{"stores: {s: {changelog: in}}\nprocessors: {p: {from: in, plugin: table, stores: s}}", `3:10: store "s": its internal topic "in" is also used by source "in"`},
		// The graph.
		{"processors: {in: {from: in, plugin: jq}}", `3:14: processor "in": a source has this name too`},
		{"processors: {p: {from: p, plugin: jq}}", `3:24: processor "p": records would go round in a cycle (p -> p)`},
		{"processors:\n  a: {from: [in, c], plugin: jq}\n  b: {from: a, plugin: jq}\n  c: {from: b, plugin: jq, repartition: true}",
			`5:13: processor "b": records would go round in a cycle (a -> b -> c -> a)`},
		{"sinks: {out: {from: in.big, topic: o}}", `3:21: sink "out": source "in" has no output "big"`},
		{"sinks: {out: {from: in., topic: o}}", `3:21: sink "out": "in." ends in a dot`},
		{"sinks: {a: {from: in, topic: a}, b: {from: a, topic: b}}", `3:44: sink "b": sink "a" sends no records`},
		{"globals: {g: {topic: g}}\nsinks: {out: {from: g, topic: o}}", `4:21: sink "out": global "g" sends no records`},
	} {
		_, err := parse(minimal + c[0])
		wantMistakes(t, err, c[1])
	}
}

func TestMistakesOfTheWholeFile(t *testing.T) {
	_, err := parse("")
	wantMistakes(t, err, "1:1: settings: application.id is required", "1:1: settings: bootstrap.servers is required", "1:1: sources is required")
	_, err = parse("just some text")
	wantMistakes(t, err, "1:1: the file must be a map")
	_, err = parse(strings.Replace(minimal, "value: json}", "timestamp: at}, again: {topic: in}", 1))
	wantMistakes(t, err, `2:38: source "in": timestamp is a path into the value`, `2:58: source "again": topic "in" is already read by source "in"`)

	_, err = parse("tests: [{name: a}]")
	wantMistakes(t, err, "1:1: this is a file of test cases")

	dir := t.TempDir()
	_, err = Load(dir, nil)
	wantMistakes(t, err, dir+": this is a folder: name a pipeline's file, such as "+filepath.Join(dir, "pipeline.yaml"))
	absent := filepath.Join(dir, "absent.yaml")
	_, err = Load(absent, nil)
	wantMistakes(t, err, absent+": cannot read the file: ")
}

func TestLimitsOfTheFile(t *testing.T) {
	multiplying := func(first string) string {
		text := minimal + "x-0: &a0 " + first + "\n"
		for i := range 12 {
			text += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
		}
		return text
	}
	t.Setenv("LARGE", strings.Repeat("x", 30_000))
	for name, c := range map[string][2]string{
		"size":               {minimal + strings.Repeat("#", 4<<20), "larger than the limit of 4.0 MiB"},
		"values":             {multiplying("1"), "passes the limit of 500,000 values"},
		"text":               {multiplying(strings.Repeat("x", 1<<20)), "or 16 MiB of text"},
		"variables":          {minimal + "topics: {a: {seed: '" + strings.Repeat("${LARGE}", 1000) + "'}}", "past the limit of 16 MiB"},
		"nesting":            {minimal + "x-a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100 deep"},
		"endless nesting":    {minimal + "x-a: " + strings.Repeat("[", 1e6), "depth"},
		"alias within self":  {minimal + "x-a: &a [*a]", "alias that stands inside its own anchor"},
		"merge within self":  {minimal + "x-a: &a {<<: *a}", "alias that stands inside its own anchor"},
		"number of mistakes": {minimal + "sinks: {out: {topic: o, from: [" + strings.Repeat("in,", 500) + "]}}", "stopped after 100 mistakes"},
	} {
		_, err := Load(writeFile(t, filepath.Join(t.TempDir(), "p.yaml"), c[0]), nil)
		if !strings.Contains(fmt.Sprint(err), c[1]) {
			t.Errorf("%s: got %.300v", name, err)
		}
	}
}
