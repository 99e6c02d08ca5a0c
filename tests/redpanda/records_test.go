package redpanda

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestBothVersionsCopyRecordsExactly(t *testing.T) {
	describe := func(records []*kgo.Record) (lines []string) {
		for _, r := range records {
			lines = append(lines, fmt.Sprintf("%#v %#v %#v %d", r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli()))
		}
		return lines
	}
	for _, module := range []string{"version1.wasm", "sdk.wasm"} {
		t.Run(module, func(t *testing.T) {
			r := newRig(t, 1)
			headers := []kgo.RecordHeader{{Key: "a"}, {Key: "a", Value: []byte{}}, {Key: "", Value: []byte{0, 255}}}
			var records []*kgo.Record
			for i := range 100 {
				at := time.Now().Add(time.Duration(-i) * time.Second)
				records = append(records,
					&kgo.Record{Timestamp: at},
					&kgo.Record{Key: []byte{}, Value: []byte{}, Timestamp: at},
					&kgo.Record{Key: []byte{255, byte(i)}, Value: make([]byte, 20*i), Headers: headers, Timestamp: at})
			}
			r.Produce("in", records...)
			r.drain(straight("module: " + module)).ExpectExit(0)
			if got, want := describe(r.Read("out")), describe(r.Read("in")); len(got) != len(records) || !slices.Equal(got, want) {
				t.Errorf("got %d records, which differ from the %d of the input", len(got), len(want))
			}
		})
	}
}

func TestEnvironmentClockAndOutputTopics(t *testing.T) {
	r := newRig(t, 1)
	r.CreateTopics(1, "odd.ones", "eu", "us-east")
	in, out, odd, eu, east := r.Topic("in"), r.Topic("out"), r.Topic("odd.ones"), r.Topic("eu"), r.Topic("us-east")
	then := time.Now().Add(-time.Hour)
	r.Produce("in", &kgo.Record{Value: []byte("clock"), Timestamp: then})
	r.send("environment", "file", "drop", "twice", "to "+odd, "to "+out, "to "+eu, "to "+east, "to elsewhere")
	r.drain(fmt.Sprintf(`
plugins:
  guest: {module: sdk.wasm, config: {A: "${GREETING}", PRICE: 1.50, EMPTY: "", B: plugin}}
sources:
  in: {topic: "{{in}}"}
processors:
  split: {from: in, plugin: guest, config: {B: node}, on_error: dead-letter}
sinks:
  odd: {from: split.odd, topic: %q}
  out: {from: split, topic: %q}
  regions: {from: split.regions, topics: [%q, "%s*"]}
`, odd, out, eu, r.Topic("us-"))).ExpectExit(0)

	harness.ExpectValues(t, r.Read("out"),
		fmt.Sprint(then.UnixMilli(), then.UnixMilli()),
		"guest A=hello PRICE=1.50 EMPTY= B=node REDPANDA_INPUT_TOPIC="+in+
			" REDPANDA_OUTPUT_TOPIC_0="+out+" REDPANDA_OUTPUT_TOPIC_1="+odd+" REDPANDA_OUTPUT_TOPIC_2="+eu,
		"false", "twice", "again", "to "+out)
	harness.ExpectValues(t, r.Read("odd.ones"), "to "+odd)
	harness.ExpectValues(t, r.Read("eu"), "to "+eu)
	harness.ExpectValues(t, r.Read("us-east"), "to "+east)
	r.expectLetters("to elsewhere", "give that topic a sink with from: split.NAME")
}

func TestAPlainWriteGoesToAMainOutputThatHasNoSink(t *testing.T) {
	r := newRig(t, 1)
	r.CreateTopics(1, "invalid")
	in, invalid := r.Topic("in"), r.Topic("invalid")
	r.WriteFile("route.js", `export function process(record, ctx) { ctx.emit(record, {output: "good"}) }`)
	r.send("plain", "environment", "to "+invalid)
	r.drain(`
plugins:
  guest: {module: sdk.wasm}
  route: {source: route.js}
sources:
  in: {topic: "{{in}}"}
processors:
  checked: {from: in, plugin: guest}
  routed: {from: checked, plugin: route}
sinks:
  out: {from: routed.good, topic: "{{out}}"}
  invalid: {from: checked.invalid, topic: "{{invalid}}"}
`).ExpectExit(0)
	harness.ExpectValues(t, r.Read("out"), "plain",
		"guest REDPANDA_INPUT_TOPIC="+in+" REDPANDA_OUTPUT_TOPIC_0=checked REDPANDA_OUTPUT_TOPIC_1="+invalid)
	harness.ExpectValues(t, r.Read("invalid"), "to "+invalid)
}

func TestAPlainWriteFailsAtAMainSinkThatHasOnlyPatterns(t *testing.T) {
	r := newRig(t, 1)
	r.send("plain")
	r.drain(`
plugins:
  guest: {module: sdk.wasm}
sources:
  in: {topic: "{{in}}"}
processors:
  checked: {from: in, plugin: guest}
sinks:
  regions: {from: checked, topics: ["region-*"]}
  out: {from: checked.other, topic: "{{out}}"}
`).ExpectExit(1, "no processor chose a topic for it")
	harness.ExpectValues(t, r.Read("out"))
}

func TestDocumentsPassAsJSON(t *testing.T) {
	r := newRig(t, 1)
	r.send(`{"id": 9007199254740993, "price": 1.50}`)
	r.drain(`
plugins:
  guest: {module: sdk.wasm}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  copied: {from: in, plugin: guest}
  listed: {from: copied, plugin: jq, config: {program: "[.id, .price]"}}
sinks:
  out: {from: listed, topic: "{{out}}", value: json}
`).ExpectExit(0)
	harness.ExpectValues(t, r.Read("out"), "[9007199254740993,1.50]")
}

func TestATransformRunsInTestCases(t *testing.T) {
	r := newRig(t, 1)
	r.Pipeline(straight("module: sdk.wasm, config: {PREFIX: new-}"))
	r.WriteFile("pipeline.test.yaml", fmt.Sprintf(`
tests:
  - name: prefixes values
    steps:
      - send: {%s: [{key: k, value: v}]}
        expect: {%s: [{key: k, value: new-v}]}
`, r.Topic("in"), r.Topic("out")))
	r.run("test", ".").ExpectExit(0)
}
