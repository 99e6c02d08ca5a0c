//go:build ci

package pipeline

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// kcat shares no code with us, and by default not even our hash of keys.
func TestFedAndReadByKcat(t *testing.T) {
	env := start(t)
	env.CreateTopics(4, "airports", "flights", "out")
	kcat := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "kcat", append([]string{"-b", env.Brokers, "-K", "\t"}, args...)...)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.Output()
		harness.Check(t, err)
		return string(output)
	}
	pipeline := env.Pipeline(`
settings:
  num.stream.threads: 2
globals:
  airports: {topic: "{{airports}}", value: json}
sources:
  flights: {topic: "{{flights}}", value: json}
processors:
  located: {from: flights, plugin: lookup, globals: [airports], config: {key: origin, into: airport}}
  keyed: {from: located, plugin: rekey, config: {key: airport.state}}
  totals: {from: keyed, repartition: true, plugin: aggregate, stores: [totals], config: {fields: {flights: count, delay: sum(delay)}}}
sinks:
  out: {from: totals, topic: "{{out}}", value: json}
`)
	var airports, flights strings.Builder
	for i := range 50 {
		fmt.Fprintf(&airports, "A%d\t{\"state\":\"S%d\"}\n", i, i%5)
	}
	for i := range 5000 {
		fmt.Fprintf(&flights, "A%d\t{\"origin\":\"A%[1]d\",\"delay\":%d}\n", i%50, i%5-1)
	}
	kcat(airports.String(), "-P", "-t", env.Topic("airports"))

	for round := 1; round <= 2; round++ {
		kcat(flights.String(), "-P", "-t", env.Topic("flights"))
		env.Drain("a", pipeline)
		got, want := map[string]string{}, map[string]string{}
		for line := range strings.Lines(kcat("", "-C", "-e", "-q", "-t", env.Topic("out"))) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "\t")
			got[key] = value
		}
		for state := range 5 {
			want[fmt.Sprint("S", state)] = fmt.Sprintf(`{"flights":%d,"delay":%d}`, 1000*round, 1000*round*(state-1))
		}
		if !maps.Equal(got, want) {
			t.Errorf("round %d: got %v, want %v", round, got, want)
		}
		harness.Check(t, os.RemoveAll(env.StateDir("a")))
	}
}
