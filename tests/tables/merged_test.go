package tables

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestADrainEndsWithTheLastOfMergedUpdates(t *testing.T) {
	a := newApp(t)
	const hourly = "emit: {every: 1h}}}"
	a.write("", orders, "k: {from: o, plugin: rekey, config: {key: group}}",
		"g: {from: k, plugin: aggregate, stores: [g], config: {fields: {total: sum(n)}, "+hourly,
		`all: {from: g, plugin: jq, config: {record: true, program: '.key = "all"'}}`,
		"n: {from: all, plugin: top, stores: [n], config: {by: total, n: 2, "+hourly)
	for run := 1; run <= 2; run++ {
		var rows []*kgo.Record
		for i := range 3000 {
			rows = append(rows, harness.Record(strconv.Itoa(i), fmt.Sprintf(`{"group":%d,"n":%d}`, i%3, i%3*run)))
		}
		a.Produce("orders", rows...)
		a.drainTo(map[string]string{`"all"`: fmt.Sprintf(`[{"total":%d},{"total":%d}]`, 2000*run, 1000*run)})
		if got := a.Read("out"); len(got) != run {
			t.Fatalf("%d runs gave %v", run, harness.Values(got))
		}
	}
}
