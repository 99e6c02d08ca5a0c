package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Number) }

// Bounds is the first offset of a partition, and the one after its last.
type Bounds = struct{ Start, End int64 }

// End says where a partition ends.
type End int8

const (
	// HighWatermark counts open transactions too. One of them can hold the
	// last stable offset below data that is committed.
	HighWatermark End = iota
	// LastStable is as far as a consumer can read now.
	LastStable
)

// Extent is what a topic holds.
type Extent struct {
	// ID differs after the topic is deleted and made again.
	ID         string
	Partitions map[int32]Bounds
}

// ErrNoTopic means that a topic does not exist.
var ErrNoTopic = errors.New("no such topic")

// Extents asks the brokers what each topic holds.
func (c *Cluster) Extents(ctx context.Context, end End, names ...string) (map[string]Extent, error) {
	extents := map[string]Extent{}
	if len(names) == 0 {
		return extents, nil
	}
	topics, err := c.Topics(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		topic, exists := topics[name]
		if !exists {
			return nil, fmt.Errorf("topic %q: %w", name, ErrNoTopic)
		}
		extents[name] = Extent{ID: hex.EncodeToString(topic.ID[:]), Partitions: map[int32]Bounds{}}
	}

	const earliest, latest = -2, -1
	starts, err := c.listOffsets(ctx, topics, earliest, end)
	if err != nil {
		return nil, err
	}
	ends, err := c.listOffsets(ctx, topics, latest, end)
	for p, offset := range ends {
		extents[p.Topic].Partitions[p.Number] = Bounds{Start: starts[p], End: offset}
	}
	return extents, err
}

func (c *Cluster) listOffsets(ctx context.Context, topics map[string]Topic, at int64, end End) (map[Partition]int64, error) {
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = int8(end)
	wanted := 0
	for name, topic := range topics {
		entry := kmsg.NewListOffsetsRequestTopic()
		entry.Topic = name
		for number := range topic.Partitions {
			partition := kmsg.NewListOffsetsRequestTopicPartition()
			partition.Partition, partition.Timestamp = number, at
			entry.Partitions = append(entry.Partitions, partition)
			wanted++
		}
		request.Topics = append(request.Topics, entry)
	}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return nil, fmt.Errorf("listing offsets: %w", Explain(err))
	}
	offsets := map[Partition]int64{}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, TopicError(topic.Topic, "Describe", err)
			}
			if partition.Offset >= 0 {
				offsets[Partition{topic.Topic, partition.Partition}] = partition.Offset
			}
		}
	}
	if len(offsets) != wanted {
		return nil, fmt.Errorf("listing offsets: %w", kerr.OffsetNotAvailable)
	}
	return offsets, nil
}

// TombstoneRetention is how long a topic with that configuration keeps a
// tombstone, or zero when it is not compacted.
func TombstoneRetention(configs map[string]string) time.Duration {
	if !strings.Contains(configs["cleanup.policy"], "compact") {
		return 0
	}
	millis, err := strconv.ParseInt(configs["delete.retention.ms"], 10, 64)
	if err != nil {
		return 24 * time.Hour
	}
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(millis, 1), century.Milliseconds())) * time.Millisecond
}

// Committed is a committed offset of the application's group.
type Committed struct {
	Offset   int64
	Metadata string
}

// Committed returns the offsets of those among partitions that have one. With
// stable, it fails in a way worth retrying while a transaction holds any of
// them. Nil partitions means all.
func (c *Cluster) Committed(ctx context.Context, stable bool, partitions []Partition) (map[Partition]Committed, error) {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = c.settings.ApplicationID
	for name, numbers := range ByTopic(partitions) {
		topic := kmsg.NewOffsetFetchRequestGroupTopic()
		topic.Topic, topic.Partitions = name, numbers
		group.Topics = append(group.Topics, topic)
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = append(request.Groups, group), stable
	response, err := request.RequestWith(ctx, c.admin)
	if err == nil && len(response.Groups) != 1 {
		err = kerr.CoordinatorNotAvailable
	} else if err == nil {
		err = kerr.ErrorForCode(response.Groups[0].ErrorCode)
	}
	committed := map[Partition]Committed{}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return committed, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %q: %w", group.Group, Explain(err))
	}

	for _, topic := range response.Groups[0].Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return nil, fmt.Errorf("reading the committed offset of %w", TopicError(topic.Topic, "Describe", err))
			}
			if entry := (Committed{Offset: partition.Offset}); entry.Offset >= 0 {
				if partition.Metadata != nil {
					entry.Metadata = *partition.Metadata
				}
				committed[Partition{topic.Topic, partition.Partition}] = entry
			}
		}
	}
	return committed, nil
}

// ByTopic groups partitions as requests want them.
func ByTopic(partitions []Partition) map[string][]int32 {
	grouped := map[string][]int32{}
	for _, p := range partitions {
		grouped[p.Topic] = append(grouped[p.Topic], p.Number)
	}
	return grouped
}

// Persist repeats attempt for as long as a broker is slow or absent. What says
// what it is doing, for the log.
func (c *Cluster) Persist(ctx context.Context, what string, attempt func() error) error {
	const firstDelay, maxDelay, warnInterval = 10 * time.Millisecond, 250 * time.Millisecond, 10 * time.Second
	warned := time.Now()
	for delay := firstDelay; ; delay = min(2*delay, maxDelay) {
		err := attempt()
		code, answered := errors.AsType[*kerr.Error](err)
		if err == nil || Fatal(err) || errors.Is(err, ErrNoTopic) || errors.Is(err, kgo.ErrClientClosed) ||
			answered && !code.Retriable && code != kerr.ConcurrentTransactions && code != kerr.UnknownServerError {
			return err
		}
		if time.Since(warned) > warnInterval && ctx.Err() == nil {
			c.log.Warn("Still "+what, "error", err)
			warned = time.Now()
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

// TransactionsV2 reports whether the cluster has transaction.version 2 (KIP-890),
// under which a transaction takes in partitions and groups by itself.
func (c *Cluster) TransactionsV2(ctx context.Context) (enabled bool, err error) {
	err = c.Persist(ctx, "asking for the cluster's features", func() error {
		request := kmsg.NewPtrApiVersionsRequest()
		request.ClientSoftwareName, request.ClientSoftwareVersion = "wasmstreams", "1"
		response, err := request.RequestWith(ctx, c.admin)
		if err != nil {
			return err
		}
		for _, feature := range response.FinalizedFeatures {
			enabled = enabled || feature.Name == "transaction.version" && feature.MaxVersionLevel >= 2
		}
		return nil
	})
	return enabled, err
}
