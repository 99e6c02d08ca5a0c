package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// endOffsetsTimeout bounds how long the whole group waits for the leader.
	endOffsetsTimeout = 2 * time.Second
	// maxRosterBytes bounds the total size of the roster's copies, one in each member's assignment. The coordinator
	// stores all the assignments of a generation as one record, by default of at most 1 MiB.
	maxRosterBytes = 256 << 10
)

// applicant is a member as the leader sees it.
type applicant struct {
	memberID string
	subscription
}

// lead does the leader's part of a rebalance: it computes an assignment, or a refusal, for each member's subscription.
func (m *Member) lead(ctx context.Context, members []kmsg.JoinGroupResponseMember) ([]kmsg.SyncGroupRequestGroupAssignment, error) {
	var answers []kmsg.SyncGroupRequestGroupAssignment
	answer := func(a applicant, g grant) {
		g.MadeFor = a.Fingerprint
		if g.Refusal != "" {
			m.log.Warn("Refused an instance", "member", a.memberID, "reason", g.Refusal)
		}
		answers = append(answers, kmsg.SyncGroupRequestGroupAssignment{MemberID: a.memberID, MemberAssignment: g.encode(a.Profile)})
	}

	var applicants []applicant
	for _, member := range members {
		s, holds, err := decodeSubscription(member.ProtocolMetadata)
		switch {
		case err == nil:
			applicants = append(applicants, applicant{member.MemberID, s})
		case holds:
			// The member holds tasks, and we cannot read which. Any assignment might give them to another member.
			return nil, fmt.Errorf("cannot work beside member %q: %w", member.MemberID, err)
		default:
			answer(applicant{memberID: member.MemberID}, grant{Refusal: err.Error()})
		}
	}
	slices.SortFunc(applicants, func(a, b applicant) int { return cmp.Compare(a.Profile.ProcessID, b.Profile.ProcessID) })

	applicants, behind := splitBehind(applicants)
	standing := m.profile
	if len(behind) > 0 && len(applicants) > 0 {
		standing = applicants[0].Profile
	}
	standing = standingProfile(applicants, standing)
	var accepted []applicant
	var subscriptions []subscription
	for _, a := range applicants {
		if reason := incompatibility(a.Profile, standing); reason != "" {
			answer(a, grant{Refusal: reason})
			continue
		}
		accepted = append(accepted, a)
		subscriptions = append(subscriptions, a.subscription)
	}

	var shares []share
	moving := slices.ContainsFunc(behind, func(a applicant) bool { return len(a.Held.Active) > 0 })
	if !moving && len(accepted) > 0 {
		shares = assignKnown(listTasks(subscriptions, m.changelogEnds(ctx, standing, len(accepted))), subscriptions, standing.Policy)
		moving = slices.ContainsFunc(shares, func(s share) bool { return len(s.Release)+len(s.Warmup) > 0 })
	}
	accepted = append(accepted, behind...)
	for _, a := range accepted[len(shares):] {
		shares = append(shares, a.unmoved())
	}
	roster := newRoster(accepted, shares)
	for i, a := range accepted {
		answer(a, grant{Share: shares[i], Moving: moving, Roster: roster})
	}
	return answers, nil
}

// standingProfile returns a profile with the topology that the group runs. That is the topology of the members that
// held tasks in the latest generation. Ties go to the topology with the most members that already have an assignment,
// then to the one with the most members, and then to leader's.
func standingProfile(applicants []applicant, leader profile) profile {
	type support struct {
		ownedIn            int32
		incumbent, members int
	}
	byHash := map[string]support{}
	for _, a := range applicants {
		s := byHash[a.Profile.TopologyHash]
		if len(a.Held.Active) > 0 {
			s.ownedIn = max(s.ownedIn, a.Generation)
		}
		if a.Generation != noGeneration {
			s.incumbent++
		}
		s.members++
		byHash[a.Profile.TopologyHash] = s
	}
	standing := leader
	for _, a := range applicants {
		s, best := byHash[a.Profile.TopologyHash], byHash[standing.TopologyHash]
		if cmp.Or(cmp.Compare(s.ownedIn, best.ownedIn), s.incumbent-best.incumbent, s.members-best.members) > 0 {
			standing = a.Profile
		}
	}
	return standing
}

