package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// Fetch asks the coordinator to describe a group. The answer has no generation and no leader, and has the members'
// tasks only while the group is Stable.
func Fetch(ctx context.Context, client kmsg.Requestor, id string) (*groupmeta.GroupMetadata, error) {
	described, err := describe(ctx, client, id)
	if err != nil {
		return nil, err
	}
	g := groupmeta.NewGroupMetadata(id)
	g.State, g.ProtocolType, g.Protocol = groupmeta.State(described.State), described.ProtocolType, described.Protocol
	for _, m := range described.Members {
		AddStored(g, m.MemberID, m.InstanceID, m.ClientHost, m.ProtocolMetadata, m.MemberAssignment)
	}
	g.Leader = ""
	return g, nil
}

func describe(ctx context.Context, client kmsg.Requestor, id string) (kmsg.DescribeGroupsResponseGroup, error) {
	req := kmsg.NewPtrDescribeGroupsRequest()
	req.Groups = []string{id}
	resp, err := req.RequestWith(ctx, client)
	if err == nil && len(resp.Groups) != 1 {
		err = errors.New("the broker's answer leaves it out")
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Groups[0].ErrorCode)
	}
	switch {
	case errors.Is(err, kerr.GroupIDNotFound):
		return kmsg.DescribeGroupsResponseGroup{State: string(groupmeta.Dead)}, nil
	case err != nil:
		return kmsg.DescribeGroupsResponseGroup{}, fmt.Errorf("describing group %q: %w", id, kafka.Explain(err))
	}
	return resp.Groups[0], nil
}

// AddStored adds to g a member that the coordinator has on record.
func AddStored(g *groupmeta.GroupMetadata, memberID string, instanceID *string, host string, subscription, assignment []byte) {
	member := groupmeta.MemberMetadata{MemberID: memberID, ClientHost: host, ProtocolType: g.ProtocolType, Protocols: []string{g.Protocol}}
	if instanceID != nil {
		member.InstanceID = *instanceID
	}
	var standard kmsg.ConsumerMemberAssignment
	if g.ProtocolType == protocolType && standard.ReadFrom(assignment) == nil {
		for _, topic := range standard.Topics {
			for _, index := range topic.Partitions {
				member.Partitions = append(member.Partitions, topiclog.Partition{Topic: topic.Topic, Number: index})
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

// IsForeign reports whether a group's members speak another protocol than ours.
func IsForeign(g *groupmeta.GroupMetadata) bool {
	return g.Protocol != "" && g.Protocol != protocolName
}

// ForeignUser names the kind of client in a group that is not ours.
func ForeignUser(g *groupmeta.GroupMetadata) string {
	switch {
	case g.Protocol == "stream":
		return "a Kafka Streams application"
	case g.ProtocolType == protocolType && g.Protocol != "":
		return fmt.Sprintf("plain consumers (with the assignor %q)", g.Protocol)
	case g.ProtocolType == protocolType:
		return "other consumers"
	case g.ProtocolType != "":
		return fmt.Sprintf("clients of the protocol type %q", g.ProtocolType)
	}
	return "another kind of client"
}
