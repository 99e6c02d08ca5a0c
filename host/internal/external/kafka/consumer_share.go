package kafka

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// One partition's share of a fetch lies between these.
const minShareBytes, maxShareBytes = 64 << 10, 1 << 20

// fetchShare spreads a fetch over many partitions. Were a few to fill it, they would run far
// ahead in event time, and their records would wait behind a repartition for all the others.
type fetchShare struct {
	// largestBatch is of the recent ones. A broker returns only one batch that is larger than its share.
	largestBatch atomic.Int64
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (s *fetchShare) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	// Each batch wears the figure down by a sixteenth of its own size, so that one large batch is soon forgotten.
	size := int64(batch.CompressedBytes)
	s.largestBatch.Store(max(size, s.largestBatch.Load()-size/16))
}

func (s *fetchShare) bytes(partitions int) int32 {
	return int32(min(maxShareBytes, max(minShareBytes, fetchBytes/int64(max(1, partitions)), 2*s.largestBatch.Load())))
}
