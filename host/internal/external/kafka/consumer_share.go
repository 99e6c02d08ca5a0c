package kafka

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// fetchBytes is the most that one broker is asked for. It counts compressed bytes.
	fetchBytes = 2 << 20
	// One partition's share of such a fetch lies between these.
	minShareBytes, maxShareBytes = 64 << 10, 1 << 20

	// Fetches are sized so that the records of one poll take about pollBytes of memory. If they turn out to be better
	// compressed than the last ones, decompression stops at maxPollBytes.
	pollBytes    = 8 << 20
	maxPollBytes = 3 * pollBytes

	// answerAge is how long a response counts towards maxPollBytes. The next fetch from its broker normally clears it,
	// but there may be no next fetch, as when the broker's partitions are paused.
	answerAge = time.Second

	// recordOverhead is the memory of a kgo.Record, and batchOverhead the size of a batch's header.
	recordOverhead = 160
	batchOverhead  = 61
)

// errPollFull makes the client drop a batch without decompressing it. The batch is fetched again after the next poll.
var errPollFull = errors.New("enough records are waiting for the next poll")

// fetchShare sizes fetches by the memory that their records take, and spreads each fetch over many partitions. If a few
// partitions filled a fetch, they would run far ahead in event time, and their records would wait behind a repartition
// for all the others.
type fetchShare struct {
	mu sync.Mutex
	// largestBatch is the size of the largest recent batch. A partition's share should exceed it, because a broker
	// returns only one oversized batch in each fetch.
	largestBatch int
	// answers holds each broker's last response. The client fetches from a broker again only once that is polled.
	answers map[int32]answerSize
	// Since the last poll, brokers have sent wireBytes, whose records take heldBytes.
	brokers              []int32
	wireBytes, heldBytes int
	// perBroker is how many bytes to ask of each broker, or 0 before the first records.
	perBroker int
	// refused says that a batch has met errPollFull since the client last backed off.
	refused bool
}

// answerSize is the memory taken by the records decoded from one response, and when the last of them were decoded.
type answerSize struct {
	bytes int
	at    time.Time
}

// decompressor is shared by all clients, so that they share its buffers.
var decompressor = kgo.DefaultDecompressor()

// Decompress implements kgo.Decompressor. Below maxPollBytes it accepts a batch of any size, so reading always
// advances.
func (s *fetchShare) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	s.mu.Lock()
	waiting := 0
	for _, answer := range s.answers {
		if time.Since(answer.at) < answerAge {
			waiting += answer.bytes
		}
	}
	full := waiting >= maxPollBytes
	s.refused = s.refused || full
	s.mu.Unlock()
	if full {
		return nil, errPollFull
	}
	return decompressor.Decompress(src, codec)
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (s *fetchShare) OnBrokerWrite(broker kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == int16(kmsg.Fetch) {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.answers, broker.NodeID)
	}
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (s *fetchShare) OnFetchBatchRead(broker kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Each batch lowers largestBatch by a sixteenth of that batch's size, so one large batch is soon forgotten.
	s.largestBatch = max(batch.CompressedBytes, s.largestBatch-batch.CompressedBytes/16)
	held := batch.UncompressedBytes + batch.NumRecords*recordOverhead
	if s.answers == nil {
		s.answers = map[int32]answerSize{}
	}
	s.answers[broker.NodeID] = answerSize{s.answers[broker.NodeID].bytes + held, time.Now()}
	s.wireBytes, s.heldBytes = s.wireBytes+batchOverhead+batch.CompressedBytes, s.heldBytes+held
	if !slices.Contains(s.brokers, broker.NodeID) {
		s.brokers = append(s.brokers, broker.NodeID)
	}
}

// backoff wraps the client's usual retry backoff, so that a fetch is repeated without delay after errPollFull.
func (s *fetchShare) backoff(usual func(int) time.Duration) func(int) time.Duration {
	return func(failures int) time.Duration {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.refused {
			s.refused = false
			return 0
		}
		return usual(failures)
	}
}

// polled sizes the next fetches by the records since the last poll.
func (s *fetchShare) polled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heldBytes > 0 {
		s.perBroker = int(min(fetchBytes, 1+pollBytes*int64(s.wireBytes)/int64(s.heldBytes*len(s.brokers))))
	}
	s.brokers, s.wireBytes, s.heldBytes = s.brokers[:0], 0, 0
}

// limits returns how many bytes to ask of each broker and of each partition, given the number of partitions.
func (s *fetchShare) limits(partitions int) (broker, partition int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	whole := s.perBroker
	if whole == 0 {
		whole = fetchBytes
	}
	share := max(whole/min(max(1, partitions), fetchBytes/minShareBytes), 2*s.largestBatch)
	return int32(whole), int32(min(maxShareBytes, share))
}
