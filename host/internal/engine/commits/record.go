// Package commits reads and writes the commits topic, where tasks record their progress.
//
// Each commit writes one record for each input partition of a task, and then the group's offsets, whose metadata points
// at those records. The topic is compacted and never expires, so a task finds its position even when Kafka has
// forgotten the group. The records also hold the ids of the input and changelog topics, which is how a task notices
// that Kafka has lost data.
//
// Start with [Record], then [Log.Write] and [Log.Read]. [Changelog] detects lost state, and a [Verdict] records whether
// a deleted input topic was fully processed.
package commits

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// version is the format version of both a commit record and the offset metadata that points at it.
const version = 2

// Record is the last commit of one input partition.
type Record struct {
	Version int `json:"wasmstreams"`
	// Offset is the first offset that is not yet processed.
	Offset int64 `json:"offset"`
	// TopicID is empty when it is not known.
	TopicID string `json:"topic_id"`
	// Partitions is the topic's partition count at this commit, and FirstPartitions its count at the first commit. Zero
	// means unknown.
	Partitions      int32 `json:"partitions"`
	FirstPartitions int32 `json:"first_partitions"`
	// Partitioner names the partitioner that a repartition topic was written with.
	Partitioner string `json:"partitioner,omitempty"`
	// Route is the field that the repartition's records were partitioned by. It is empty for the key.
	Route string `json:"route,omitempty"`
	// Pattern is the source pattern that matched the topic. Arrived means that the topic appeared after the application
	// had begun to read that pattern.
	Pattern string `json:"pattern,omitempty"`
	Arrived bool   `json:"arrived,omitempty"`
	// Changelogs is keyed by changelog topic. A commit in format 1 has none.
	Changelogs map[string]Changelog `json:"changelogs,omitempty"`
	// Task is the task's own metadata, such as its clocks.
	Task json.RawMessage `json:"task,omitempty"`

	// Source says where Read found the commit.
	Source Source `json:"-"`
	// position is the record's offset in the commits topic.
	position int64
}

// Compare orders commits from oldest to newest.
func (r Record) Compare(other Record) int { return cmp.Compare(r.position, other.position) }

// SeparatesKeysFromState reports whether count would separate keys from their state: the task has stores, and its input had a
// different number of partitions at this commit.
func (r Record) SeparatesKeysFromState(count int32) bool {
	return len(r.Changelogs) > 0 && r.Partitions != 0 && r.Partitions != count
}

// Source is where a commit was found.
type Source uint8

const (
	// Intact is a record to which the group's offset points.
	Intact Source = iota + 1
	// OffsetGone is a record whose offset the group no longer has.
	OffsetGone
	// Moved is an offset that an external tool has set. From the last record it keeps only what is still true: the
	// partitioning, the changelogs, and the metadata that task.KeptWhenMoved selects.
	Moved
	// Version1 is an offset with metadata of version 1, which has no record.
	Version1
	// RecordGone is an offset whose record the commits topic no longer has.
	RecordGone
)

// key returns the key of p's commit record, such as "orders/3".
func key(p topiclog.Partition) []byte { return fmt.Appendf(nil, "%s/%d", p.Topic, p.Number) }

func parseKey(key []byte) (topiclog.Partition, bool) {
	topic, number, _ := strings.Cut(string(key), "/")
	n, err := strconv.ParseInt(number, 10, 32)
	return topiclog.Partition{Topic: topic, Number: int32(n)}, err == nil
}

// pointer is the metadata of a group's offset.
type pointer struct {
	Version int `json:"wasmstreams"`
	// Position is the offset of the record in the commits topic.
	Position int64 `json:"commit"`
}

func (p pointer) String() string {
	return fmt.Sprintf(`{"wasmstreams":%d,"commit":%d}`, p.Version, p.Position)
}

func parsePointer(metadata string) (p pointer, err error) {
	// The version is read even when a newer format has given another field a new type.
	err = json.Unmarshal([]byte(metadata), &p)
	switch {
	case p.Version > version:
		return p, fmt.Errorf("its offset has metadata format %d, and this release reads format %d; run a newer wasmstreams", p.Version, version)
	case err != nil || p.Version < 1:
		return p, fmt.Errorf("its offset was not committed by wasmstreams (the metadata is %.40q)\n"+
			"  if Kafka Streams or another consumer uses this group, choose another application.id; to take the group over, run `wasmstreams reset`", metadata)
	}
	return p, nil
}

func parseRecord(value []byte) (r Record, err error) {
	err = json.Unmarshal(value, &r)
	switch {
	case r.Version > version:
		return r, fmt.Errorf("the record has format %d, and this release reads format %d; run a newer wasmstreams", r.Version, version)
	case err != nil || r.Version < version:
		return r, errForeignRecord
	}
	return r, nil
}
