package groupreport

import (
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// The first two bytes of a key in __consumer_offsets tell its kind. Later kinds
// belong to other group protocols.
const (
	lastOffsetKeyVersion = 1
	groupKeyVersion      = 2
)

// Change is one stored state of a group, and how it differs from the one
// before. Members go by their Name.
type Change struct {
	Time       time.Time       `json:"time"`
	Generation int32           `json:"generation"`
	State      groupmeta.State `json:"state"`
	Leader     string          `json:"leader,omitempty"`
	Members    []string        `json:"members"`
	Joined     []string        `json:"joined,omitempty"`
	Left       []string        `json:"left,omitempty"`
	// Restarted lists static members that came back under a new member id.
	Restarted []string `json:"restarted,omitempty"`
}

// LoadGroup rebuilds a group from the records of its partition of
// __consumer_offsets, as a coordinator does, and returns the changes that led
// there. The records include uncommitted ones and transaction markers. A group
// that they do not mention is Dead.
func LoadGroup(id string, records iter.Seq2[*kgo.Record, error]) (*groupmeta.GroupMetadata, []Change, error) {
	l := loader{group: groupmeta.NewGroupMetadata(id), pending: map[int64]map[topiclog.Partition]int64{}, changes: []Change{}}
	l.group.State = groupmeta.Dead
	for record, err := range records {
		if err != nil {
			return nil, nil, err
		}
		if err := l.apply(record); err != nil {
			return nil, nil, fmt.Errorf("cannot read %s[%d] offset %d: %w", offsetsTopic, record.Partition, record.Offset, err)
		}
	}
	for _, offsets := range l.pending {
		maps.Copy(l.group.Offsets, offsets)
	}
	// Offsets alone make a group, as when a tool commits them.
	if l.group.State == groupmeta.Dead && l.group.HasOffsets() {
		l.group.State = groupmeta.Empty
	}
	return l.group, l.changes, nil
}

type loader struct {
	group *groupmeta.GroupMetadata
	// pending holds the offsets of open transactions, by producer id.
	pending map[int64]map[topiclog.Partition]int64
	changes []Change
}

func (l *loader) apply(record *kgo.Record) error {
	if record.Attrs.IsControl() {
		var marker kmsg.ControlRecordKey
		if err := marker.ReadFrom(record.Key); err != nil {
			return err
		}
		if marker.Type == kmsg.ControlRecordKeyTypeCommit {
			maps.Copy(l.group.Offsets, l.pending[record.ProducerID])
		}
		delete(l.pending, record.ProducerID)
		return nil
	}
	if len(record.Key) < 2 {
		return nil
	}
	switch version := binary.BigEndian.Uint16(record.Key); {
	case version <= lastOffsetKeyVersion:
		return l.applyOffset(record)
	case version == groupKeyVersion:
		return l.applyGroup(record)
	}
	return nil
}

func (l *loader) applyOffset(record *kgo.Record) error {
	var key kmsg.OffsetCommitKey
	if err := key.ReadFrom(record.Key); err != nil || key.Group != l.group.ID {
		return err
	}
	p := topiclog.Partition{Topic: key.Topic, Number: key.Partition}
	if record.Value == nil {
		delete(l.group.Offsets, p)
		return nil
	}
	var value kmsg.OffsetCommitValue
	if err := value.ReadFrom(record.Value); err != nil {
		return err
	}
	offsets := l.group.Offsets
	if record.Attrs.IsTransactional() {
		if l.pending[record.ProducerID] == nil {
			l.pending[record.ProducerID] = map[topiclog.Partition]int64{}
		}
		offsets = l.pending[record.ProducerID]
	}
	offsets[p] = value.Offset
	return nil
}

func (l *loader) applyGroup(record *kgo.Record) error {
	var key kmsg.GroupMetadataKey
	if err := key.ReadFrom(record.Key); err != nil || key.Group != l.group.ID {
		return err
	}
	next := groupmeta.NewGroupMetadata(l.group.ID)
	next.Offsets, next.StateSince = l.group.Offsets, record.Timestamp
	if record.Value == nil {
		next.State = groupmeta.Dead
	} else if err := restore(next, record.Value); err != nil {
		return err
	}
	l.changes = append(l.changes, compare(l.group, next, record.Timestamp))
	l.group = next
	return nil
}

// restore sets the state outright: only Empty and Stable groups are stored.
func restore(g *groupmeta.GroupMetadata, data []byte) error {
	var value kmsg.GroupMetadataValue
	if err := value.ReadFrom(data); err != nil {
		return err
	}
	g.ProtocolType, g.Generation = value.ProtocolType, value.Generation
	if value.CurrentStateTimestamp > 0 {
		g.StateSince = time.UnixMilli(value.CurrentStateTimestamp)
	}
	if value.Protocol != nil {
		g.Protocol = *value.Protocol
	}
	for _, m := range value.Members {
		g.State = groupmeta.Stable
		group.AddStored(g, m.MemberID, m.InstanceID, m.ClientHost, m.Subscription, m.Assignment)
	}
	if value.Leader != nil {
		g.Leader = *value.Leader
	}
	return nil
}

func compare(before, after *groupmeta.GroupMetadata, at time.Time) Change {
	leader, _ := after.Member(after.Leader)
	c := Change{Time: at.UTC(), Generation: after.Generation, State: after.State, Leader: leader.Name(), Members: []string{}}
	gone := map[string]string{}
	for _, m := range before.Members {
		gone[m.Name()] = m.MemberID
	}
	for _, m := range after.Members {
		c.Members = append(c.Members, m.Name())
		if memberID, known := gone[m.Name()]; !known {
			c.Joined = append(c.Joined, m.Name())
		} else if memberID != m.MemberID {
			c.Restarted = append(c.Restarted, m.Name())
		}
		delete(gone, m.Name())
	}
	c.Left = slices.Sorted(maps.Keys(gone))
	return c
}
