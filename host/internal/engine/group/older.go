package group

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// era rises with each release that writes commits or repartitions which the one before cannot read.
const era = 1

// OlderMembers lists the processes in a group that belong to an earlier era. During a rebalance
// the coordinator does not show its members' data, and none is listed.
func OlderMembers(ctx context.Context, client kmsg.Requestor, id string) (processes []string, err error) {
	described, err := describe(ctx, client, id)
	for _, m := range described.Members {
		if s, _, err := decodeSubscription(m.ProtocolMetadata); err == nil && s.Era < era {
			processes = append(processes, s.Profile.ProcessID)
		}
	}
	return processes, err
}
