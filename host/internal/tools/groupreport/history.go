package groupreport

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

const (
	offsetsTopic = "__consumer_offsets"
	// historyStallTimeout ends a read that gets no nearer to its end.
	historyStallTimeout = 30 * time.Second
)

// History loads a group from the cluster's __consumer_offsets, with as many of
// its changes as compaction has left.
func History(ctx context.Context, cluster *kafka.Cluster, id string) (*groupmeta.GroupMetadata, []Change, error) {
	bounds, err := cluster.ListBounds(ctx, topiclog.HighWatermark, offsetsTopic)
	if err != nil {
		return nil, nil, err
	}
	if len(bounds) == 0 {
		return nil, nil, fmt.Errorf("this broker does not offer the topic %s, which holds the history of groups\n"+
			"  the embedded broker and some hosted services never do, and Apache Kafka only once some group has run;\n"+
			"  group describe shows the present state", offsetsTopic)
	}
	index := coordinatorPartition(id, int32(len(bounds)))
	held := bounds[topiclog.Partition{Topic: offsetsTopic, Number: index}]

	client, err := cluster.Client("history",
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{offsetsTopic: {index: kgo.NewOffset().AtStart()}}),
		// Another group's open transaction must not hide what came after it.
		kgo.FetchIsolationLevel(kgo.ReadUncommitted()),
		kgo.KeepControlRecords())
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	return LoadGroup(id, readRange(ctx, client, held.Start, held.End))
}

func readRange(ctx context.Context, client *kgo.Client, next, end int64) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		for next < end {
			poll, cancel := context.WithTimeout(ctx, historyStallTimeout)
			fetches := client.PollFetches(poll)
			cancel()
			if err := fetches.Err(); err != nil {
				if errors.Is(err, context.DeadlineExceeded) {
					err = fmt.Errorf("nothing arrived for %v, at offset %d of %d", historyStallTimeout, next, end)
				}
				yield(nil, kafka.TopicError(offsetsTopic, "Read", err))
				return
			}
			for record := range fetches.RecordsAll() {
				next = record.Offset + 1
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}

// coordinatorPartition places a group as Kafka does, by Java's String.hashCode.
func coordinatorPartition(id string, partitions int32) int32 {
	var hash int32
	for _, unit := range utf16.Encode([]rune(id)) {
		hash = 31*hash + int32(unit)
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % partitions
}
