package group

import (
	"reflect"
	"testing"
)

// A member's data is refused, or else a leader can answer it, and the member can read that answer.
func FuzzGroupData(f *testing.F) {
	p := newProfile(MemberConfig{Topology: Topology{Tasks: []TaskInfo{
		{ID: task(0, 0), Inputs: []string{"in"}}, {ID: task(1, 1), Inputs: []string{"a", "b"}, Changelogs: []string{"log"}},
	}}})
	tasks := taskList{task(1, 0)}
	f.Add(subscription{Profile: p, Held: share{Active: tasks}, Follows: true, Deployment: 2, Restored: tasks, Stored: tasks, Positions: []int64{3}}.encode())
	f.Add(grant{Share: share{Active: tasks}, Roster: []rosterEntry{{MemberID: "m", Active: tasks}}}.encode(p))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodeGrant(data)
		s, _, err := decodeSubscription(data)
		if err != nil {
			return
		}
		shares := []share{s.unmoved()}
		if partitions(s.Profile) < 1000 {
			members := []subscription{s}
			shares = append(shares, assignKnown(listTasks(members, nil), members, s.Profile.Policy)...)
		}
		for _, given := range shares {
			g, err := decodeGrant(grant{Share: given}.encode(s.Profile))
			if err != nil || len(given.Active) > 0 && !reflect.DeepEqual(g.Share.Active, given.Active) {
				t.Errorf("%+v came back as %+v, %v", given, g.Share, err)
			}
		}
	})
}

func partitions(p profile) (count int64) {
	for _, sub := range p.Layout {
		count += int64(max(0, sub.Partitions))
	}
	return count
}
