package groupreport

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(records ...*kgo.Record) (*groupmeta.GroupMetadata, []Change, error) {
	return LoadGroup("g", func(yield func(*kgo.Record, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	})
}

// groupRecord takes member ids, whose first letters are their instance ids.
func groupRecord(id string, generation int32, members ...string) *kgo.Record {
	value := kmsg.GroupMetadataValue{Version: 3, ProtocolType: "consumer", Generation: generation, CurrentStateTimestamp: 1000}
	for _, member := range members {
		value.Leader, value.Protocol = &members[0], kmsg.StringPtr("wasmstreams")
		value.Members = append(value.Members, kmsg.GroupMetadataValueMember{MemberID: member, InstanceID: kmsg.StringPtr(member[:1])})
	}
	key := kmsg.GroupMetadataKey{Version: groupKeyVersion, Group: id}
	return &kgo.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
}

func offsetRecord(id string) *kgo.Record {
	key, value := kmsg.OffsetCommitKey{Version: 1, Group: id, Topic: "t"}, kmsg.OffsetCommitValue{Version: 3, Offset: 7}
	return &kgo.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}
}

func tombstone(record *kgo.Record) *kgo.Record { return &kgo.Record{Key: record.Key} }

func TestLoadGroupReplaysGenerations(t *testing.T) {
	records := []*kgo.Record{
		groupRecord("g", 1, "a1"),
		groupRecord("other", 9, "z1"),
		{Key: []byte{0, 5, 1, 2, 3}, Value: []byte("of another group protocol")},
		groupRecord("g", 2, "b1", "a1"),
		groupRecord("g", 2, "b1", "a2"),
		groupRecord("g", 3),
		tombstone(groupRecord("g", 0)),
	}
	g, _, err := load(records[:5]...)
	check(t, err)
	b, _ := g.Member(g.Leader)
	if g.State != groupmeta.Stable || g.Generation != 2 || g.Protocol != "wasmstreams" || !g.StateSince.Equal(time.UnixMilli(1000)) ||
		b.InstanceID != "b" {
		t.Errorf("loaded %+v", g)
	}

	_, changes, err := load(records...)
	check(t, err)
	want := []Change{
		{Generation: 1, State: groupmeta.Stable, Leader: "a", Members: []string{"a"}, Joined: []string{"a"}},
		{Generation: 2, State: groupmeta.Stable, Leader: "b", Members: []string{"a", "b"}, Joined: []string{"b"}},
		{Generation: 2, State: groupmeta.Stable, Leader: "b", Members: []string{"a", "b"}, Restarted: []string{"a"}},
		{Generation: 3, State: groupmeta.Empty, Members: []string{}, Left: []string{"a", "b"}},
		{State: groupmeta.Dead, Members: []string{}},
	}
	if !reflect.DeepEqual(changes, want) {
		t.Errorf("got  %+v\nwant %+v", changes, want)
	}
}

func TestLoadGroupFollowsOffsets(t *testing.T) {
	inTransaction := func(record *kgo.Record, control bool) *kgo.Record {
		record.ProducerID = 42
		record.Attrs = kgo.NewRecordAttrs(kgo.RecordAttrsOpts{Transactional: true, Control: control})
		return record
	}
	pending := inTransaction(offsetRecord("g"), false)
	marker := func(kind kmsg.ControlRecordKeyType) *kgo.Record {
		return inTransaction(&kgo.Record{Key: (&kmsg.ControlRecordKey{Type: kind}).AppendTo(nil)}, true)
	}
	for name, c := range map[string]struct {
		records []*kgo.Record
		want    bool
	}{
		"committed":             {[]*kgo.Record{offsetRecord("g")}, true},
		"of another group":      {[]*kgo.Record{offsetRecord("other")}, false},
		"expired":               {[]*kgo.Record{offsetRecord("g"), tombstone(offsetRecord("g"))}, false},
		"pending":               {[]*kgo.Record{pending}, true},
		"transaction committed": {[]*kgo.Record{pending, marker(kmsg.ControlRecordKeyTypeCommit)}, true},
		"transaction aborted":   {[]*kgo.Record{pending, marker(kmsg.ControlRecordKeyTypeAbort)}, false},
	} {
		g, _, err := load(c.records...)
		check(t, err)
		if g.HasOffsets() != c.want || (g.State == groupmeta.Empty) != c.want {
			t.Errorf("%s: loaded %+v", name, g)
		}
	}
}

func TestLoadGroupNamesADamagedRecord(t *testing.T) {
	record := groupRecord("g", 1, "a1")
	record.Value, record.Partition, record.Offset = record.Value[:20], 3, 17
	if _, _, err := load(record); err == nil || !strings.Contains(err.Error(), "__consumer_offsets[3] offset 17") {
		t.Errorf("got %v", err)
	}
}

func TestCoordinatorPartition(t *testing.T) {
	// Java gives these the hash codes 99162322, -1008770331 and Integer.MIN_VALUE.
	for id, want := range map[string]int32{"hello": 22, "orders": 31, "polygenelubricants": 0} {
		if got := coordinatorPartition(id, 50); got != want {
			t.Errorf("%s is in partition %d, want %d", id, got, want)
		}
	}
}
