package commits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

var errForeignRecord = errors.New("the record was not written by wasmstreams; if another program uses this topic, choose another application.id")

// FormatError reports offset metadata or a commit record that this release cannot read.
type FormatError struct{ error }

// Records holds the last commit of each partition that has one.
type Records map[topiclog.Partition]Record

// Log is the commits topic of one application.
type Log struct {
	Cluster topiclog.Log
	Topic   string
}

// Partition returns the only partition of the commits topic.
func (l Log) Partition() topiclog.Partition { return topiclog.Partition{Topic: l.Topic} }

// Read returns the last commits of partitions, and perhaps of other partitions too. If stable is set, it waits for any
// transaction that could still change them.
func (l Log) Read(ctx context.Context, stable bool, partitions []topiclog.Partition) (records Records, err error) {
	if len(partitions) == 0 {
		return Records{}, nil
	}
	var offsets map[topiclog.Partition]topiclog.Committed
	if err := l.Cluster.Persist(ctx, "reading the group's offsets", func() (err error) {
		offsets, err = l.Cluster.Committed(ctx, stable, partitions)
		return err
	}); err != nil {
		return nil, err
	}
	return l.resolve(ctx, stable, partitions, offsets)
}

// ReadAll is like Read, for inputs and for every other partition that the group has an offset for. It does not wait for
// open transactions.
func (l Log) ReadAll(ctx context.Context, inputs []topiclog.Partition) (Records, error) {
	var offsets map[topiclog.Partition]topiclog.Committed
	if err := l.Cluster.Persist(ctx, "reading the group's offsets", func() (err error) {
		offsets, err = l.Cluster.Committed(ctx, false, nil)
		if errors.Is(err, topiclog.ErrNoTopic) {
			offsets, err = l.Cluster.Committed(ctx, false, inputs)
		}
		return err
	}); err != nil {
		return nil, err
	}
	// Ignore offsets that wasmstreams did not commit, except on our inputs.
	maps.DeleteFunc(offsets, func(p topiclog.Partition, offset topiclog.Committed) bool {
		_, err := parsePointer(offset.Metadata)
		return err != nil && !slices.Contains(inputs, p)
	})
	return l.resolve(ctx, false, slices.AppendSeq(slices.Clone(inputs), maps.Keys(offsets)), offsets)
}

// resolve fetches the commit records that the offsets point to. It scans the whole topic only if a wanted partition is
// then still without a commit, because a stable scan may wait for a dead instance's transaction.
func (l Log) resolve(ctx context.Context, stable bool, wanted []topiclog.Partition, offsets map[topiclog.Partition]topiclog.Committed) (Records, error) {
	records, positions := Records{}, map[topiclog.Partition]int64{}
	for p, offset := range offsets {
		if offset.Metadata == "" {
			continue
		}
		switch to, err := parsePointer(offset.Metadata); {
		case err != nil:
			return nil, &FormatError{fmt.Errorf("%s: %w", p, err)}
		case to.Version == 1:
			records[p] = Record{Offset: offset.Offset, Task: []byte(offset.Metadata), Source: Version1}
		default:
			positions[p] = to.Position
		}
	}
	pointedAt, err := l.readAt(ctx, positions)
	if err != nil {
		return nil, err
	}
	for p, record := range pointedAt {
		record.Offset, record.Source = offsets[p].Offset, Intact
		records[p] = record
	}
	if !slices.ContainsFunc(wanted, func(p topiclog.Partition) bool { return records[p].Source == 0 }) {
		return records, nil
	}

	latest, _, err := l.Scan(ctx, stable)
	if err != nil {
		return nil, err
	}
	for p, offset := range offsets {
		last, found := latest[p]
		switch {
		case records[p].Source != 0:
		case offset.Metadata == "":
			records[p] = Record{
				Offset: offset.Offset, Partitions: last.Partitions, FirstPartitions: last.FirstPartitions, Partitioner: last.Partitioner, Route: last.Route,
				Changelogs: last.Changelogs, Task: task.KeptWhenMoved(last.Task), Source: Moved, position: last.position,
			}
		case !found || last.position < positions[p]:
			records[p] = Record{Offset: offset.Offset, Source: RecordGone}
		}
	}
	for p, last := range latest {
		// This also covers a case under at-least-once: a later record, whose offset is not yet committed, can make
		// compaction remove the record that the group's offset points to.
		if records[p].Source == 0 {
			last.Source = OffsetGone
			records[p] = last
		}
	}
	return records, nil
}

func (l Log) readAt(ctx context.Context, positions map[topiclog.Partition]int64) (Records, error) {
	var found map[int64]*kgo.Record
	err := l.Cluster.Persist(ctx, "reading "+l.Topic, func() (err error) {
		found, err = l.Cluster.RecordsAt(ctx, l.Partition(), slices.Collect(maps.Values(positions)))
		return err
	})
	if err != nil && !errors.Is(err, topiclog.ErrNoTopic) {
		return nil, err
	}
	records := Records{}
	for p, position := range positions {
		if raw := found[position]; raw != nil && slices.Equal(raw.Key, key(p)) {
			if err := l.add(records, raw); err != nil {
				return nil, err
			}
		}
	}
	return records, nil
}

// Scan reads the whole commits topic, ignoring the group's offsets. If stable is set, it waits for open transactions.
func (l Log) Scan(ctx context.Context, stable bool) (Records, Verdicts, error) {
	end := topiclog.LastStable
	if stable {
		end = topiclog.HighWatermark
	}
	var extents map[string]topiclog.Extent
	if err := l.Cluster.Persist(ctx, "finding the end of "+l.Topic, func() (err error) {
		extents, err = l.Cluster.ExistingExtents(ctx, end, l.Topic)
		return err
	}); err != nil {
		return nil, nil, err
	}
	// Parse only the last record of each key. Nearly all are superseded, and parsing those would take most of the time.
	latest, bounds := map[string]*kgo.Record{}, map[topiclog.Partition]topiclog.Bounds{l.Partition(): extents[l.Topic].Partitions[0]}
	if err := topiclog.Read(ctx, l.Cluster, bounds, func(raw *kgo.Record) error {
		latest[string(raw.Key)] = raw
		return nil
	}); err != nil {
		return nil, nil, err
	}
	records, verdicts := Records{}, Verdicts{}
	for _, raw := range slices.SortedFunc(maps.Values(latest), func(a, b *kgo.Record) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if key := string(raw.Key); strings.HasPrefix(key, verdictPrefix) {
			verdicts[key] = true
		} else if err := l.add(records, raw); err != nil {
			return nil, nil, err
		}
	}
	return records, verdicts, nil
}

func (l Log) add(records Records, raw *kgo.Record) error {
	record, err := parseRecord(raw.Value)
	p, ours := parseKey(raw.Key)
	if err == nil && !ours {
		err = errForeignRecord
	}
	if err != nil {
		return &FormatError{fmt.Errorf("%s offset %d: %w", l.Partition(), raw.Offset, err)}
	}
	record.position = raw.Offset
	records[p] = record
	return nil
}
