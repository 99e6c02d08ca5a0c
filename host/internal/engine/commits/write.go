package commits

import (
	"encoding/json"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// MaxRecordBytes is the largest record, as the broker's default allows.
const MaxRecordBytes = 1 << 20

// Spec describes the topic. Small segments let compaction keep it short.
func (l Log) Spec() kafka.TopicSpec {
	return kafka.TopicSpec{Name: l.Topic, Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact", "segment.bytes": "52428800"}}
}

// Write sends records, and returns the offsets to commit for them. Produce calls written
// once the broker has taken a record, and flush returns when it has taken all.
func (l Log) Write(records Records, produce func(record *kgo.Record, written func(offset int64)), flush func() error) (map[kafka.Partition]kafka.Committed, error) {
	var mu sync.Mutex
	offsets := make(map[kafka.Partition]kafka.Committed, len(records))
	for p, record := range records {
		record.Version = version
		value, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		produce(&kgo.Record{Topic: l.Topic, Key: key(p), Value: value}, func(position int64) {
			mu.Lock()
			defer mu.Unlock()
			offsets[p] = kafka.Committed{Offset: record.Offset, Metadata: pointer{version, position}.String()}
		})
	}
	if err := flush(); err != nil {
		return nil, err
	}
	return offsets, nil
}
