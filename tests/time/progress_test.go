package time

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// twoStages counts by minute and country, and adds those up by ten minutes. Each stage lies behind a repartition.
const twoStages = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  by-country: {from: in, plugin: rekey, config: {key: country}}
  minutes: {from: by-country, plugin: aggregate, stores: [minutes], config: {fields: {count: count}, window: {size: 1m}, emit: final}}
  together: {from: minutes, plugin: jq, config: {record: true, program: '.key = "all"'}}
  tens: {from: together, plugin: aggregate, stores: [tens], config: {fields: {count: sum(count)}, window: {size: 10m}, emit: final}}
sinks:
  out: {from: tens, topic: "{{out}}", value: json}
`

// orders gives each of the first partitions ten records for each second from first up to end.
func orders(env *harness.Env, partitions int32, first, end int) {
	for partition := range partitions {
		var records []*kgo.Record
		for i := 10 * first; i < 10*end; i++ {
			record := at(fmt.Sprint(i), i/10)
			record.Value = fmt.Appendf(nil, `{"country":"c%d"}`, i%7)
			records = append(records, record)
		}
		env.ProduceTo("in", partition, records...)
	}
}

func expectCounts(t *testing.T, records []*kgo.Record, want ...int) {
	t.Helper()
	var got []int
	for _, record := range records {
		var result struct{ Count int }
		harness.Check(t, json.Unmarshal(record.Value, &result))
		got = append(got, result.Count)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the windows count %v, want %v", got, want)
	}
}

func TestABacklogCrossesTwoRepartitionsWhole(t *testing.T) {
	for _, threads := range []string{"1", "3"} {
		t.Run(threads, func(t *testing.T) {
			env := start(t, 4, "in", "out")
			pipeline := env.Pipeline(twoStages)
			// The fourth partition stays empty.
			orders(env, 3, 0, 1500)
			env.Drain("a", pipeline, "--set", "num.stream.threads="+threads).ExpectExit(0, "late=0", "open_windows=8")
			expectCounts(t, env.Read("out"), 18000, 18000)

			env.Start("empty-disk", pipeline, "--finish").ExpectExit(0, "late=0", "open_windows=0")
			expectCounts(t, env.Read("out"), 18000, 18000, 9000)
		})
	}
}

func TestADeadInstanceHoldsTimeBack(t *testing.T) {
	long.Only(t)
	env := start(t, 4, "in", "out")
	pipeline := env.Pipeline(twoStages + "settings:\n  session.timeout.ms: 6000\n  heartbeat.interval.ms: 200\n")
	first, second := env.Start("a", pipeline), env.Start("b", pipeline)
	orders(env, 4, 0, 100)
	first.WaitForTasks()
	second.WaitForTasks()
	second.Kill()
	orders(env, 4, 100, 1300)
	expectCounts(t, env.WaitForRecords("out", 2), 24000, 24000)
	first.Stop()
}

func TestAnOpenTransactionIsNoQuiet(t *testing.T) {
	long.Only(t)
	env := start(t, 1, "left", "right", "out")
	pipeline := env.Pipeline(`
sources: {left: {topic: "{{left}}", value: json}, right: {topic: "{{right}}", value: json}}
processors:
  minutes: {from: [left, right], plugin: aggregate, stores: [minutes], config: {fields: {count: count}, window: {size: 1m}, emit: final}}
sinks:
  out: {from: minutes, topic: "{{out}}", value: json}
`)
	end := env.Transaction("right", at("a", 20))
	env.Produce("left", at("a", 10), at("a", 70))
	running := env.Start("a", pipeline)
	running.WaitForTasks()
	// This outlasts the longest wait for a quiet partition.
	time.Sleep(7 * time.Second)
	end(true)
	harness.ExpectValues(t, env.WaitForRecords("out", 1), counted(0, 2))
	running.Stop()
}

func TestAPauseOfTheProcessIsNotIdleness(t *testing.T) {
	long.Only(t)
	env := start(t, 1, "in", "out", "late")
	running := env.Start("a", env.Pipeline(perMinute("exactly_once_v2", ", idle: 4s")))
	running.WaitForTasks()
	env.Produce("in", at("a", 10))
	env.WaitCommitted("in")
	running.Signal(syscall.SIGSTOP)
	env.Produce("in", at("a", 20))
	time.Sleep(5 * time.Second)
	running.Signal(syscall.SIGCONT)
	harness.ExpectValues(t, env.WaitForRecords("out", 1), counted(0, 2))
	running.Stop()
}

// The module has no manifest, and knows only the ABI of the first release.
func TestATimerOfAnyModuleFollowsTheSlowestPartition(t *testing.T) {
	env := start(t, 3, "in")
	env.CreateTopics(1, "out")
	pipeline := env.Pipeline(clockworkPlugin(t) + `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  together: {from: in, plugin: jq, config: {record: true, program: '.key = "all"'}}
  held: {from: together, repartition: true, plugin: clockwork, stores: [held], config: {mode: remind}}
