package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
)

// describeGroup asks the coordinator, which tells neither generation nor
// leader, and tells of tasks only while the group is Stable.
func describeGroup(ctx context.Context, client *kgo.Client, id string) (*GroupMetadata, error) {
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
	if s, _, err := decodeSubscription(subscription); err == nil {
		if granted, err := decodeGrant(assignment); err == nil && granted.Refusal == "" {
			member.Instance = newRosterEntry(memberID, s.Profile, granted.Share).instance()
		}
	}
	must(g.Add(member))
}
