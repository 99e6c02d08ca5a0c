// Package plan tests what users gain from manifests: repartitions that they need not
// write, and pipelines that are refused or stopped before they go wrong.
package plan

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	count = "plugin: aggregate, stores: [s], config: {fields: {n: count}}"
	byJQ  = `k: {from: in, plugin: jq, config: {record: true, program: ".key = .value.c"}}`
)

type app struct {
	*harness.Env
	t        *testing.T
	pipeline string
}

func newApp(t *testing.T, partitions int32) *app {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(partitions, "in", "more", "out")
	return &app{Env: env, t: t}
}

// write gives the pipeline these processors, of which the last feeds out.
func (a *app) write(processors ...string) {
	last, _, _ := strings.Cut(processors[len(processors)-1], ":")
	a.pipeline = a.Pipeline(fmt.Sprintf(`
plugins:
  silent: {module: %q}
sources:
  in: {topic: "{{in}}", value: json}
  more: {topic: "{{more}}", value: json}
processors:
  %s
sinks:
  out: {from: %s, topic: "{{out}}", value: json}
`, harness.GoPlugin(a.t, "testdata/silent"), strings.Join(processors, "\n  "), last))
}

// send produces 100 records with different keys. A %d in value is replaced by one of five numbers.
func (a *app) send(value string) {
	var records []*kgo.Record
	for i := range 100 {
		records = append(records, harness.Record(strconv.Itoa(i), strings.ReplaceAll(value, "%d", strconv.Itoa(i%5))))
	}
	a.Produce("in", records...)
}

func (a *app) expectLatest(want map[string]string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		if got := harness.Latest(a.Read("out")); !maps.Equal(got, want) {
			return fmt.Errorf("the output has %v, want %v", got, want)
		}
		return nil
	})
}

func TestARepartitionIsAddedWhereKeysChange(t *testing.T) {
	t.Parallel()
	for name, changer := range map[string]string{
		"rekey":            "k: {from: in, plugin: rekey, config: {key: c}}",
		"jq":               byJQ,
		"a plugin of ours": "k: {from: in, plugin: silent, config: {key: c, declare: true}}",
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 4)
			a.write(changer, "n: {from: k, "+count+"}")
			a.Run("check", a.pipeline).ExpectExit(0).WaitForStdout(`repartition added, since processor "k" moves keys`)
			for round := 1; round <= 2; round++ {
				a.send(`{"c":"US"}`)
				a.Drain("a", a.pipeline)
				a.expectLatest(map[string]string{"US": fmt.Sprintf(`{"n":%d}`, 100*round)})
			}
			a.Run("reset", a.pipeline, "--yes").ExpectExit(0).WaitForStdout("Delete the topic " + a.Topic("n-repartition"))
		})
	}
}

func TestAKeyChangedWithNoManifestStops(t *testing.T) {
	a := newApp(t, 4)
	const changer = "k: {from: in, plugin: silent, on_error: skip, config: {key: c}}"
	a.write(changer, "n: {from: k, on_error: skip, "+count+"}")
	a.Produce("in", harness.Record("same", `{"c":"same"}`))
	a.Drain("a", a.pipeline)
	a.send(`{"c":"US"}`)
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, `processor "k"`, "it changed a key", `give processor "n" repartition: true`)
	a.expectLatest(map[string]string{"same": `{"n":1}`})

	a.write(changer, "n: {from: k, repartition: true, "+count+"}")
	a.Run("reset", a.pipeline, "--yes").ExpectExit(0)
	a.Drain("a", a.pipeline)
	a.expectLatest(map[string]string{"same": `{"n":1}`, "US": `{"n":100}`})
}

func TestWithOnePartitionAnyKeyIsInItsPlace(t *testing.T) {
	a := newApp(t, 1)
	a.write("k: {from: in, plugin: silent, config: {key: c}}", "n: {from: k, "+count+"}")
	a.send(`{"c":"US"}`)
	a.Drain("a", a.pipeline)
	a.expectLatest(map[string]string{"US": `{"n":100}`})
}

func TestStateThatWasBuiltWithoutARepartitionKeepsItsPlace(t *testing.T) {
	a := newApp(t, 4)
	same := harness.Record("same", `{"c":"same"}`)
	a.write(byJQ, "n: {from: k, repartition: false, "+count+"}")
	a.Produce("in", same)
	a.Drain("a", a.pipeline)

	a.write(byJQ, "n: {from: k, "+count+"}")
	a.Produce("in", same)
	a.Drain("a", a.pipeline, "--set", "application.server=127.0.0.1:0").ExpectExit(0, "keeps its input as its state was built")
	a.send(`{"c":"US"}`)
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, "it changed a key", "wasmstreams reset")
	a.expectLatest(map[string]string{"same": `{"n":2}`})

	a.Run("reset", a.pipeline, "--yes").ExpectExit(0)
	a.Drain("a", a.pipeline)
	a.expectLatest(map[string]string{"same": `{"n":2}`, "US": `{"n":100}`})
}

