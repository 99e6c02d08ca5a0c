package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// era rises with each release whose commits or repartition records the previous release cannot read.
const era = 1

// ClientName is the last part of a member's client id. In era 0, that part was "member".
const ClientName = "instance"

// OlderMembers lists the processes in a group that may belong to an earlier era.
//
// A member's subscription gives its era for certain, but the coordinator hides subscriptions during a rebalance. The
// client id is used then. That can give a false alarm until the rebalance ends, because a restarted static member keeps
// the client id of the process that it replaced.
func OlderMembers(ctx context.Context, client kmsg.Requestor, id string) (processes []string, err error) {
	described, err := describe(ctx, client, id)
	for _, m := range described.Members {
		if s, _, err := decodeSubscription(m.ProtocolMetadata); err == nil && s.Era < era {
			processes = append(processes, s.Profile.ProcessID)
		} else if len(m.ProtocolMetadata) == 0 && m.InstanceID != nil && m.ClientID == id+"-member" {
			processes = append(processes, *m.InstanceID)
		}
	}
	return processes, err
}
