package group

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// observedGroup is the group as one member has seen it. A member sees only some of the coordinator's changes of state,
// so these methods also make the changes that must have happened in between.
type observedGroup struct{ *groupmeta.GroupMetadata }

// observeRebalance notes that a rebalance has begun, and that the coordinator is collecting joins.
func (g observedGroup) observeRebalance(now time.Time) {
	if g.State != groupmeta.PreparingRebalance {
		must(g.TransitionTo(groupmeta.PreparingRebalance, now))
	}
}

// observeJoin notes that the coordinator has collected the joins, and that self is in the new generation.
func (g observedGroup) observeJoin(self topiclog.Generation, leader string, now time.Time) {
	g.observeRebalance(now)
	if _, known := g.Member(self.MemberID); !known {
		member := ourMember(rosterEntry{MemberID: self.MemberID})
		member.InstanceID = self.InstanceID
		must(g.Add(member))
	}
	must(g.InitNextGeneration(now))
	g.Generation, g.Leader = self.ID, leader
}

// observeAssignment notes the end of a rebalance. With no roster, the other
// members stay as they were last seen.
func (g observedGroup) observeAssignment(roster []rosterEntry, self rosterEntry, now time.Time) {
	if roster != nil {
		g.observeRoster(roster)
	}
	// A restarted member may find its old member id in the roster. Add replaces that entry.
	must(g.Add(ourMember(self)))
	must(g.TransitionTo(groupmeta.Stable, now))
}

func (g observedGroup) observeRoster(roster []rosterEntry) {
	g.Members = g.Members[:0]
	for _, entry := range roster {
		must(g.Add(ourMember(entry)))
	}
}

// observeExit notes that a member has left or was evicted.
func (g observedGroup) observeExit(memberID string, now time.Time) {
	if _, known := g.Member(memberID); !known {
		return
	}
	g.Remove(memberID)
	g.observeRebalance(now)
	if len(g.Members) == 0 {
		must(g.InitNextGeneration(now))
	}
}

func ourMember(e rosterEntry) groupmeta.MemberMetadata {
	return groupmeta.MemberMetadata{
		MemberID: e.MemberID, InstanceID: e.ProcessID,
		ProtocolType: protocolType, Protocols: []string{protocolName},
		Instance: e.instance(),
	}
}

func (e rosterEntry) instance() groupmeta.Instance {
	return groupmeta.Instance{ProcessID: e.ProcessID, Endpoint: e.Endpoint, Threads: e.Threads, Active: e.Active, Standby: e.Standby}
}

// must panics on an error. It is for changes to the model that are valid whatever the broker has said.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// fetchRosters asks the coordinator for each roster that was too large to come
// with its assignment. The coordinator shows it only while the group is Stable.
func (m *Member) fetchRosters(ctx context.Context) {
	for {
		m.mu.Lock()
		due, generation, changed := m.rosterDue && m.model.State == groupmeta.Stable, m.generation, m.changed
		m.mu.Unlock()
		if !due {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				continue
			}
		}

		described, err := Fetch(ctx, m.client, m.group)
		if err == nil && described.State == groupmeta.Stable {
			m.update(func() {
				if m.generation == generation && m.model.State == groupmeta.Stable {
					m.model.observeRoster(observedGroup{described}.roster())
					m.rosterDue = false
				}
			})
		} else if topiclog.Sleep(ctx, maxHeartbeatInterval) != nil {
			return
		}
	}
}

func (g observedGroup) roster() []rosterEntry {
	var roster []rosterEntry
	for _, m := range g.Members {
		if m.ProcessID != "" {
			roster = append(roster, newRosterEntry(m.MemberID,
				profile{ProcessID: m.ProcessID, Endpoint: m.Endpoint, Threads: m.Threads},
				share{Active: m.Active, Standby: m.Standby}))
		}
	}
	return roster
}
