package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// era rises with each release that writes commits or repartitions which the one before cannot read.
const era = 1

// ClientName ends a member's client id. In era 0 that was "member".
const ClientName = "instance"

// OlderMembers lists the processes in a group that may belong to an earlier era.
//
// A member's subscription says so for certain, but the coordinator hides those during a rebalance. Then the
// client id has to do. It can raise a false alarm until the rebalance ends, since a static member keeps its predecessor's.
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
