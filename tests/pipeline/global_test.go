package pipeline

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// dumping is a pipeline that answers each record of "ask" with the contents of a global.
func dumping(t *testing.T, env *harness.Env, global string) string {
	env.CreateTopics(1, "ask", "answer")
	return env.Pipeline(probePlugin(t) + `
globals:
  table: {topic: "{{table}}", ` + global + `}
sources:
  ask: {topic: "{{ask}}"}
processors:
  dump: {from: ask, plugin: probe, globals: [table], config: {mode: dump}}
sinks:
  answer: {from: dump, topic: "{{answer}}"}
`)
}

// ask needs a running instance.
func ask(env *harness.Env) string {
	before := len(env.Read("answer"))
	env.Produce("ask", harness.Record("", "?"))
	return string(env.WaitForRecords("answer", before+1)[before].Value)
}

func awaitGlobal(t *testing.T, env *harness.Env, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := ask(env); got != want {
			return fmt.Errorf("the global holds %q, want %q", got, want)
		}
		return nil
	})
}

// expectLoaded requires an instance to see want in the very first record that it processes.
func expectLoaded(t *testing.T, env *harness.Env, instance, pipeline, want string) *harness.Process {
	t.Helper()
	env.Produce("ask", harness.Record("", "?"))
	process := env.Drain(instance, pipeline)
	answers := env.Read("answer")
	harness.ExpectValues(t, answers[len(answers)-1:], want)
	return process
}

func TestRestoredGlobalEqualsOneBuiltLive(t *testing.T) {
	env := start(t)
	env.CreateTopics(2, "table")
	pipeline := dumping(t, env, "plugin: probe, config: {mode: shout}")
	live := env.Start("live", pipeline)
	awaitGlobal(t, env, "")
	env.Produce("table", append(pairs("a", "one", "b", "two", "c", "three", "a", "four"), &kgo.Record{Key: []byte("c")})...)
	awaitGlobal(t, env, "A=FOUR,B=TWO")
	live.Stop()
	expectLoaded(t, env, "empty-disk", pipeline, "A=FOUR,B=TWO")
}

func TestBadRecordDuringRestoreMeetsTheHandler(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "table")
	env.Produce("table", pairs("a", `"first"`, "a", `{broken`, "b", `"second"`)...)
	skipping := expectLoaded(t, env, "a", dumping(t, env, "value: json, on_error: skip"), "a=first,b=second")
	skipping.ExpectExit(0, "Skipped a record", "skipped=1")

	failing := env.Pipeline(`globals: {table: {topic: "{{table}}", value: json}}`)
	for range 2 {
		env.Start("b", failing).ExpectExit(1, `global "table": plugin json failed at `+env.Topic("table")+"[0] offset 1")
	}
}

// keptForever shows that it is not retention which deletes a topic's records.
var keptForever = map[string]string{"retention.ms": "-1"}

func TestRestoreEndsAtMarkersAbortsAndEmptyTopics(t *testing.T) {
	for name, c := range map[string]struct {
		fill func(*testing.T, *harness.Env)
		want string
	}{
		"commit marker": {func(_ *testing.T, env *harness.Env) { env.Transaction("table", pairs("a", "1")...)(true) }, "a=1"},
		"aborted batch": {func(_ *testing.T, env *harness.Env) {
			env.Produce("table", pairs("a", "1")...)
			env.Transaction("table", pairs("a", "aborted", "b", "aborted")...)(false)
		}, "a=1"},
		"empty at a later offset": {func(t *testing.T, env *harness.Env) {
			env.Produce("table", pairs("a", "1", "b", "2")...)
			truncate(t, env, "table", 2)
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			env := start(t)
			env.CreateTopic("table", 1, keptForever)
			c.fill(t, env)
			expectLoaded(t, env, "a", dumping(t, env, "on_error: fail"), c.want)
		})
	}
}

