package groupmeta

import (
	"slices"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTransitions(t *testing.T) {
	states := []State{Empty, PreparingRebalance, CompletingRebalance, Stable, Dead}
	next := map[State][]State{
		Empty:               {PreparingRebalance, Dead},
		PreparingRebalance:  {Empty, CompletingRebalance, Dead},
		CompletingRebalance: {PreparingRebalance, Stable, Dead},
		Stable:              {PreparingRebalance, Dead},
		Dead:                {Dead},
	}
	now := time.Now()
	for _, from := range states {
		for _, to := range states {
			g := &GroupMetadata{State: from}
			err := g.TransitionTo(to, now)
			valid := slices.Contains(next[from], to)
			if valid && (err != nil || g.State != to || g.StateSince != now) || !valid && (err == nil || g.State != from) {
				t.Errorf("from %s to %s gave %+v, %v", from, to, g, err)
			}
		}
	}
}

func TestMembersAndGenerations(t *testing.T) {
	g, now := NewGroupMetadata("g"), time.Now()
	member := func(id, instance string, protocols ...string) MemberMetadata {
		return MemberMetadata{MemberID: id, InstanceID: instance, ProtocolType: "consumer", Protocols: protocols}
	}
	expect := func(state State, generation int32, leader, protocol string, members int) {
		t.Helper()
		if g.State != state || g.Generation != generation || g.Leader != leader || g.Protocol != protocol || len(g.Members) != members {
			t.Fatalf("got %+v", g)
		}
	}

	if g.InitNextGeneration(now) == nil {
		t.Error("a generation began with no rebalance")
	}
	check(t, g.Add(member("c1", "c", "range", "sticky")))
	check(t, g.Add(member("a1", "", "rare", "sticky", "range")))
	check(t, g.Add(member("b1", "", "sticky", "range")))
	if g.Add(member("x", "", "rare")) == nil || g.Add(MemberMetadata{MemberID: "y", ProtocolType: "connect", Protocols: []string{"range"}}) == nil {
		t.Error("a member that cannot speak with the others was added")
	}
	check(t, g.TransitionTo(PreparingRebalance, now))
	check(t, g.InitNextGeneration(now))
	expect(CompletingRebalance, 1, "c1", "sticky", 3)

	check(t, g.Add(member("c2", "c", "range", "sticky")))
	expect(CompletingRebalance, 1, "c2", "sticky", 3)
	g.Remove("c2")
	expect(CompletingRebalance, 1, "a1", "sticky", 2)
	g.Remove("a1")
	g.Remove("b1")
	check(t, g.TransitionTo(PreparingRebalance, now))
	check(t, g.InitNextGeneration(now))
	expect(Empty, 2, "", "", 0)
}
