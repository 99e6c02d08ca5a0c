package task

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestWritesMayWaitUnlessTheirTimeIsNoted(t *testing.T) {
	for _, c := range []struct {
		name, store, lookup string
		mayWait             bool
	}{
		{name: "a reader of the latest", lookup: "as_of: latest", mayWait: true},
		{name: "a reader as of its time"},
		{name: "a TTL", store: "ttl: 1h", lookup: "as_of: latest"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, "stores: {counts: {"+c.store+"}}"+twoInputs+`
  counted: {from: a, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
  found: {from: b, plugin: lookup, stores: [counts], config: {into: total, `+cmp.Or(c.lookup, "history: 1h")+`}}
sinks: {out: {from: found, topic: out, value: json}}`)
			writer := r.nodes[slices.IndexFunc(r.nodes, func(n *node) bool { return n.Name == "counted" })]
			if got := writer.scope.MayDeferWrites; got != c.mayWait {
				t.Errorf("writes may wait: %v", got)
			}
		})
	}
}

func TestALookUpFindsTotalsAsOfEachRecordOfAFrame(t *testing.T) {
	r := newRig(t, twoInputs+`
  counted: {from: a, plugin: aggregate, stores: [counts], config: {fields: {n: count}, emit: {every: 1s}}}
  found: {from: b, plugin: lookup, stores: [counts], config: {into: total}}
  count: {from: found, plugin: jq, config: {program: .total.n}}
sinks: {out: {from: count, topic: out, value: json}}`)
	var records []*kgo.Record
	for offset := range int64(100) {
		records = append(records, &kgo.Record{Topic: "a", Offset: offset, Key: []byte("k"), Value: []byte("{}"), Timestamp: time.UnixMilli(10 * (offset + 1))})
	}
	r.AddRecords("a", records, 100, 100, wallTime)
	// The first look-up lets most of the table go ahead of the second.
	r.fetch("b", 995, "{}", 0)
	r.fetch("b", 905, "{}", 0)
	r.requireSent("out 99", "out 90")
}
