// Package letters tests listing and replaying dead letters as an operator does.
package letters

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// epoch is a whole hour, recent enough to be safe from a broker's retention.
var epoch = time.Now().Add(-3 * time.Hour).Truncate(time.Hour)

func start(t *testing.T, partitions int32, topics ...string) *harness.Env {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(partitions, topics...)
	return env
}

// at returns a record whose time is that many seconds after epoch.
func at(seconds int, key, value string) *kgo.Record {
	record := harness.Record(key, value)
	record.Timestamp = epoch.Add(time.Duration(seconds) * time.Second)
	return record
}

type entry struct{ Node, Exception, State, Reason string }

func list(t *testing.T, env *harness.Env, pipeline string, args ...string) []entry {
	t.Helper()
	var report struct{ Letters []entry }
	output := env.Run(append([]string{"dead-letters", "list", pipeline, "--json"}, args...)...).ExpectExit(0).Stdout()
	harness.Check(t, json.Unmarshal([]byte(output), &report))
	return report.Letters
}

// states counts letters by state, as in "2 new, 1 replayed".
func states(letters []entry) string {
	counts := map[string]int{}
	for _, e := range letters {
		counts[e.State]++
	}
	var parts []string
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[state], " ", state))
	}
	return strings.Join(parts, ", ")
}

func expectStates(t *testing.T, env *harness.Env, pipeline, want string, args ...string) []entry {
	t.Helper()
	letters := list(t, env, pipeline, args...)
	if got := states(letters); got != want {
		t.Fatalf("with %q the letters are %q, want %q: %.1000v", args, got, want, fmt.Sprint(letters))
	}
	return letters
}

func replay(env *harness.Env, pipeline string, args ...string) *harness.Process {
	return env.Run(append([]string{"dead-letters", "replay", pipeline, "--yes"}, args...)...).ExpectExit(0)
}

func expectSorted(t *testing.T, records []*kgo.Record, want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(harness.Values(records))); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

// copying is a pipeline whose one processor runs a jq program.
func copying(env *harness.Env, program, handler string) string {
	return env.Pipeline(fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  check: {from: in, plugin: jq, on_error: %s, config: {program: %q}}
sinks:
  out: {from: check, topic: "{{out}}", value: json}
`, handler, program))
}
