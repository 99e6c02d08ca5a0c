package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func actingUp(t *testing.T, env *harness.Env, handler string) string {
	env.CreateTopics(1, "in", "out", "early")
	return env.Pipeline(probePlugin(t) + `
settings:
  session.timeout.ms: 3000
  heartbeat.interval.ms: 200
sources:
  in: {topic: "{{in}}"}
processors:
  counts: {from: in, plugin: probe, stores: [counts], config: {mode: count}, on_error: ` + handler + `}
  checked: {from: counts, plugin: probe, config: {mode: check}, on_error: ` + handler + `}
sinks:
  early: {from: counts, topic: "{{early}}"}
  out: {from: checked, topic: "{{out}}"}
`)
}

func TestAFailedRecordLeavesNothingBehind(t *testing.T) {
	env := start(t)
	pipeline := actingUp(t, env, "dead-letter")
	var records []*kgo.Record
	var want []string
	bad := map[int]string{0: "trap", 40: "error", 41: "trap", 42: "reject", 150: "trap", 199: "reject"}
	for i := range 200 {
		record := harness.Record("k", bad[i])
		if bad[i] == "" {
			record, want = harness.Record("k", "ok"), append(want, fmt.Sprint("ok ", len(want)+1))
		}
		record.Headers = []kgo.RecordHeader{{Key: "mine", Value: []byte("kept")}}
		records = append(records, record)
	}
	env.Produce("in", records...)
	env.Drain("a", pipeline).ExpectExit(0, "in=200 out=388 skipped=0 dead_lettered=6")
	harness.ExpectValues(t, env.Read("out"), want...)
	harness.ExpectValues(t, env.Read("early"), want...)

	letters := env.Read("dead-letters")
	harness.ExpectValues(t, letters, "trap", "error", "trap", "reject", "trap", "reject")
	for name, want := range map[string]string{
		"mine":                        "kept",
		"__streams.errors.exception":  "process.trap",
		"__streams.errors.message":    "the probe was told to trap",
		"__streams.errors.stacktrace": "count",
		"__streams.errors.topic":      env.Topic("in"),
		"__streams.errors.partition":  "0",
		"__streams.errors.offset":     "41",
	} {
		if got := harness.Header(letters[2], name); !strings.Contains(got, want) {
			t.Errorf("header %s is %q, want %q", name, got, want)
		}
	}
	if read := env.Read("in")[41]; string(letters[2].Key) != "k" || !letters[2].Timestamp.Equal(read.Timestamp) {
		t.Errorf("the dead letter has key %q and timestamp %s", letters[2].Key, letters[2].Timestamp)
	}
}

func TestFailCommitsNothingPastItsRecord(t *testing.T) {
	for _, guarantee := range guarantees {
		t.Run(guarantee, func(t *testing.T) {
			env := start(t)
			pipeline := actingUp(t, env, "fail")
			env.Produce("in", pairs("k", "a", "k", "b", "k", "error", "k", "c")...)
			for range 2 {
				env.Start("a", pipeline, "--set", "processing.guarantee="+guarantee).ExpectExit(1,
					`processor "counts": plugin probe failed at `+env.Topic("in")+"[0] offset 2: the probe was told to fail", "set on_error: skip")
				if committed := env.Committed("in"); committed[0] != 2 {
					t.Errorf("committed %v", committed)
				}
			}
			harness.ExpectValues(t, env.Read("out"), "a 1", "b 2")
		})
	}
}

// The loops outlast the session, so only heartbeats that go on keep the instance in its group.
func TestEndlessLoopIsStoppedWhileTheHostStaysResponsive(t *testing.T) {
	env := start(t)
	pipeline := actingUp(t, env, "skip")
	env.Produce("in", pairs("k", "a", "k", "loop", "k", "loop", "k", "b")...)
	log := env.Drain("a", pipeline).ExpectExit(0, "time limit", "skipped=2").Log()
	harness.ExpectValues(t, env.Read("out"), "a 1", "b 2")
	if strings.Count(log, "Assigned tasks") != 1 {
		t.Error("the group rebalanced")
	}
}

func TestOutputsThatTheBrokerWouldRefuseGoToTheSinksHandler(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in")
	env.CreateTopic("out", 1, map[string]string{"max.message.bytes": "2000", "cleanup.policy": "compact"})
	fits := strings.Repeat("x", 1800)
	env.Produce("in", append(pairs("k", fits, "k", fits+fits, "k", fits, "k", fits), &kgo.Record{Value: []byte("no key")})...)
	env.Drain("a", env.Pipeline(`
sources:
  in: {topic: "{{in}}"}
sinks:
  out: {from: in, topic: "{{out}}", on_error: dead-letter}
`)).ExpectExit(0, "max.message.bytes", "null key")
	harness.ExpectValues(t, env.Read("out"), fits, fits, fits)
	harness.ExpectValues(t, env.Read("dead-letters"), fits+fits, "no key")
}

func TestValueTooLargeForTheChangelogFailsItsOwnRecord(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	env.CreateTopic("latest-changelog", 1, map[string]string{"max.message.bytes": "4000", "cleanup.policy": "compact"})
	env.Produce("in", pairs("a", "small", "b", strings.Repeat("x", 5000), "c", "small too")...)
	env.Drain("a", env.Pipeline(`
sources:
  in: {topic: "{{in}}"}
processors:
  latest: {from: in, plugin: table, stores: [latest], on_error: skip}
sinks:
  out: {from: latest, topic: "{{out}}"}
`)).ExpectExit(0, "a store entry of 5001 bytes is past the limit", "skipped=1")
	harness.ExpectValues(t, env.Read("out"), "small", "small too")
}

func TestDeadLetterAfterARepartitionHoldsJSON(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	env.Produce("in", pairs("k", `{"amount": "many"}`)...)
	env.Drain("a", env.Pipeline(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  sums: {from: in, repartition: true, plugin: aggregate, stores: [sums], config: {fields: {n: sum(amount)}}, on_error: dead-letter}
sinks:
  out: {from: sums, topic: "{{out}}", value: json}
`))
	letters := env.Read("dead-letters")
	harness.ExpectValues(t, letters, `{"amount":"many"}`)
	if topic := harness.Header(letters[0], "__streams.errors.topic"); topic != env.Topic("sums-repartition") {
		t.Errorf("it names the topic %q", topic)
	}
}

func TestDocumentAtASinkWithNoFormat(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	env.Produce("in", pairs("k", "{}")...)
	env.Start("a", env.Pipeline(`
sources:
  in: {topic: "{{in}}", value: json}
sinks:
  out: {from: in, topic: "{{out}}"}
`)).ExpectExit(1, `sink "out"`, "a document reached a sink with no format", "value: json")
}
