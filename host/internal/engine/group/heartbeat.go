package group

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A member learns of a rebalance only from a heartbeat's answer. The whole process is one member, so it can afford to
// send heartbeats more often than the settings ask for.
const (
	maxHeartbeatInterval = 500 * time.Millisecond
	// While tasks are being moved, another rebalance is near. So members send heartbeats faster for hurrySpell.
	hurriedHeartbeatInterval = 25 * time.Millisecond
	hurrySpell               = 3 * time.Second
)

// keepAlive sends heartbeats until ctx ends, during joins too.
func (m *Member) keepAlive(ctx context.Context) {
	last := time.Now()
	for ctx.Err() == nil {
		interval := min(m.cfg.Settings.HeartbeatInterval, maxHeartbeatInterval)
		m.mu.Lock()
		if m.phase == idle && last.Before(m.hurryUntil) {
			interval = min(interval, hurriedHeartbeatInterval)
		}
		changed := m.changed
		m.mu.Unlock()

		if wait := interval - time.Since(last); wait > 0 {
			_ = awaitChange(ctx, wait, changed)
			continue
		}
		last = time.Now()
		m.heartbeat(ctx)
	}
}

// heartbeat sends one heartbeat and acts on the answer. It reports whether the
// coordinator accepted our generation.
func (m *Member) heartbeat(ctx context.Context) (accepted bool) {
	m.mu.Lock()
	self := m.generation
	m.mu.Unlock()
	if self.ID == noGeneration {
		return false
	}

	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.Generation, req.MemberID, req.InstanceID = m.group, self.ID, self.MemberID, &self.InstanceID
	attempt, cancel := context.WithTimeout(ctx, m.sessionTimeout/2)
	defer cancel()
	sent := time.Now()
	resp, err := req.RequestWith(attempt, m.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if ctx.Err() != nil || m.transient(err) {
		return false
	}
	rebalancing := errors.Is(err, kerr.RebalanceInProgress)
	accepted = err == nil || rebalancing

	m.update(func() {
		if m.generation != self {
			return // A join has overtaken this answer.
		}
		switch {
		case accepted:
			m.lease.renew(sent, !rebalancing)
			if rebalancing && m.phase == idle && m.rejoin == "" {
				m.rejoin = "the group is rebalancing"
				m.model.observeRebalance(time.Now())
			}
		case errors.Is(err, kerr.IllegalGeneration):
			// During a join, wait for the join's answer, which says whether we are in the new generation.
			if m.phase == idle {
				m.lose("the group has rebalanced without this instance")
			}
		case !m.checkIdentity(err):
			m.fail(m.explain(err))
		}
	})
	return accepted
}
