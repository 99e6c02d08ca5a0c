package commits

import (
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// MaxRecordBytes limits the size of a commit record to what a broker accepts by default.
const MaxRecordBytes = 1 << 20

// Write sends records and flushes, and returns the offsets to commit for them. Now is in epoch milliseconds.
func (l Log) Write(producer topiclog.Producer, records Records, now int64) (map[topiclog.Partition]topiclog.Committed, error) {
	var mu sync.Mutex
	offsets := make(map[topiclog.Partition]topiclog.Committed, len(records))
	for _, p := range slices.SortedFunc(maps.Keys(records), topiclog.Partition.Compare) {
		record := records[p]
		record.Version = version
		value, err := json.Marshal(record)
		if err != nil {
			return nil, err
		}
		producer.SendNoting(&topiclog.Output{Topic: l.Topic, Key: key(p), Value: value, Timestamp: now}, func(position int64) {
			mu.Lock()
			defer mu.Unlock()
			offsets[p] = topiclog.Committed{Offset: record.Offset, Metadata: pointer{version, position}.String()}
		})
	}
	if err := producer.Flush(); err != nil {
		return nil, err
	}
	return offsets, nil
}
