package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// Description is the coordinator's account of a group, with its lag.
type Description struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// Foreign names the clients of a group that is not wasmstreams'.
	Foreign    string            `json:"foreign,omitempty"`
	HasOffsets bool              `json:"has_offsets"`
	Members    []DescribedMember `json:"members"`
	Partitions []PartitionLag    `json:"partitions"`
	Lag        int64             `json:"lag"`
}

// DescribedMember is a member with the lag of its partitions.
type DescribedMember struct {
	MemberMetadata
	Lag int64 `json:"lag"`
}

// PartitionLag tells how far the group is in one partition.
type PartitionLag struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Committed is nil when the group has no offset here.
	Committed *int64 `json:"committed"`
	// End is the last stable offset, beyond which no task can read yet.
	End int64 `json:"end"`
	Lag int64 `json:"lag"`
	// Owner is the Name of a member, or empty.
	Owner string `json:"owner,omitempty"`
}

// Name is what tells a member from others across its restarts.
func (m MemberMetadata) Name() string { return cmp.Or(m.InstanceID, m.MemberID) }

// Describe reports on a group. It gives the lag of inputs, and of whatever else
// the members read.
func Describe(ctx context.Context, cluster *kafka.Cluster, id string, inputs []string) (*Description, error) {
	client, err := cluster.Client("group")
	if err != nil {
		return nil, err
	}
	defer client.Close()
	var g *GroupMetadata
	if err := kafka.Settle(ctx, func() (err error) {
		if g, err = describeGroup(ctx, client, id); err != nil {
			return err
		}
		return g.fetchOffsets(ctx, cluster.Admin())
	}); err != nil {
		return nil, err
	}

	d := &Description{ID: id, State: g.State, HasOffsets: g.HasOffsets(), Members: []DescribedMember{}, Partitions: []PartitionLag{}}
	if g.Protocol != "" && g.Protocol != protocolName {
		d.Foreign = g.foreignUser()
	}
	topics, owners := slices.Clone(inputs), map[topiclog.Partition]int{}
	for i, m := range g.Members {
		d.Members = append(d.Members, DescribedMember{MemberMetadata: m})
		for _, p := range m.partitions {
			topics, owners[p] = append(topics, p.Topic), i
		}
	}
	bounds, err := cluster.ListBounds(ctx, topiclog.LastStable, topics...)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.SortedFunc(maps.Keys(bounds), topiclog.Partition.Compare) {
		b := bounds[p]
		row := PartitionLag{Topic: p.Topic, Partition: p.Number, End: b.End}
		committed, ok := g.offsets[p]
		if ok {
			row.Committed = &committed
		}
		row.Lag = max(b.End-max(committed, b.Start), 0)
		if i, ok := owners[p]; ok {
			row.Owner = d.Members[i].Name()
			d.Members[i].Lag += row.Lag
		}
		d.Lag += row.Lag
		d.Partitions = append(d.Partitions, row)
	}
	return d, nil
}

func (g *GroupMetadata) fetchOffsets(ctx context.Context, admin *kadm.Client) error {
	fetched, err := admin.FetchOffsets(ctx, g.ID)
	if err = cmp.Or(err, fetched.Error()); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("fetching the offsets of group %q: %w", g.ID, err)
	}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.At >= 0 {
			g.offsets[topiclog.Partition{Topic: o.Topic, Number: o.Partition}] = o.At
		}
	})
	return nil
}

// describeGroup asks the coordinator, which tells neither generation nor
// leader, and tells of tasks only while the group is Stable.
func describeGroup(ctx context.Context, client kmsg.Requestor, id string) (*GroupMetadata, error) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{id}
	resp, err := req.RequestWith(ctx, client)
	if err == nil && len(resp.Groups) != 1 {
		err = errors.New("the broker's answer leaves it out")
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Groups[0].ErrorCode)
	}
	g := NewGroupMetadata(id)
	if errors.Is(err, kerr.GroupIDNotFound) {
		g.State = Dead
		return g, nil
	}
	if err != nil {
		return nil, fmt.Errorf("describing group %q: %w", id, kafka.Explain(err))
	}

	described := resp.Groups[0]
	g.State, g.ProtocolType, g.Protocol = State(described.State), described.ProtocolType, described.Protocol
	for _, m := range described.Members {
		g.addStored(m.MemberID, m.InstanceID, m.ClientHost, m.ProtocolMetadata, m.MemberAssignment)
	}
	g.Leader = ""
	return g, nil
}

// addStored adds a member that the coordinator has on record.
func (g *GroupMetadata) addStored(memberID string, instanceID *string, host string, subscription, assignment []byte) {
	member := MemberMetadata{MemberID: memberID, ClientHost: host, ProtocolType: g.ProtocolType, Protocols: []string{g.Protocol}}
	if instanceID != nil {
		member.InstanceID = *instanceID
	}
	var standard kmsg.ConsumerMemberAssignment
	if g.ProtocolType == protocolType && standard.ReadFrom(assignment) == nil {
		for _, topic := range standard.Topics {
			for _, index := range topic.Partitions {
				member.partitions = append(member.partitions, topiclog.Partition{Topic: topic.Topic, Number: index})
			}
		}
	}
	if s, _, err := decodeSubscription(subscription); err == nil {
		if granted, err := decodeGrant(assignment); err == nil && granted.Refusal == "" {
			member.Instance = newRosterEntry(memberID, s.Profile, granted.Share).instance()
		}
	}
	must(g.Add(member))
}

// DescribeStopped is Describe for a command that must not act on a group which has members.
func DescribeStopped(ctx context.Context, cluster *kafka.Cluster, command, app string, inputs []string) (*Description, error) {
	d, err := Describe(ctx, cluster, app, inputs)
	if err != nil || d.State == Empty || d.State == Dead {
		return d, err
	}
	var names []string
	for _, m := range d.Members {
		names = append(names, cmp.Or(m.Endpoint, m.Name()))
	}
	return nil, fmt.Errorf("cannot %s %q: its group is %s, not Empty, with the members %q\n"+
		"  stop every instance first; one that was killed stays a member until its session.timeout.ms has passed", command, app, d.State, names)
}
