package kafka

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	slabRecords = 256
	slabBytes   = 48 << 10
)

// slab holds the memory of consecutive produced records. It is reused once the client has reported the result of them
// all, so producing allocates nothing.
type slab struct {
	records []kgo.Record
	headers []kgo.RecordHeader
	bytes   []byte

	owner   *producer
	promise func(*kgo.Record, error)
	// holders counts the records that the client still has, plus one while the producer is filling the slab.
	holders atomic.Int32
}

var slabs sync.Pool

func newSlab(owner *producer) *slab {
	s, _ := slabs.Get().(*slab)
	if s == nil {
		s = &slab{records: make([]kgo.Record, 0, slabRecords), bytes: make([]byte, 0, slabBytes)}
		s.promise = func(record *kgo.Record, err error) {
			s.owner.answered(record, err)
			s.release()
		}
	}
	s.owner = owner
	s.holders.Store(1)
	return s
}

func (s *slab) release() {
	if s.holders.Add(-1) == 0 {
		clear(s.records)
		clear(s.headers)
		s.records, s.headers, s.bytes, s.owner = s.records[:0], s.headers[:0], s.bytes[:0], nil
		slabs.Put(s)
	}
}

func (s *slab) full(out *topiclog.Output) bool {
	size := len(out.Key) + len(out.Value) + len(out.Headers)
	return len(s.records) == cap(s.records) || size <= slabBytes/4 && size > cap(s.bytes)-len(s.bytes)
}

func (s *slab) add(out *topiclog.Output) *kgo.Record {
	s.holders.Add(1)
	s.records = s.records[:len(s.records)+1]
	record := &s.records[len(s.records)-1]
	record.Topic, record.Partition, record.Timestamp = out.Topic, out.Partition, time.UnixMilli(out.Timestamp)
	record.Key, record.Value = s.copy(out.Key), s.copy(out.Value)
	if len(out.Headers) > 0 {
		start := len(s.headers)
		for name, value := range out.Headers.All() {
			s.headers = append(s.headers, kgo.RecordHeader{Key: s.owner.headerName(name), Value: s.copy(value)})
		}
		record.Headers = s.headers[start:len(s.headers):len(s.headers)]
	}
	return record
}

func (s *slab) copy(data []byte) []byte {
	if data == nil {
		return nil
	}
	if len(data) > cap(s.bytes)-len(s.bytes) {
		return append([]byte(nil), data...)
	}
	start := len(s.bytes)
	s.bytes = append(s.bytes, data...)
	return s.bytes[start:len(s.bytes):len(s.bytes)]
}