func TestALookupByAFieldIsRoutedByIt(t *testing.T) {
	a := newApp(t, 4)
	a.write("t: {from: more, plugin: table, stores: [t]}", "l: {from: in, plugin: lookup, stores: [t], config: {key: item, into: price, missing: drop}}", "n: {from: l, "+count+"}")
	for i := range 5 {
		a.Produce("more", harness.Record(strconv.Itoa(i), "7"))
	}
	a.Drain("a", a.pipeline)
	a.send(`{"item":%d}`)
	a.Drain("a", a.pipeline)
	// Each order keeps its own key, and is counted under it.
	want := map[string]string{}
	for i := range 100 {
		want[strconv.Itoa(i)] = `{"n":1}`
	}
	a.expectLatest(want)
}

func TestDedupeByAFieldIsRoutedByIt(t *testing.T) {
	a := newApp(t, 4)
	a.write("d: {from: in, plugin: dedupe, stores: [d], config: {key: id, within: 1h}}")
	a.send(`{"id":"e%d"}`)
	a.Drain("a", a.pipeline).ExpectExit(0, "in=100 out=5")
}

func TestWhatWouldGoWrongIsRefused(t *testing.T) {
	a := newApp(t, 1)
	const table, join = "t: {from: in, plugin: table, stores: [t]}", "plugin: join, stores: [j], config: {left: t, right: more, after: 1m"
	const sessions = "plugin: aggregate, stores: [s], config: {fields: {n: count}, window: {gap: 1m}}"
	for says, processors := range map[string][]string{
		`"a" must be the only one`: {"a: {from: in, " + count + "}", "b: {from: more, " + count + "}"},
		"and they are windows": {
			"a: {from: in, plugin: aggregate, stores: [s], config: {window: {size: 1m}, fields: {n: count}}}",
			"l: {from: more, plugin: lookup, stores: [s], config: {into: n}}",
		},
		"join would take every update":      {table, "j: {from: [t, more], " + join + "}}"},
		"aggregate would take every update": {"a: {from: in, plugin: aggregate, stores: [a], config: {fields: {n: count}}}", "b: {from: a, " + sessions + "}"},
		"holds updates back by the wall clock": {
			"a: {from: in, plugin: aggregate, stores: [a], config: {fields: {n: count}, emit: {every: 1s}}}",
			"b: {from: a, plugin: aggregate, stores: [b], config: {fields: {n: sum(n)}, window: {size: 1m}}}",
		},
		"cannot be routed by": {"d: {from: in, plugin: dedupe, stores: [d], config: {key: $headers.id, within: 1h}}"},
	} {
		a.write(processors...)
		a.Run("check", a.pipeline).ExpectExit(2, says)
	}
	a.write(table, "j: {from: [t, more], "+join+", input: events}}")
	a.Run("check", a.pipeline).ExpectExit(0)
}

func TestAModuleWithNoManifestMayOnlyReadAnothersStore(t *testing.T) {
	a := newApp(t, 1)
	a.write("w: {from: more, plugin: silent, on_error: skip, stores: [s], config: {write: true}}", "n: {from: in, "+count+"}")
	a.Produce("more", harness.Record("k", "1"))
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, `processor "w" writes to store "s"`)
}

func TestFiveHundredWindowedNodesCommit(t *testing.T) {
	long.Only(t)
	a := newApp(t, 1)
	var processors []string
	for i := range 500 {
		processors = append(processors, fmt.Sprintf("revenue-per-hour-%d: {from: in, plugin: aggregate, stores: [s%[1]d], config: {fields: {n: count}, window: {size: 1000d}}}", i))
	}
	a.write(processors...)
	for round := 1; round <= 2; round++ {
		a.Produce("in", harness.Record("k", "{}"))
		a.Drain("a", a.pipeline)
		if got := a.WaitForRecords("out", round); !strings.HasPrefix(string(got[round-1].Value), fmt.Sprintf(`{"n":%d,`, round)) {
			t.Fatalf("the outputs are %q", harness.Values(got))
		}
	}
}

// These need no broker.
func TestCases(t *testing.T) {
	t.Parallel()
	harness.Run(t, "testdata", "test", "cases").ExpectExit(0)
}
