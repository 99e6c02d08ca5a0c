package numbers

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestTies(t *testing.T) {
	cases := filepath.Join(harness.Root(), "tests", "numbers", "testdata", "ties.test.yaml")
	harness.Run(t, t.TempDir(), "test", cases).ExpectExit(0)
}

func TestEqualTimesKeepTheOrderOfTheInputBehindTwoRepartitions(t *testing.T) {
	const partitions, each = 3, 200
	env := harness.New(t)
	env.CreateTopics(partitions, "in")
	env.CreateTopics(1, "out")
	pipeline := env.Pipeline(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  scatter: {from: in, plugin: rekey, config: {key: n}}
  once: {from: scatter, plugin: dedupe, stores: [seen], config: {within: 1h}}
  gather: {from: once, plugin: rekey, config: {key: group}}
  all: {from: gather, plugin: aggregate, stores: [all], config: {fields: {first: first(n), last: last(n), all: "collect(n, 1000)"}}}
sinks:
  out: {from: all, topic: "{{out}}", value: json}
`)
	var records []*kgo.Record
	var all []int
	now := time.Now()
	for i := range partitions * each {
		all = append(all, partitions*each-i)
		record := harness.Record(strconv.Itoa(i), fmt.Sprintf(`{"group":"g","n":%d}`, all[i]))
		record.Timestamp = now
		records = append(records, record)
	}
	for partition := partitions - 1; partition >= 0; partition-- {
		env.ProduceTo("in", int32(partition), records[partition*each:][:each]...)
	}
	env.Drain("a", pipeline)

	list, err := json.Marshal(all)
	harness.Check(t, err)
	want := fmt.Sprintf(`{"first":%d,"last":1,"all":%s}`, all[0], list)
	harness.Eventually(t, func() error {
		if got := harness.Latest(env.Read("out"))["g"]; got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
		return nil
	})
}
