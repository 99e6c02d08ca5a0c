package time

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const merge = `
settings:
  commit.interval.ms: 100
sources:
  left: {topic: "{{left}}"}
  right: {topic: "{{right}}"}
sinks:
  out: {from: [left, right], topic: "{{out}}"}
`

func TestInputsAreTakenInTimestampOrder(t *testing.T) {
	env := start(t, 1, "left", "right", "out")
	// The padding spreads one input over many fetches, while the other comes in one.
	var left, right []*kgo.Record
	var want []string
	for seconds := range 6000 {
		record := at("a", seconds)
		if want = append(want, string(record.Value)); seconds%7 == 0 {
			right = append(right, record)
		} else {
			record.Headers = []kgo.RecordHeader{{Key: "padding", Value: noise(1000)}}
			left = append(left, record)
		}
	}
	env.Produce("left", left...)
	env.Produce("right", right...)
	env.Drain("a", env.Pipeline(merge))
	if got := harness.Values(env.Read("out")); !slices.Equal(got, want) {
		t.Errorf("%d records came, and not as the %d in order of time", len(got), len(want))
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

func TestMaxTaskIdleWaitsForAnEmptyInput(t *testing.T) {
	env := start(t, 1, "left", "right", "out")
	pipeline := env.Pipeline(merge)
	env.Produce("left", at("a", 20))
	running := env.Start("a", pipeline, "--set", "max.task.idle.ms=3600000")
	// A task commits once as it starts. By then it would soon have taken the record.
	harness.Eventually(t, func() error {
		if len(env.Committed("left")) == 0 {
			return errors.New("the task has not started")
		}
		return nil
	})
	env.Produce("right", at("a", 10), at("a", 30))
	env.WaitForRecords("out", 2)
	running.Stop()
	harness.ExpectValues(t, env.Read("out"), `{"n":10}`, `{"n":20}`)

	env.Drain("a", pipeline, "--set", "max.task.idle.ms=200")
	harness.ExpectValues(t, env.Read("out"), `{"n":10}`, `{"n":20}`, `{"n":30}`)
}

func TestATimerFiresOnceAcrossKills(t *testing.T) {
	for _, guarantee := range []string{"exactly_once_v2", "exactly_once_alpha"} {
		t.Run(guarantee, func(t *testing.T) {
			env := start(t, 1, "in", "out")
			pipeline := env.Pipeline(clockworkPlugin(t) + `
settings:
  processing.guarantee: ` + guarantee + `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  held: {from: in, plugin: clockwork, stores: [held], config: {mode: remind}}
sinks:
  out: {from: held, topic: "{{out}}", value: json}
`)
			// The number picks the clock and the delay. Those that leave 6 or 20
			// over 21 wait for stream time and the watermark, and 13 for the wall.
			var records []*kgo.Record
			for i := range 300 {
				record := at("a", 0)
				record.Value = fmt.Appendf(nil, `{"n":%d}`, 21*i+[]int{6, 13, 20}[i%3])
				records = append(records, record)
			}
			env.Produce("in", records...)
			running := env.Start("a", pipeline)
			env.WaitCommitted("in")
			env.WaitForRecords("out", 100)
			running.Kill()

			// The second kill falls after the timers have fired, and before they are committed.
			written := highWatermark(t, env)
			last := at("a", 21)
			env.Produce("in", last)
			running = env.Start("a", pipeline, "--set", "commit.interval.ms=60000", "--set", "transaction.timeout.ms=120000")
			harness.Eventually(t, func() error {
				if highWatermark(t, env) < written+200 {
					return errors.New("the timers have not fired")
				}
				return nil
			})
			running.Kill()

			env.Drain("a", pipeline)
			env.Drain("empty-disk", pipeline)
			got, want := harness.Values(env.WaitForRecords("out", 301)), harness.Values(append(records, last))
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("got %d outputs, want each of %d once: %s", len(got), len(want), strings.Join(got, " "))
			}
		})
	}
}

func highWatermark(t *testing.T, env *harness.Env) int64 {
	ends, err := env.Admin.ListEndOffsets(t.Context(), env.Topic("out"))
	harness.Check(t, err)
	return ends[env.Topic("out")][0].Offset
}

func TestATopicMeetsResultsThatWereMadeFromItInOrderOfTime(t *testing.T) {
	env := start(t, 3, "in", "out")
	pipeline := env.Pipeline(`
sources:
  in: {topic: {{in}}, value: json}
processors:
  copy: {from: in, plugin: jq, repartition: true, config: {program: .}}
  counts: {from: [in, copy], plugin: aggregate, stores: [counts], config: {window: {size: 1m, grace: 0s}, emit: final, fields: {count: count}}}
sinks:
  out: {from: counts, topic: {{out}}, value: json}
`)
	env.Produce("in", at("a", 70), at("a", 10), at("a", 130))
	env.Start("a", pipeline, "--finish").ExpectExit(0, "late=2")
	harness.ExpectValues(t, env.Read("out"), counted(1, 2), counted(2, 2))
}
