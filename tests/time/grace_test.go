package time

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func minutesConfig(grace string) string {
	return "{fields: {count: count}, window: {size: 1m, grace: " + grace + "}, emit: final}"
}

// chainedWindows has two windows below the first, which pass each of its counts on unless it comes late.
func chainedWindows(grace string) string {
	const same = "{fields: {count: sum(count)}, window: {size: 1m}, emit: final}"
	return `
settings:
  commit.interval.ms: 100
  plugins.probation.ms: 0
  api.token: a-token-for-the-grace-tests
sources:
  in: {topic: "{{in}}", value: json}
processors:
  minutes: {from: in, repartition: true, plugin: aggregate, stores: [minutes], config: ` + minutesConfig(grace) + `}
  near: {from: minutes, plugin: aggregate, stores: [near], config: ` + same + `}
  far: {from: near, repartition: {partitions: 2}, plugin: aggregate, stores: [far], config: ` + same + `}
sinks:
  out: {from: minutes, topic: "{{out}}", value: json}
  below: {from: far, topic: "{{below}}", value: json}
  late: {from: [minutes.late, near.late, far.late], topic: "{{late}}", value: json}
`
}

func TestGraceChangesAndEachWindowGivesOneWholeResult(t *testing.T) {
	long.Only(t)
	const partitions = 3
	keys := []string{"a", "b", "c", "d", "e", "f"}
	for _, way := range []string{"restart", "deployment", "swap"} {
		t.Run(way, func(t *testing.T) {
			env := start(t, partitions, "in", "out", "below", "late")
			send := func(times ...int) {
				for partition := range int32(partitions) {
					for _, seconds := range times {
						for _, key := range keys {
							env.ProduceTo("in", partition, at(key, seconds))
						}
					}
				}
			}
			send(10, 70)
			pipeline := env.Pipeline(chainedWindows("0s"))
			api := "application.server=" + harness.Loopback(harness.FreePorts(t, 1))
			running := env.Start("a", pipeline, "--set", api)
			version := 1
			change := func(grace string) {
				version++
				switch way {
				case "restart":
					running.Stop()
					running = env.Start(grace, env.Pipeline(chainedWindows(grace)))
				case "deployment":
					env.Pipeline(chainedWindows(grace))
					running.Signal(syscall.SIGHUP)
					running.WaitForLog(fmt.Sprint("Deployed  version=", version))
				case "swap":
					config := env.WriteFile("config.yaml", minutesConfig(grace))
					env.Run("plugin", "swap", pipeline, "aggregate", "--node", "minutes", "--config", config, "--set", api).ExpectExit(0)
				}
			}
			env.WaitForRecords("out", len(keys))

			// Minute 0 stays closed, and minute 1 waits for a record that it would have missed.
			change("1h")
			send(130, 190, 250, 310, 80, 20)
			env.WaitForRecords("late", partitions*len(keys))
			if results := env.Read("out"); len(results) != len(keys) {
				t.Fatalf("windows have closed within the new grace: %q", harness.Values(results))
			}

			// Minutes 1 to 4 close at once, with no more input.
			change("5s")
			env.WaitForRecords("out", 5*len(keys))
			send(200)
			env.WaitForRecords("late", 2*partitions*len(keys))
			running.Stop()
			env.Start("last", pipeline, "--finish").ExpectExit(0)

			expect := func(topic string, each ...string) {
				t.Helper()
				got, want := harness.Values(env.Read(topic)), slices.Repeat(each, len(keys))
				slices.Sort(got)
				slices.Sort(want)
				if !slices.Equal(got, want) {
					t.Errorf("%s has %q, want %q", topic, got, want)
				}
			}
			for _, topic := range []string{"out", "below"} {
				expect(topic, counted(0, 3), counted(1, 6), counted(2, 3), counted(3, 3), counted(4, 3), counted(5, 3))
			}
			expect("late", slices.Repeat([]string{`{"n":20}`, `{"n":200}`}, partitions)...)
		})
	}
}

func TestAShorterGraceAfterABatchClosesNoLaterWindow(t *testing.T) {
	env := start(t, 1, "in", "out", "below", "late")
	env.Produce("in", at("a", 10))
	env.Start("a", env.Pipeline(chainedWindows("1h")), "--finish").ExpectExit(0)
	env.Produce("in", at("a", 20), at("a", 70))
	env.Start("a", env.Pipeline(chainedWindows("0s")), "--finish").ExpectExit(0)
	harness.ExpectValues(t, env.Read("below"), counted(0, 1), counted(1, 1))
	harness.ExpectValues(t, env.Read("late"), `{"n":20}`)
}

func TestAWindowThatTheReleaseClosedStaysClosedUnderTheDefaultGrace(t *testing.T) {
	env := start(t, 1, "in", "out", "late")
	env.Produce("in", at("a", 10), at("a", 70), at("a", 20), at("b", 130), at("b", 80))
	// The release has read two records, closed the first minute with no grace, and deleted it.
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{
		Topic: env.Topic("in"), At: 2, LeaderEpoch: -1,
		Metadata: fmt.Sprintf(`{"wasmstreams":1,"time":%d,"watermarks":{"minutes":%[1]d}}`, at("", 70).Timestamp.UnixMilli()),
	})
	harness.Eventually(t, func() error { return env.Admin.CommitAllOffsets(t.Context(), env.App, offsets) })
	env.Drain("a", env.Pipeline(strings.Replace(perMinute("exactly_once_v2", ""), "emit: final", "emit: updates", 1)))
	harness.ExpectValues(t, env.Read("late"), `{"n":20}`)
	harness.ExpectValues(t, env.Read("out"), counted(2, 1), counted(1, 1))
}
