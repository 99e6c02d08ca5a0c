package failover

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/tests/failover/proxy"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestABrokerThatTakesNothingGivesBackPressureAndThenRecovery(t *testing.T) {
	under(t, []string{v2, atLeastOnce}, func(t *testing.T, guarantee string) {
		const records, size = 400, 100 << 10
		// No commit comes in time to stop the thread: only the producer's buffer can.
		a := newApp(t, guarantee, 1, "commit.interval.ms=3000", "transaction.timeout.ms=60000")
		a.pipeline = a.Pipeline(`
sources:
  in: {topic: "{{in}}"}
sinks:
  out: {from: in, topic: "{{out}}"}
`)
		inputs := make([]*kgo.Record, records)
		for i := range inputs {
			inputs[i] = harness.Record(strconv.Itoa(i), strings.Repeat("x", size))
			inputs[i].Topic = a.Topic("in")
		}
		// Fetches are limited in bytes before decompression.
		harness.Check(t, a.Client(kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(t.Context(), inputs...).FirstErr())

		var fetched atomic.Int64
		blocked, back := a.newEvent(), a.newEvent()
		a.intercept(func(e *proxy.Exchange) {
			switch e.Key {
			case kmsg.Produce:
				// The task commits where it starts before it reads anything.
				if fetched.Load() == 0 {
					return
				}
				blocked.fire()
				<-back.fired
			case kmsg.Fetch:
				e.Rewrite(func(r kmsg.Response) {
					for _, topic := range r.(*kmsg.FetchResponse).Topics {
						fetched.Add(int64(len(topic.Partitions[0].RecordBatches)))
					}
				})
			}
		})
		a.startBehindProxy("a")
		blocked.await()
		// Only time shows that the fetching has stopped. A busy machine makes it seem to stop sooner.
		for before := int64(-1); before != fetched.Load(); time.Sleep(500 * time.Millisecond) {
			before = fetched.Load()
		}
		if got := fetched.Load(); got == 0 || got > records*size/2 {
			t.Errorf("%d bytes were fetched while nothing could be written", got)
		}

		a.proxy.Cut()
		time.Sleep(300 * time.Millisecond)
		back.fire()
		a.proxy.Mend()
		a.WaitCommitted("in")
		for i, record := range a.WaitForRecords("out", records) {
			if string(record.Key) != strconv.Itoa(i) {
				t.Fatalf("output %d has the key %s", i, record.Key)
			}
		}
	})
}