// incompatibility says how p's topology differs from the standing one, if it does.
func incompatibility(p, standing profile) string {
	differs := func(format string, args ...any) string {
		return "its topology is incompatible with the one that the group runs: " + fmt.Sprintf(format, args...)
	}
	if len(p.Layout) != len(standing.Layout) {
		return differs("it has %d subtopologies, the group %d", len(p.Layout), len(standing.Layout))
	}
	for id, ours := range p.Layout {
		theirs := standing.Layout[id]
		// With equal hashes, inputs differ only until all members have learnt which topics a pattern matches.
		if p.TopologyHash != standing.TopologyHash && !slices.Equal(ours.Inputs, theirs.Inputs) {
			return differs("its subtopology %d reads %q, the group's %q", id, ours.Inputs, theirs.Inputs)
		}
		if !slices.Equal(ours.Changelogs, theirs.Changelogs) {
			return differs("its subtopology %d has the changelogs %q, the group's %q", id, ours.Changelogs, theirs.Changelogs)
		}
	}
	if p.TopologyHash != standing.TopologyHash {
		return differs("its stores or repartitions are set up otherwise (hash %s, the group's %s)", p.TopologyHash, standing.TopologyHash)
	}
	return ""
}

// changelogEnds returns those end offsets of the changelogs that the brokers give within a short timeout.
func (m *Member) changelogEnds(ctx context.Context, p profile, members int) map[string]topiclog.Extent {
	var topics []string
	for _, sub := range p.Layout {
		topics = append(topics, sub.Changelogs...)
	}
	if len(topics) == 0 || members < 2 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(endOffsetsTimeout, m.sessionTimeout/3))
	defer cancel()
	ends, err := m.cfg.Cluster.ExistingExtents(ctx, topiclog.HighWatermark, topics...)
	if err != nil {
		m.log.Warn("Could not list all changelogs' end offsets; judging lag by the instance furthest ahead", "error", err)
	}
	return ends
}

// listTasks lists every task that some member knows. Members with the same topology can know different tasks, when an
// input has gained partitions and not all of them have noticed yet.
func listTasks(members []subscription, ends map[string]topiclog.Extent) []taskSpec {
	if len(members) == 0 {
		return nil
	}
	furthest := map[plan.TaskID]int64{}
	for _, m := range members {
		for n, id := range m.Stored {
			furthest[id] = max(furthest[id], m.Positions[n])
		}
	}
	var tasks []taskSpec
	for s, sub := range members[0].Profile.Layout {
		for _, m := range members {
			sub.Partitions = max(sub.Partitions, m.Profile.Layout[s].Partitions)
		}
		for partition := range sub.Partitions {
			task := taskSpec{id: plan.TaskID{Subtopology: s, Partition: partition}, stateful: len(sub.Changelogs) > 0}
			for _, topic := range sub.Changelogs {
				bounds, ok := ends[topic].Partitions[partition]
				if !ok {
					task.end = furthest[task.id]
					break
				}
				task.end += bounds.End
			}
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// assignKnown assigns each task among the members that know it.
func assignKnown(tasks []taskSpec, members []subscription, p policy) []share {
	const knows = 'y'
	byAudience := map[string][]taskSpec{}
	for _, task := range tasks {
		audience := make([]byte, len(members))
		for i, m := range members {
			if m.Profile.knows(task.id) {
				audience[i] = knows
			}
		}
		byAudience[string(audience)] = append(byAudience[string(audience)], task)
	}

	shares := make([]share, len(members))
	for audience, tasks := range byAudience {
		var able []subscription
		for i, m := range members {
			if audience[i] == knows {
				able = append(able, m)
			}
		}
		i := -1
		for _, part := range assign(tasks, able, p) {
			i += 1 + strings.IndexByte(audience[i+1:], knows)
			shares[i].add(part)
		}
	}
	return shares
}

func (s *share) add(part share) {
	merge := func(a, b taskList) taskList {
		return slices.SortedFunc(slices.Values(slices.Concat(a, b)), plan.TaskID.Compare)
	}
	s.Active = merge(s.Active, part.Active)
	s.Standby = merge(s.Standby, part.Standby)
	s.Warmup = merge(s.Warmup, part.Warmup)
	for heir, tasks := range part.Release {
		if s.Release == nil {
			s.Release = map[string]taskList{}
		}
		s.Release[heir] = merge(s.Release[heir], tasks)
	}
}

func newRoster(members []applicant, shares []share) []rosterEntry {
	roster := make([]rosterEntry, len(members))
	for i, a := range members {
		roster[i] = newRosterEntry(a.memberID, a.Profile, shares[i])
	}
	if len(encodeUserData(roster))*len(members) > maxRosterBytes {
		return nil
	}
	return roster
}

func newRosterEntry(memberID string, p profile, s share) rosterEntry {
	return rosterEntry{
		MemberID: memberID, ProcessID: p.ProcessID, Endpoint: p.Endpoint, Threads: p.Threads,
		Active: s.Active, Standby: s.Standby,
	}
}
