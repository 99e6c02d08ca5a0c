package embedded

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAFetchCutShortHidesAbortedRecords(t *testing.T) {
	address := start(t, t.TempDir()).Address()
	createTopics(t, address)
	producer := connect(t, address, kgo.TransactionalID("t"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for _, outcome := range []string{"aborted", "committed"} {
		check(t, producer.BeginTransaction())
		for range 20 {
			check(t, producer.ProduceSync(t.Context(), &kgo.Record{Topic: "in", Key: []byte(outcome), Value: []byte(strings.Repeat("x", 2000))}).FirstErr())
		}
		check(t, producer.EndTransaction(t.Context(), outcome == "committed"))
	}
	consumer := connect(t, address, kgo.ConsumeTopics("in"), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxBytes(5000))
	for seen := 0; seen < 20; {
		fetches := consumer.PollFetches(t.Context())
		check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			seen++
			if string(record.Key) != "committed" {
				t.Fatalf("offset %d was %s", record.Offset, record.Key)
			}
		}
	}
}
