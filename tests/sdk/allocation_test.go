package sdk

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// Only Wasm shows this, since the Go SDK allocates freely in native tests.
func TestAGoProcessorDoesNotAllocateForEachRecord(t *testing.T) {
	const orders = 5000
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	pipeline := env.Pipeline(fmt.Sprintf(`
plugins:
  typical: {module: %q}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  typical: {from: in, plugin: typical, stores: [totals]}
sinks:
  out: {from: typical, topic: "{{out}}", value: json}
`, harness.GoPlugin(t, "testdata/typical")))
	records := []*kgo.Record{harness.Record("report", "{}")}
	for i := range orders {
		records = append(records, harness.Record("k", fmt.Sprintf(`{"id":"o-%d","country":"DE","amount":12.5,"items":3}`, i)))
	}
	env.Produce("in", append(records, harness.Record("report", "{}"))...)
	env.Drain("a", pipeline)

	out := harness.Values(env.Read("out"))
	want := `{"id":"o-4999","country":"DE","amount":12.5,"items":3,"before":{"orders":4999,"revenue":62487.5}}`
	if len(out) != orders+2 || out[orders] != want {
		t.Fatalf("got %d records that end in %q, want the last order to be %s", len(out), out[max(0, len(out)-2):], want)
	}
	before, err := strconv.Atoi(out[0])
	harness.Check(t, err)
	after, err := strconv.Atoi(out[orders+1])
	harness.Check(t, err)
	if after-before > orders/10 {
		t.Errorf("%d allocations for %d records", after-before, orders)
	}
}
