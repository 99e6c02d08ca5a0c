package group

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	// A join or sync is sent again after the session timeout plus answerMargin. A rebalance may take the session
	// timeout, because it waits that long for a dead member.
	answerMargin = 5 * time.Second
	// slowRebalance is how long a rebalance may take before the wait is logged.
	slowRebalance = 5 * time.Second
)

// rebalance does one join and sync, and puts the result into effect. If it ends early, then m.rejoin or m.fatal has
// been set, or ctx has ended.
func (m *Member) rebalance(ctx context.Context, reason string) {
	requests, abandon := context.WithCancel(ctx)
	defer abandon()
	var self topiclog.Generation
	var held share
	var restored taskList
	m.update(func() {
		if m.epoch != m.hostEpoch || m.fatal != nil {
			abandon()
			return
		}
		m.phase, m.rejoin, m.abandonRebalance, m.inGroup = joining, "", abandon, true
		if m.nextProfile != nil {
			m.profile, m.nextProfile = *m.nextProfile, nil
		}
		m.model.observeRebalance(time.Now())
		self, held = m.generation, m.held
		restored = slices.SortedFunc(maps.Keys(m.restored), plan.TaskID.Compare)
	})
	if requests.Err() != nil {
		return
	}
	m.log.Debug("Joining the group", "group", m.group, "reason", reason)

	slow := time.AfterFunc(slowRebalance, func() {
		m.log.Info("Waiting for the group to rebalance; an instance that has died holds this up until its session expires",
			"group", m.group, "session_timeout", m.sessionTimeout)
	})
	g, err := m.negotiate(requests, self, m.subscribe(held, restored), reason)
	slow.Stop()
	if errors.Is(err, kerr.InconsistentGroupProtocol) || errors.Is(err, kerr.GroupIDNotFound) {
		err = m.foreignGroup(requests)
	}
	var assignment *Assignment
	m.update(func() {
		m.phase = idle
		switch {
		case requests.Err() != nil:
		case err == nil:
			assignment = m.accept(g)
		case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, errChanged):
			m.rejoin = err.Error()
		case !m.checkIdentity(err):
			m.fail(m.explain(err))
		}
	})
	if assignment != nil {
		m.cfg.Host.Assign(ctx, *assignment)
	}
}

var errChanged = errors.New("this instance has changed since its last assignment")

func (m *Member) subscribe(held share, restored taskList) subscription {
	m.sequence++
	s := subscription{
		Profile: m.profile, Fingerprint: m.profile.fingerprint(), Sequence: m.sequence, Era: era,
		Held: held, Generation: m.heldIn, Restored: restored, Follows: m.cfg.Settings.PluginSwap, Deployment: m.cfg.Deployment,
	}
	positions := m.cfg.Host.Positions()
	for _, id := range slices.SortedFunc(maps.Keys(positions), plan.TaskID.Compare) {
		if m.profile.knows(id) {
			s.Stored = append(s.Stored, id)
			s.Positions = append(s.Positions, positions[id])
		}
	}
	return s
}

// negotiate joins and syncs, and returns a grant that is fit for use.
func (m *Member) negotiate(ctx context.Context, self topiclog.Generation, s subscription, reason string) (grant, error) {
	joined, err := m.join(ctx, self, s, reason)
	if err != nil {
		return grant{}, err
	}
	var answers []kmsg.SyncGroupRequestGroupAssignment
	if joined.LeaderID == joined.MemberID && !joined.SkipAssignment {
		if answers, err = m.lead(ctx, joined.Members); err != nil {
			return grant{}, err
		}
	}
	data, err := m.sync(ctx, joined, answers)
	if err != nil {
		return grant{}, err
	}

	// A restarted static member's first join may be answered with the assignment of the process that it replaces, which
	// may have had other settings, another topology or another version.
	g, err := decodeGrant(data)
	switch {
	case self.MemberID == "" && (err != nil || !bytes.Equal(g.MadeFor, s.Fingerprint)):
		m.log.Info("The stored assignment was made for other settings or another topology; asking for a new one")
		return g, errChanged
	case err != nil:
		return g, fmt.Errorf("cannot use the assignment of leader %q: %w", joined.LeaderID, err)
	case g.Refusal != "":
		return g, fmt.Errorf("this instance was refused: %s\n  with plugins.swap: false, stop every instance to change the topology; "+
			"to run both, give one another application.id", g.Refusal)
	}
	return g, nil
}

