// Package groupmeta models what Kafka's coordinator knows of a consumer group, for status and reports. It does no I/O.
//
// Start with [GroupMetadata], which holds the group's [State] and a [MemberMetadata] for each member. Its methods make
// the same changes of state as the coordinator does.
package groupmeta

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// State is a state of the coordinator's group, by Kafka's name for it.
type State string

// The states of a group on the classic protocol.
const (
	Empty               State = "Empty"
	PreparingRebalance  State = "PreparingRebalance"
	CompletingRebalance State = "CompletingRebalance"
	Stable              State = "Stable"
	Dead                State = "Dead"
)

// ValidPreviousStates lists the states from which a group can enter s.
func (s State) ValidPreviousStates() []State {
	switch s {
	case Empty, CompletingRebalance:
		return []State{PreparingRebalance}
	case PreparingRebalance:
		return []State{Empty, CompletingRebalance, Stable}
	case Stable:
		return []State{CompletingRebalance}
	case Dead:
		return []State{Empty, PreparingRebalance, CompletingRebalance, Stable, Dead}
	}
	return nil
}

// GroupMetadata models what the coordinator knows of a group. It is only for observing the group, and no assignment
// depends on it. It is not safe for concurrent use.
type GroupMetadata struct {
	ID           string    `json:"id"`
	State        State     `json:"state"`
	StateSince   time.Time `json:"state_since,omitzero"`
	ProtocolType string    `json:"protocol_type"`
	Protocol     string    `json:"protocol"`
	Generation   int32     `json:"generation"`
	// Leader is a member id, or empty when there are no members.
	Leader string `json:"leader"`
	// Members is ordered by instance id, then member id.
	Members []MemberMetadata `json:"members"`

	// Offsets holds the group's offsets, including those in transactions that are still open.
	Offsets map[topiclog.Partition]int64 `json:"-"`
}

// MemberMetadata is one member of a group.
type MemberMetadata struct {
	MemberID string `json:"member_id"`
	// InstanceID is empty for a dynamic member.
	InstanceID string `json:"instance_id,omitempty"`
	ClientHost string `json:"client_host,omitempty"`
	// Instance is zero when the member's assignment is unknown, or was not made by wasmstreams.
	Instance

	ProtocolType string `json:"-"`
	// Protocols lists what the member speaks, best first.
	Protocols []string `json:"-"`

	// Partitions is known only from the coordinator's own records.
	Partitions []topiclog.Partition `json:"-"`
}

// Name identifies the member: by its instance id, which survives restarts, or else by its member id.
func (m MemberMetadata) Name() string { return cmp.Or(m.InstanceID, m.MemberID) }

// Instance is one process of the group, as of the last assignment.
type Instance struct {
	ProcessID string        `json:"process_id,omitempty"`
	Endpoint  string        `json:"endpoint,omitempty"`
	Threads   int           `json:"threads,omitempty"`
	Active    []plan.TaskID `json:"active,omitempty"`
	Standby   []plan.TaskID `json:"standby,omitempty"`
}

// NewGroupMetadata returns an Empty group in generation 0.
func NewGroupMetadata(id string) *GroupMetadata {
	return &GroupMetadata{ID: id, State: Empty, Members: []MemberMetadata{}, Offsets: map[topiclog.Partition]int64{}}
}

// TransitionTo changes the state to next. It returns an error if the coordinator could not make that change.
func (g *GroupMetadata) TransitionTo(next State, now time.Time) error {
	if valid := next.ValidPreviousStates(); !slices.Contains(valid, g.State) {
		return fmt.Errorf("group %q is %s, and can become %s only from %v", g.ID, g.State, next, valid)
	}
	g.State, g.StateSince = next, now
	return nil
}

// Add admits a member. The first member sets the group's protocol type, and becomes the leader. Later ones need the
// same type, and a protocol that all members speak. A static member replaces the member with the same instance id.
func (g *GroupMetadata) Add(member MemberMetadata) error {
	if len(g.Members) > 0 && member.ProtocolType != g.ProtocolType {
		return fmt.Errorf("group %q has the protocol type %q, and member %q has %q", g.ID, g.ProtocolType, member.MemberID, member.ProtocolType)
	}
	if !slices.ContainsFunc(member.Protocols, g.allSpeak) {
		return fmt.Errorf("member %q has no protocol in common with group %q", member.MemberID, g.ID)
	}
	g.Members = slices.DeleteFunc(g.Members, func(old MemberMetadata) bool {
		replaced := old.MemberID == member.MemberID || old.InstanceID != "" && old.InstanceID == member.InstanceID
		if replaced && g.Leader == old.MemberID {
			g.Leader = ""
		}
		return replaced
	})
	at, _ := slices.BinarySearchFunc(g.Members, member, func(a, b MemberMetadata) int {
		return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), cmp.Compare(a.MemberID, b.MemberID))
	})
	g.Members = slices.Insert(g.Members, at, member)
	g.ProtocolType = member.ProtocolType
	g.Leader = cmp.Or(g.Leader, member.MemberID)
	return nil
}

// Remove forgets a member. If that member was the leader, the first remaining member becomes the leader.
func (g *GroupMetadata) Remove(memberID string) {
	g.Members = slices.DeleteFunc(g.Members, func(m MemberMetadata) bool { return m.MemberID == memberID })
	if g.Leader == memberID {
		g.Leader = ""
		if len(g.Members) > 0 {
			g.Leader = g.Members[0].MemberID
		}
	}
}

// Member looks a member up by its id.
func (g *GroupMetadata) Member(memberID string) (MemberMetadata, bool) {
	i := slices.IndexFunc(g.Members, func(m MemberMetadata) bool { return m.MemberID == memberID })
	if i < 0 {
		return MemberMetadata{}, false
	}
	return g.Members[i], true
}

// InitNextGeneration starts a new generation, once the members have joined. The group becomes Empty if it has no
// members, or else CompletingRebalance with the protocol that most members prefer.
func (g *GroupMetadata) InitNextGeneration(now time.Time) error {
	next := CompletingRebalance
	if len(g.Members) == 0 {
		next = Empty
	}
	if err := g.TransitionTo(next, now); err != nil {
		return err
	}
	g.Generation++
	g.Protocol = ""
	votes := map[string]int{}
	for _, m := range g.Members {
		choice := m.Protocols[slices.IndexFunc(m.Protocols, g.allSpeak)]
		votes[choice]++
		if votes[choice] > votes[g.Protocol] {
			g.Protocol = choice
		}
	}
	return nil
}

// HasOffsets reports whether the group has offsets, committed or still in an
// open transaction. The coordinator deletes an Empty group that has none.
func (g *GroupMetadata) HasOffsets() bool { return len(g.Offsets) > 0 }

func (g *GroupMetadata) allSpeak(protocol string) bool {
	return !slices.ContainsFunc(g.Members, func(m MemberMetadata) bool { return !slices.Contains(m.Protocols, protocol) })
}

// Clone returns a copy of g. The copy shares the slices within each member, which never change in place.
func (g *GroupMetadata) Clone() *GroupMetadata {
	c := *g
	c.Members, c.Offsets = slices.Clone(g.Members), maps.Clone(g.Offsets)
	return &c
}