func TestRestoredGlobalIsNotReadAgain(t *testing.T) {
	env := start(t)
	env.CreateTopics(2, "table")
	env.Produce("table", pairs("a", "1", "b", "2", "c", "3")...)
	pipeline := env.Pipeline(`globals: {table: {topic: "{{table}}"}}`)
	first := env.Start("a", pipeline)
	first.WaitForLog("Loaded global state  offsets=3 ")
	first.Kill()
	env.Drain("a", pipeline).ExpectExit(0, "Loaded global state  offsets=0 ")
}

func TestInputWaitsForALargeGlobal(t *testing.T) {
	const keys = 50_000
	env := start(t)
	env.CreateTopics(3, "table", "in", "out")
	var table, input []*kgo.Record
	for i := range keys {
		table = append(table, harness.Record(strconv.Itoa(i), `{"padding":"`+strings.Repeat("x", 100)+`"}`))
	}
	// The input asks for the keys that load last, and is keyed by something else.
	for i := keys - 100; i < keys; i++ {
		input = append(input, harness.Record("other", fmt.Sprintf(`{"id":%d}`, i)))
	}
	env.Produce("table", table...)
	env.Produce("in", input...)
	env.Drain("a", env.Pipeline(`
settings:
  statestore.cache.max.bytes: 1048576
globals:
  table: {topic: "{{table}}", value: json}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  found: {from: in, plugin: lookup, globals: [table], config: {key: id, into: row, missing: drop}}
sinks:
  out: {from: found, topic: "{{out}}", value: json}
`)).ExpectExit(0, "Loading global state", "in=100 out=100")
}

func TestGlobalIsRebuiltWhenItsTopicChanges(t *testing.T) {
	long.Only(t)
	changes := map[string]func(*testing.T, *harness.Env){
		"truncated": func(t *testing.T, env *harness.Env) {
			env.Produce("table", pairs("lost", "1", "new", "2")...)
			truncate(t, env, "table", 2)
		},
		"recreated": func(_ *testing.T, env *harness.Env) {
			env.DeleteTopic("table")
			env.CreateTopic("table", 1, keptForever)
			env.Produce("table", pairs("new", "1", "new", "2")...)
		},
	}
	for name, change := range changes {
		t.Run(name+" while down", func(t *testing.T) {
			env := start(t)
			env.CreateTopic("table", 1, keptForever)
			env.Produce("table", pairs("old", "0")...)
			pipeline := dumping(t, env, "on_error: fail")
			expectLoaded(t, env, "a", pipeline, "old=0")
			change(t, env)
			env.Start("a", pipeline, "--set", "global.on.invalid.offset=fail").ExpectExit(1, "Updating global state failed", name)
			expectLoaded(t, env, "a", pipeline, "new=2").ExpectExit(0, "Updating global state failed", name)
		})
	}
	t.Run("recreated while running", func(t *testing.T) {
		env := start(t)
		env.CreateTopic("table", 1, keptForever)
		env.Produce("table", pairs("old", "0")...)
		running := env.Start("a", dumping(t, env, "on_error: fail"))
		awaitGlobal(t, env, "old=0")
		changes["recreated"](t, env)
		running.WaitForLog("Updating global state failed")
		awaitGlobal(t, env, "new=2")
		running.Stop()
	})
}

func TestCountingGlobalIsExactAfterKill(t *testing.T) {
	const rounds, perRound = 4, 30_000
	env := start(t)
	env.CreateTopics(2, "table")
	pipeline := dumping(t, env, "plugin: probe, config: {mode: count}")
	var records []*kgo.Record
	for round := range rounds {
		records = records[:0]
		for i := range perRound {
			records = append(records, harness.Record(string(rune('a'+i%3)), "x"))
		}
		process := env.Start("a", pipeline, "--set", "commit.interval.ms=1", "--set", "poll.ms=1")
		if round%2 == 0 {
			// Killed among live updates and their flushes, or else as it loads.
			process.WaitForLog("Loaded global state")
		}
		env.Produce("table", records...)
		process.WaitForLog("global state")
		process.Kill()
	}
	want := rounds * perRound / 3
	expectLoaded(t, env, "a", pipeline, fmt.Sprintf("a=%d,b=%[1]d,c=%[1]d", want))
}
