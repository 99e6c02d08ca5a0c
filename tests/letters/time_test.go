package letters

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// windowed counts by the minute below a jq program, and copies every input to the topic all.
func windowed(env *harness.Env, program, options, moreSinks string) string {
	return env.Pipeline(fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  check: {from: in, plugin: jq, on_error: dead-letter, config: {program: %q}}
  count: {%s, plugin: aggregate, stores: [counts], config: {fields: {n: count}, window: {size: 1m}, emit: final}}
  number: {from: count, plugin: jq, config: {program: .n}}
sinks:
  out: {from: number, topic: "{{out}}", value: json}
  all: {from: check, topic: "{{all}}", value: json}
  %s
`, program, options, moreSinks))
}

func TestReplayCountsInOpenWindowsOnly(t *testing.T) {
	long.Only(t)
	for name, options := range map[string]string{
		"beside the failure":   "from: in",
		"below the failure":    "from: check",
		"behind a repartition": "from: check, repartition: true",
		"that drops late ones": "from: check, late: drop",
	} {
		t.Run(name, func(t *testing.T) {
			env := start(t, 2, "in", "out", "all", "late")
			env.Produce("in", at(1, "k", "1"), at(2, "k", "-2"), at(61, "k", "61"), at(62, "k", "-62"), at(200, "k", "-200"))
			env.Drain("a", windowed(env, "if . < 0 then error end", options, ""))
			harness.ExpectValues(t, env.Read("out"), "1")

			// The first minute is closed. The last letter is far ahead, and must not close the second.
			pipeline := windowed(env, ".", options, "")
			replay(env, pipeline)
			env.Drain("a", pipeline)
			harness.ExpectValues(t, env.Read("out"), "1")
			expectStates(t, env, pipeline, "1 new", "--error", "process.late")

			// It is still late, and must remain a letter for its node alone.
			replay(env, pipeline)
			env.Produce("in", at(63, "k", "63"))
			env.Drain("a", pipeline)
			expectStates(t, env, pipeline, "1 new, 1 replayed", "--error", "process.late")

			if name != "that drops late ones" {
				pipeline = windowed(env, ".", options, `late: {from: count.late, topic: "{{late}}", value: json}`)
				replay(env, pipeline)
				env.Drain("a", pipeline)
				harness.ExpectValues(t, env.Read("late"), "-2")
			}
			env.Drain("a", pipeline, "--finish")
			harness.ExpectValues(t, env.Read("out"), "1", "3", "1")
			expectSorted(t, env.Read("all"), "-2", "-200", "-62", "1", "61", "63")
		})
	}
}

func TestFinishTakesLettersBeforeItClosesWindows(t *testing.T) {
	env := start(t, 2, "in", "out", "all")
	const options = "from: check, repartition: true"
	env.Produce("in", at(1, "k", "1"), at(2, "k", "-2"))
	env.Drain("a", windowed(env, "if . < 0 then error end", options, ""))
	pipeline := windowed(env, ".", options, "")
	replay(env, pipeline)
	env.Produce("in", at(61, "k", "61"))
	env.Drain("a", pipeline, "--finish")
	harness.ExpectValues(t, env.Read("out"), "2", "1")
}
