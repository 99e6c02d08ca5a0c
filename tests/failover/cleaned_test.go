package failover

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// withoutMarkers leaves out the control batches, as a cleaner does in time.
func withoutMarkers(batches []byte) []byte {
	const lengthAt, attributesAt, prefixSize, controlFlag = 8, 21, 12, 0x20
	kept := []byte{}
	for len(batches) > attributesAt+2 {
		size := min(len(batches), prefixSize+int(binary.BigEndian.Uint32(batches[lengthAt:])))
		if binary.BigEndian.Uint16(batches[attributesAt:])&controlFlag == 0 {
			kept = append(kept, batches[:size]...)
		}
		batches = batches[size:]
	}
	return kept
}

func TestReadersEndWhenTheLastMarkerIsCleanedAway(t *testing.T) {
	long.Only(t)
	a := newApp(t, v2, 1)
	a.DeleteTopic("in")
	harness.Eventually(t, func() error {
		_, err := a.Admin.CreateTopic(t.Context(), 1, -1, map[string]*string{"cleanup.policy": new("compact")}, a.Topic("in"))
		return err
	})
	a.EndOffsets("in")
	a.Transaction("in", harness.Record("k", "{}"))(true)
	a.Drain("a", a.pipeline)
	a.Transaction("in", harness.Record("k", "{}"))(true)
	_, err := a.Admin.DeleteGroup(t.Context(), a.App)
	harness.Check(t, err)

	a.intercept(func(e *proxy.Exchange) {
		if e.Key != kmsg.Fetch {
			return
		}
		e.Rewrite(func(r kmsg.Response) {
			for _, topic := range r.(*kmsg.FetchResponse).Topics {
				for i := range topic.Partitions {
					topic.Partitions[i].RecordBatches = withoutMarkers(topic.Partitions[i].RecordBatches)
				}
			}
		})
	})
	// This reads the commits topic, the changelog and the input to their ends.
	behindProxy := "--set=bootstrap.servers=" + a.proxy.Address
	a.Drain("b", a.pipeline, behindProxy)
	harness.ExpectValues(t, a.WaitForRecords("out", 2), countOf(1), countOf(2))
	if printed := a.Run("consume", a.pipeline, a.Topic("in"), behindProxy).ExpectExit(0).Stdout(); strings.Count(printed, "\n") != 2 {
		t.Errorf("consume printed %q", printed)
	}
}
