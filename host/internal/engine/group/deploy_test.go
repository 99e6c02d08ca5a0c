package group

import (
	"log/slog"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func TestNoTaskMovesWhileAMemberHoldsThoseOfAnOlderTopology(t *testing.T) {
	first, second := plan.TaskID{Partition: 0}, plan.TaskID{Partition: 1}
	member := func(name, hash string, deployment int64, held ...plan.TaskID) kmsg.JoinGroupResponseMember {
		tasks := []TaskInfo{{ID: first, Inputs: []string{hash}}, {ID: second, Inputs: []string{hash}}}
		s := subscription{Profile: newProfile(MemberConfig{ProcessID: name, Topology: Topology{Hash: hash, Tasks: tasks}}), Follows: deployment > 0, Deployment: deployment, Held: share{Active: held}, Generation: int32(len(held))}
		return kmsg.JoinGroupResponseMember{MemberID: name, ProtocolMetadata: s.encode()}
	}
	for name, c := range map[string]struct {
		other   kmsg.JoinGroupResponseMember
		want    map[string]int
		refused bool
	}{
		"behind, with a task":             {member("other", "old", 1, first), map[string]int{"new": 0, "other": 1}, false},
		"behind, with none":               {member("other", "old", 1), map[string]int{"new": 2, "other": 0}, false},
		"earlier, on the same topology":   {member("other", "new", 1, first), map[string]int{"new": 1, "other": 1}, false},
		"with a task, and not a follower": {member("other", "old", 0, first), map[string]int{"new": 0, "other": 2}, true},
	} {
		leader := NewMember(nil, MemberConfig{Log: slog.New(slog.DiscardHandler)})
		answers, err := leader.lead(t.Context(), []kmsg.JoinGroupResponseMember{member("new", "new", 2), c.other})
		if err != nil {
			t.Fatal(err)
		}
		got, refused := map[string]int{}, false
		for _, answer := range answers {
			g, err := decodeGrant(answer.MemberAssignment)
			if err != nil {
				t.Fatal(err)
			}
			got[answer.MemberID], refused = len(g.Share.Active), refused || g.Refusal != ""
		}
		if !reflect.DeepEqual(got, c.want) || refused != c.refused {
			t.Errorf("%s: got %v, and refused is %v", name, got, refused)
		}
	}
}