sinks:
  out: {from: held, topic: "{{out}}", value: json}
`)
	// Each record is held until the watermark is 25 ms past its own time.
	const count = 6000
	byPartition := map[int32][]*kgo.Record{}
	for i := range count {
		record := at("a", i)
		record.Value = fmt.Appendf(nil, `{"n":%d}`, 21*i+20)
		byPartition[int32(i%3)] = append(byPartition[int32(i%3)], record)
	}
	for partition, records := range byPartition {
		env.ProduceTo("in", partition, records...)
	}
	env.Start("a", pipeline, "--finish").ExpectExit(0)
	got := env.Read("out")
	for i, record := range got {
		if want := at("a", i).Timestamp.Add(25 * time.Millisecond); !record.Timestamp.Equal(want) {
			t.Fatalf("timer %d was due at %v, want %v", i, record.Timestamp, want)
		}
	}
	if len(got) != count {
		t.Errorf("%d timers fired, want %d", len(got), count)
	}
}

func TestRecordsThatTheReleaseLeftInARepartitionAreNotLate(t *testing.T) {
	env := start(t, 1, "in", "out")
	pipeline := env.Pipeline(strings.Replace(perMinute("exactly_once_v2", ""), "    from: in\n", "    from: in\n    repartition: true\n", 1))
	env.CreateTopics(1, "late")
	env.Drain("a", pipeline)
	// Format 1 with an empty map, from a fast task and then a slow one.
	var unread []*kgo.Record
	for _, seconds := range []int{10, 70, 130, 20, 80} {
		record := at("a", seconds)
		record.Value = []byte{0xF7, 'R', 1, 2, 0, 0, 0xA0}
		unread = append(unread, record)
	}
	env.Produce("minutes-repartition", unread...)
	env.Produce("in", at("a", 90), at("a", 180))
	env.Drain("a", pipeline).ExpectExit(0, "late=0")
	harness.ExpectValues(t, env.Read("out"), counted(0, 2), counted(1, 3), counted(2, 1))
}

func TestABadClockDoesNoHarmHoweverItIsRead(t *testing.T) {
	env := start(t, 1, "in", "out", "late")
	pipeline := env.Pipeline(strings.Replace(perMinute("exactly_once_v2", ""), "value: json}", "value: json, timestamp: at}", 1))
	written := func(seconds, ahead int) *kgo.Record {
		record := dated("a", seconds+ahead)
		record.Timestamp = at("", seconds).Timestamp
		return record
	}
	// The present has passed the first bad time, and not the other two, which end the partition.
	future := int(time.Since(epoch).Seconds()) + 1800
	env.Produce("in", written(1, 0), written(2, 1800), written(3, 0), written(0, future), written(0, future))
	env.Drain("a", pipeline)
	env.Produce("in", written(4, 1800), written(5, 0), written(60, 0))
	env.Drain("a", pipeline).ExpectExit(0, "late=0")
	harness.ExpectValues(t, env.Read("out"), counted(0, 3))
}

func TestTheEndOfABatchLeavesWhatDedupeKnows(t *testing.T) {
	env := start(t, 1, "in", "out")
	pipeline := env.Pipeline(`
sources: {in: {topic: "{{in}}", value: json}}
processors: {first: {from: in, plugin: dedupe, stores: [seen], config: {within: 7d}}}
sinks: {out: {from: first, topic: "{{out}}", value: json}}
`)
	for seconds := range 2 {
		env.Produce("in", at("a", seconds))
		env.Start("a", pipeline, "--finish").ExpectExit(0, "open_windows=0")
	}
	harness.ExpectValues(t, env.Read("out"), `{"n":0}`)
}
