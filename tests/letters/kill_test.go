package letters

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestCountsStayExactThroughKillsAndRivalOperators(t *testing.T) {
	long.Only(t)
	const letters, keys = 20_000, 50
	env := start(t, 4, "in", "out")
	counting := func(program string) string {
		return env.Pipeline(fmt.Sprintf(`
settings:
  session.timeout.ms: 6000
  heartbeat.interval.ms: 500
sources:
  in: {topic: "{{in}}", value: json}
processors:
  check: {from: in, plugin: jq, on_error: dead-letter, config: {program: %q}}
  by-group: {from: check, plugin: rekey, config: {key: group}}
  count: {from: by-group, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: count, topic: "{{out}}", value: json}
`, program))
	}
	records := make([]*kgo.Record, letters)
	for i := range records {
		// The padding makes the requests too large to be written or read at once.
		records[i] = harness.Record(strconv.Itoa(i), fmt.Sprintf(`{"group":"g%d","pad":%q}`, i%keys, strings.Repeat("x", 600)))
	}
	env.Produce("in", records...)
	env.Drain("a", counting(`error("not yet")`))

	pipeline := counting("{group}")
	a, b := env.Start("a", pipeline), env.Start("b", pipeline)
	a.WaitForTasks()
	b.WaitForTasks()
	var operators []*harness.Process
	for range 3 {
		operators = append(operators, harness.Start(t, env.Dir, "dead-letters", "replay", pipeline, "--yes"))
	}
	done := len(env.WaitForRecords("out", 1))
	a.Kill()
	t.Logf("the first kill came after %d results", done)
	a = env.Start("a", pipeline)
	done = len(env.WaitForRecords("out", min(letters, done+1)))
	b.Kill()
	t.Logf("the second came after %d", done)

	asked := 0
	for _, operator := range operators {
		if match := regexp.MustCompile(`asked for: (\d+)`).FindStringSubmatch(operator.ExpectExit(0).Log()); match != nil {
			count, _ := strconv.Atoi(match[1])
			asked += count
		}
	}
	if asked != letters {
		t.Errorf("the operators asked for %d letters", asked)
	}
	env.WaitForRecords("out", letters)
	a.Stop()
	env.Drain("b", pipeline)

	out := env.Read("out")
	if len(out) != letters {
		t.Errorf("there are %d results", len(out))
	}
	for key, got := range harness.Latest(out) {
		if want := fmt.Sprintf(`{"n":%d}`, letters/keys); got != want {
			t.Errorf("%s is %s, want %s", key, got, want)
		}
	}
	expectStates(t, env, pipeline, fmt.Sprint(letters, " replayed"))
}
