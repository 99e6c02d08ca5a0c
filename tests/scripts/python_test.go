package scripts

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const pythonPipeline = `
plugins:
  count: {source: count.py, limits: {time: 30s}}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  counted: {from: in, plugin: count, stores: [counts], on_error: dead-letter}
sinks:
  out: {from: counted, topic: "{{out}}", value: json}
`

func TestPythonCountsAcrossARestart(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(3, "in", "out")
	env.WriteFile("count.py", `def process(record, ctx):
    counts = ctx.store("counts")
    counts.put(record.key, counts.get(record.key, 0) + 1)
    record.value["n"] = counts.get(record.key)
    ctx.emit(record)`)
	const fields = `{"id":18446744073709551615,"price":1.50`
	for round := 1; round <= 2; round++ {
		env.Produce("in", harness.Record("a", fields+"}"), harness.Record("b", `"no object"`), harness.Record("b", fields+"}"))
		runAlone(t, env, env.Pipeline(pythonPipeline), "--drain").ExpectExit(0)
		got, want := harness.Latest(env.Read("out")), fmt.Sprintf(`%s,"n":%d}`, fields, round)
		if got["a"] != want || got["b"] != want {
			t.Fatalf("round %d: got %v, want %s for both keys", round, got, want)
		}
	}
	expectText(t, harness.Header(env.Read("dead-letters")[0], "__streams.errors.message"), "count.py:4: TypeError")
}

func TestWatchFollowsWhatPythonImports(t *testing.T) {
	t.Parallel()
	const counter = `
def process(record, ctx):
    counts = ctx.store("counts")
    counts.put(record.key, counts.get(record.key, 0) + 1)
    ctx.emit(value=f"{LABEL} {counts.get(record.key)}")`
	env := harness.New(t)
	env.CreateTopics(3, "in", "out")
	env.WriteFile("count.py", `LABEL = "first"`+counter)
	input := feed{t: t, env: env}
	run := runAlone(t, env, env.Pipeline(pythonPipeline), "--watch", "--set", "plugins.probation.ms=0")
	input.awaitLabel("first")
	env.WriteFile("count.py", "from label import LABEL"+counter)
	run.WaitForLog("count.py:1: ModuleNotFoundError")
	for _, label := range []string{"second", "the third"} {
		env.WriteFile("label.py", fmt.Sprintf("LABEL = %q", label))
		input.awaitLabel(label)
	}
}

func TestNewPythonPluginsPassTheirCases(t *testing.T) {
	t.Parallel()
	dir, args := t.TempDir(), []string{"test"}
	for _, role := range []string{"processor", "deserializer", "serializer", "handler"} {
		startAlone(t, dir, "plugin", "new", role, "--lang", "python", "--role", role).ExpectExit(0)
		args = append(args, role+"/pipeline.test.yaml")
	}
	startAlone(t, dir, args...).ExpectExit(0)
}
