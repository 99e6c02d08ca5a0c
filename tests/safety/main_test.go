// Package safety tests that default settings give the right result, or stop the
// application before it does harm, whatever happens in Kafka behind its back.
package safety

import (
	"fmt"
	"maps"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const counting = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  counts: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`

const countingBehindRepartition = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  counts: {from: in, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
sinks:
  out: {from: counts, topic: "{{out}}", value: json}
`

const keys = 20

// app is a pipeline from the topic in to the topic out.
type app struct {
	*harness.Env
	t        *testing.T
	pipeline string
}

func newApp(t *testing.T, partitions int32, pipeline string) *app {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(partitions, "in", "out")
	return &app{Env: env, t: t, pipeline: env.Pipeline(pipeline)}
}

// oneOfEach returns a record for each key.
func oneOfEach(value string) (records []*kgo.Record) {
	for i := range keys {
		records = append(records, harness.Record("k"+strconv.Itoa(i), value))
	}
	return records
}

// send produces one record for each key, with a client that knows the topic as it is now.
func (a *app) send() {
	a.t.Helper()
	a.produceWith("in", oneOfEach("{}"))
}

func (a *app) produceWith(topic string, records []*kgo.Record, options ...kgo.Opt) {
	a.t.Helper()
	client := a.Client(append(options, kgo.DefaultProduceTopic(a.Topic(topic)))...)
	harness.Check(a.t, client.ProduceSync(a.t.Context(), records...).FirstErr())
}

func (a *app) drain(args ...string) *harness.Process {
	a.t.Helper()
	return a.Drain("a", a.pipeline, args...)
}

// expectStop requires a start of instance a to end in an error with each of texts.
func (a *app) expectStop(texts ...string) {
	a.t.Helper()
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, texts...)
}

func (a *app) accept(topic string) string { return "--set=accept.data.loss=" + a.Topic(topic) }

// awaitCounts waits until every key's last count is n.
func (a *app) awaitCounts(n int) {
	a.t.Helper()
	a.awaitLatest(harness.Latest(oneOfEach(fmt.Sprintf(`{"n":%d}`, n))))
}

func (a *app) awaitLatest(want map[string]string) {
	a.t.Helper()
	harness.Eventually(a.t, func() error {
		if got := harness.Latest(a.Read("out")); !maps.Equal(got, want) {
			return fmt.Errorf("the output has %v, want %v", got, want)
		}
		return nil
	})
}

// expectCounts also requires each count to have been written exactly once.
func (a *app) expectCounts(n int) {
	a.t.Helper()
	a.awaitCounts(n)
	if got := len(a.Read("out")); got != n*keys {
		a.t.Fatalf("there are %d outputs, want %d", got, n*keys)
	}
}

func (a *app) deleteRecords(topic string, partition int32, before int64) {
	a.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: a.Topic(topic), Partition: partition, At: before})
	responses, err := a.Admin.DeleteRecords(a.t.Context(), offsets)
	harness.Check(a.t, err)
	harness.Check(a.t, responses.Error())
}

func (a *app) deleteGroup() {
	a.t.Helper()
	_, err := a.Admin.DeleteGroup(a.t.Context(), a.App)
	harness.Check(a.t, err)
}

// commitOffset does what a tool that moves offsets does.
func (a *app) commitOffset(offset int64, metadata string) {
	a.t.Helper()
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: a.Topic("in"), At: offset, LeaderEpoch: -1, Metadata: metadata})
	harness.Check(a.t, a.Admin.CommitAllOffsets(a.t.Context(), a.App, offsets))
}

func (a *app) grow(topic string, count int) {
	a.t.Helper()
	responses, err := a.Admin.UpdatePartitions(a.t.Context(), count, a.Topic(topic))
	harness.Check(a.t, err)
	harness.Check(a.t, responses.Error())
	harness.Eventually(a.t, func() error {
		if got := len(a.EndOffsets(topic)); got != count {
			return fmt.Errorf("%s has %d partitions", topic, got)
		}
		return nil
	})
}