// join enters the next generation and makes it the one to commit under.
func (m *Member) join(ctx context.Context, self topiclog.Generation, s subscription, reason string) (*kmsg.JoinGroupResponse, error) {
	req := kmsg.NewPtrJoinGroupRequest()
	req.Group, req.MemberID, req.InstanceID = m.group, self.MemberID, &self.InstanceID
	req.SessionTimeoutMillis = int32(m.sessionTimeout.Milliseconds())
	req.RebalanceTimeoutMillis = int32(m.rebalanceTimeout.Milliseconds())
	req.ProtocolType = protocolType
	req.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: s.encode()}}
	req.Reason = &reason

	var resp *kmsg.JoinGroupResponse
	send := func(ctx context.Context) (code int16, err error) {
		attempt := *req // The client may still read a request that we gave up on.
		if resp, err = attempt.RequestWith(ctx, m.client); err != nil {
			return 0, err
		}
		return resp.ErrorCode, nil
	}
	unanswered := m.cfg.UnansweredJoins()
	sent, err := m.retryUntilAnswered(ctx, send)
	if self.MemberID == "" {
		m.update(func() { m.unansweredJoins += max(0, m.cfg.UnansweredJoins()-unanswered) })
	}
	if errors.Is(err, kerr.MemberIDRequired) {
		req.MemberID = resp.MemberID
		sent, err = m.retryUntilAnswered(ctx, send)
	}
	if err != nil {
		return nil, err
	}

	m.update(func() {
		if err = ctx.Err(); err != nil {
			return
		}
		if m.assigned && resp.Generation > self.ID+1 {
			m.lose("the group has rebalanced without this instance")
			err = ctx.Err()
		}
		m.generation.ID, m.generation.MemberID = resp.Generation, resp.MemberID
		m.phase = syncing
		m.lease.renew(sent, true)
		m.model.observeJoin(m.generation, resp.LeaderID, time.Now())
	})
	return resp, err
}

func (m *Member) sync(ctx context.Context, joined *kmsg.JoinGroupResponse, answers []kmsg.SyncGroupRequestGroupAssignment) ([]byte, error) {
	var assignment []byte
	sent, err := m.retryUntilAnswered(ctx, func(ctx context.Context) (int16, error) {
		req := kmsg.NewPtrSyncGroupRequest()
		req.Group, req.Generation, req.MemberID, req.InstanceID = m.group, joined.Generation, joined.MemberID, &m.cfg.ProcessID
		req.ProtocolType, req.Protocol = kmsg.StringPtr(protocolType), kmsg.StringPtr(protocolName)
		req.GroupAssignment = answers
		resp, err := req.RequestWith(ctx, m.client)
		if err != nil {
			return 0, err
		}
		assignment = resp.MemberAssignment
		return resp.ErrorCode, nil
	})
	if err == nil {
		m.update(func() {
			m.confirmed, m.unconfirmedFencings = true, 0
			m.lease.renew(sent, true)
		})
	}
	return assignment, err
}

// retryUntilAnswered repeats a join or sync until it is answered, and returns the time when the last attempt was sent. The
// coordinator answers an identical request with the same generation, so a lost reply causes no further rebalance.
func (m *Member) retryUntilAnswered(ctx context.Context, send func(context.Context) (int16, error)) (time.Time, error) {
	for {
		sent := time.Now()
		attempt, cancel := context.WithTimeout(ctx, m.sessionTimeout+answerMargin)
		code, err := send(attempt)
		unanswered := attempt.Err() != nil
		cancel()
		if err == nil {
			err = kerr.ErrorForCode(code)
		} else if unanswered && ctx.Err() == nil {
			continue
		}
		if ctx.Err() != nil || !m.transient(err) {
			return sent, err
		}
		if err := topiclog.Sleep(ctx, retryPause); err != nil {
			return sent, err
		}
	}
}

// accept records a grant and returns what to tell the host. m.mu is held.
func (m *Member) accept(g grant) *Assignment {
	m.held, m.heldIn, m.assigned = g.Share, m.generation.ID, true
	maps.DeleteFunc(m.restored, func(id plan.TaskID, _ bool) bool { return !slices.Contains(g.Share.Standby, id) })
	if len(g.Share.Release) > 0 {
		m.rejoin = "tasks have been released"
	}
	m.hurryUntil = time.Time{}
	if g.Moving {
		m.hurryUntil = time.Now().Add(hurrySpell)
	}
	m.rosterDue = g.Roster == nil
	m.model.observeAssignment(g.Roster, newRosterEntry(m.generation.MemberID, m.profile, g.Share), time.Now())
	m.log.Info("Assigned tasks", "generation", m.model.Generation, "instances", len(m.model.Members),
		"active", g.Share.Active, "standby", g.Share.Standby)
	return &Assignment{Active: slices.Clone(g.Share.Active), Standby: slices.Clone(g.Share.Standby), Epoch: m.epoch}
}
