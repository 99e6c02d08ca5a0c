package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const counting = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  counts: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`

const countingByField = `
settings:
  num.stream.threads: 2
sources:
  in: {topic: "{{in}}", value: json}
  more: {topic: "{{more}}", value: json}
processors:
  keyed: {from: [in, more], plugin: rekey, config: {key: group}}
  counts: {from: keyed, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
  copy: {from: keyed, topic: "{{copy}}", value: json}
`

func expectLatest(t *testing.T, env *harness.Env, want map[string]string) {
	t.Helper()
	if got := harness.Latest(env.Read("out")); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMergeBranchAndRepartition(t *testing.T) {
	for _, guarantee := range guarantees {
		t.Run(guarantee, func(t *testing.T) {
			env := start(t)
			env.CreateTopics(3, "in", "out", "copy")
			env.CreateTopics(2, "more")
			pipeline, want := env.Pipeline(countingByField), map[string]string{}
			for round := 1; round <= 2; round++ {
				for _, topic := range []string{"in", "more"} {
					var records []*kgo.Record
					for i := range 100 {
						records = append(records, harness.Record(fmt.Sprint(i), fmt.Sprintf(`{"group":"g%d"}`, i%10)))
						want[fmt.Sprint("g", i%10)] = fmt.Sprintf(`{"n":%d}`, 20*round)
					}
					env.Produce(topic, records...)
				}
				env.Drain("a", pipeline, "--set", "processing.guarantee="+guarantee, "--set", "log.level.stream=trace").
					ExpectExit(0, "in=200 out=400 skipped=0 dead_lettered=0", "Created task 0_2 with assigned partitions ["+env.Topic("in")+"[2]]")
				expectLatest(t, env, want)
				if copies := len(env.Read("copy")); copies != 200*round {
					t.Errorf("the branch has %d records, want %d", copies, 200*round)
				}
				// The second round has only the changelog to go by.
				harness.Check(t, os.RemoveAll(env.StateDir("a")))
			}

			// The harness partitions as Java does.
			env.Produce("in", harness.Record("g7", "probe"))
			at := func(topic string) int32 {
				records := env.Read(topic)
				return records[slices.IndexFunc(records, func(r *kgo.Record) bool { return string(r.Key) == "g7" })].Partition
			}
			if at("out") != at("in") {
				t.Errorf("key g7 went to partition %d, and Java sends it to %d", at("out"), at("in"))
			}
			if left := env.Read("counts-repartition"); len(left) > 0 {
				t.Errorf("%d committed records were not purged", len(left))
			}
			repartition, changelog := env.TopicConfig("counts-repartition"), env.TopicConfig("counts-changelog")
			if repartition["cleanup.policy"] != "delete" || repartition["retention.ms"] != "-1" || changelog["cleanup.policy"] != "compact" {
				t.Errorf("the repartition has %v, and the changelog %v", repartition, changelog)
			}
		})
	}
}

func TestOffsetsCommitWhenEveryRecordIsSkipped(t *testing.T) {
	for _, guarantee := range guarantees {
		t.Run(guarantee, func(t *testing.T) {
			env := start(t)
			env.CreateTopics(2, "in", "out")
			env.Transaction("in", pairs("a", "{", "b", "}", "c", "]", "d", "")...)(true)
			process := env.Start("a", env.Pipeline(strings.Replace(counting, "value: json}", "value: json, on_error: skip}", 1)),
				"--set", "processing.guarantee="+guarantee, "--set", "commit.interval.ms=50")
			env.WaitCommitted("in")
			process.Stop()
			harness.ExpectValues(t, env.Read("out"))
		})
	}
}

func TestStateFollowsThePartitionNotTheHash(t *testing.T) {
	env := start(t)
	env.CreateTopics(3, "in", "out")
	pipeline := env.Pipeline(counting)
	for _, instance := range []string{"a", "b"} {
		for partition := range int32(3) {
			env.ProduceTo("in", partition, harness.Record("same", "{}"))
		}
		env.Drain(instance, pipeline)
	}
	got := harness.Values(env.Read("out"))
	if slices.Sort(got); strings.Join(got, "") != `{"n":1}{"n":1}{"n":1}{"n":2}{"n":2}{"n":2}` {
		t.Errorf("got %v", got)
	}
	logged := map[int32]int{}
	for _, record := range env.Read("counts-changelog") {
		logged[record.Partition]++
	}
	if !maps.Equal(logged, map[int32]int{0: 2, 1: 2, 2: 2}) {
		t.Errorf("the changelog's partitions have %v records", logged)
	}
}

func TestSignalCommitsAndASecondProcessIsRefused(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	pipeline := env.Pipeline(counting)
	env.Produce("in", pairs("k", "{}", "k", "{}")...)
	// At least once, outputs show that input is processed before it is committed.
	process := env.Start("a", pipeline, "--set", "commit.interval.ms=3600000", "--set", "processing.guarantee=at_least_once")
	env.WaitForRecords("out", 2)
	env.Start("a", pipeline).ExpectExit(1, "in use by another process", "state.dir")
	process.Stop()
	if committed := env.Committed("in"); committed[0] != 2 {
		t.Errorf("committed %v", committed)
	}
}

func TestFullCacheForcesACommit(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	var records []*kgo.Record
	want := map[string]string{}
	for i := range 20_000 {
		key := fmt.Sprint("key-", i%10_000)
		records, want[key] = append(records, harness.Record(key, "{}")), `{"n":2}`
	}
	env.Produce("in", records...)
	process := env.Start("a", env.Pipeline(counting), "--set", "commit.interval.ms=3600000", "--set", "statestore.cache.max.bytes=65536")
	env.WaitForRecords("counts-changelog", 1)
	harness.Eventually(t, func() error {
		if env.Committed("in")[0] == 0 {
			return errors.New("no input is committed")
		}
		return nil
	})
	process.Stop()
	env.Drain("a", env.Pipeline(counting), "--set", "statestore.cache.max.bytes=65536")
	expectLatest(t, env, want)
}

func TestBytesHeadersAndTimestampsPassThrough(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	headers := []kgo.RecordHeader{{Key: "h", Value: []byte("1")}, {Key: "h"}, {Key: "", Value: []byte{}}}
	env.Produce("in", &kgo.Record{Headers: headers}, &kgo.Record{Key: []byte{}, Value: []byte{}}, &kgo.Record{Key: []byte{0, 0xFF}, Value: []byte{0xF7, 0}})
	env.Drain("a", env.Pipeline(probePlugin(t)+`
sources:
  in: {topic: "{{in}}"}
processors:
  same: {from: in, repartition: true, plugin: probe, config: {mode: check}}
sinks:
  out: {from: same, topic: "{{out}}"}
`))
	describe := func(topic string) (lines []string) {
		for _, r := range env.Read(topic) {
			lines = append(lines, fmt.Sprintf("%#v %#v %#v %d", r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli()))
		}
		return lines
	}
	if got, want := describe("out"), describe("in"); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAutoOffsetReset(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	pipeline := env.Pipeline(counting)
	env.Produce("in", pairs("old", "{}")...)
	env.Start("a", pipeline, "--set", "auto.offset.reset=none").ExpectExit(1, "has no committed offset", "auto.offset.reset")
	env.Drain("a", pipeline, "--set", "auto.offset.reset=latest")
	env.Produce("in", pairs("new", "{}")...)
	env.Drain("a", pipeline)
	expectLatest(t, env, map[string]string{"new": `{"n":1}`})
}
