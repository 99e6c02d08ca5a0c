package group

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Why no other member gets a task that we hold within an epoch:
//
//  1. Tasks change hands only in a generation's assignment.
//  2. Each join claims exactly the tasks held. Joins and Host.Assign share one
//     goroutine, so a task leaves the claims only after it has been closed.
//  3. The leader gives a claimed task to its claimant or to no one.
//
// So the rule holds in each generation that we joined, whether or not we received its assignment, and we may commit
// under that generation as soon as the join is answered. In any other generation, we were evicted, or were kept as a
// static member with the claims of an earlier join, and our tasks may have gone elsewhere. So the epoch ends when the
// coordinator no longer knows our member id, or when the group has had a generation that we were not told we had
// joined. None of this depends on a clock, except Confirm.

// Generation returns the generation to commit under, for tasks that were assigned in epoch. It returns
// ErrLost if that epoch has ended.
func (m *Member) Generation(ctx context.Context, epoch int64) (topiclog.Generation, error) {
	for {
		v, err := m.view(epoch)
		if err != nil || v.generation.ID != noGeneration {
			return v.generation, err
		}
		if err := v.await(ctx); err != nil {
			return topiclog.Generation{}, err
		}
	}
}

// Refresh is called after a commit under the generation stale was refused. It returns nil once a retry is worthwhile,
// or ErrLost. It never waits for Host.Assign or Host.Lost.
func (m *Member) Refresh(ctx context.Context, epoch int64, stale topiclog.Generation) error {
	for {
		v, err := m.view(epoch)
		if err != nil || v.generation != stale {
			return err
		}
		// Until the leader has synced, the coordinator accepts heartbeats but refuses commits outside a transaction.
		if v.phase == syncing {
			_ = awaitChange(ctx, retryPause, v.changed)
		}
		if m.heartbeat(ctx) {
			_, err := m.view(epoch)
			return err
		}
		if err := v.await(ctx); err != nil {
			return err
		}
	}
}

// Confirm returns nil when the tasks of epoch are certainly still ours, and ErrLost when the epoch has ended. If the
// coordinator has not answered recently, Confirm first sends heartbeats until it does.
func (m *Member) Confirm(ctx context.Context, epoch int64) error {
	for asked := false; ; asked = !asked {
		v, err := m.view(epoch)
		if err != nil || v.lease.holds(m.sessionTimeout, m.rebalanceTimeout) {
			return err
		}
		if !asked {
			m.heartbeat(ctx)
		} else if err := v.await(ctx); err != nil {
			return err
		}
	}
}

// view is a snapshot of a Member's fields, taken under its lock.
type view struct {
	generation topiclog.Generation
	phase      phase
	lease      lease
	stopped    bool
	changed    <-chan struct{}
}

func (m *Member) view(epoch int64) (view, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if epoch != m.epoch {
		return view{}, ErrLost
	}
	return view{m.generation, m.phase, m.lease, m.stopped, m.changed}, nil
}

// await waits briefly for the Member to change. It returns ErrLost if Run has ended, since no change will come.
func (v view) await(ctx context.Context) error {
	if v.stopped {
		return ErrLost
	}
	return awaitChange(ctx, retryPause, v.changed)
}

// lease records when we sent the last requests that the coordinator accepted. Its timeouts for us began no earlier.
type lease struct {
	// member is for the last request that restarted our session timeout.
	member time.Time
	// stable is for the last such request whose answer also showed that no rebalance was waiting for our join.
	stable time.Time
}

func (l *lease) renew(sent time.Time, stable bool) {
	if sent.After(l.member) {
		l.member = sent
	}
	if stable && sent.After(l.stable) {
		l.stable = sent
	}
}

// holds reports whether we must still be a member. It leaves half a session timeout for what the caller does next.
func (l lease) holds(session, rebalance time.Duration) bool {
	return age(l.member) < session/2 && age(l.stable) < rebalance
}

// age is the time since t by the monotonic clock or the wall clock, whichever is more. The monotonic clock
// stops while a machine sleeps.
func age(t time.Time) time.Duration {
	return max(time.Since(t), time.Since(t.Round(0)))
}

// maxUnconfirmedFencings is how many times a member that is not confirmed rejoins after being fenced, before it gives up.
const maxUnconfirmedFencings = 2

// checkIdentity reports whether err says that the coordinator rejects our member id. If so, it makes the member
// rejoin or fail. m.mu is held.
func (m *Member) checkIdentity(err error) (disowned bool) {
	fenced := errors.Is(err, kerr.FencedInstanceID)
	switch {
	case fenced && m.unansweredJoins > 0:
		m.unansweredJoins--
		m.lose("an earlier request of this instance to join has arrived late")
	case fenced && (m.confirmed || m.unconfirmedFencings == maxUnconfirmedFencings):
		m.inGroup = false // Leaving would remove the other process.
		m.fail(fmt.Errorf("another process has joined group %q with this one's id, %s: "+
			"give each instance a state.dir of its own, and never run a copy of one", m.group, m.cfg.ProcessID))
	case fenced:
		// A new coordinator may know only the member id that this instance had before.
		m.unconfirmedFencings++
		m.lose("the coordinator has another member id for this instance")
	case errors.Is(err, kerr.UnknownMemberID):
		m.lose("the coordinator has evicted this instance")
	default:
		return false
	}
	m.generation.ID, m.generation.MemberID, m.confirmed = noGeneration, "", false
	return true
}

// lose gives up all tasks and asks for a fresh join. m.mu is held.
func (m *Member) lose(reason string) {
	if m.assigned {
		m.log.Warn("Lost all tasks; rejoining the group", "reason", reason, "generation", m.generation.ID)
	}
	m.rejoin = reason
	m.endEpoch()
}

// fail makes Run return err. m.mu is held.
func (m *Member) fail(err error) {
	if m.fatal == nil {
		m.fatal = err
	}
	m.endEpoch()
}

// endEpoch gives up the active tasks. Generation, Refresh and Confirm return ErrLost at once, and Run calls Host.Lost
// as soon as it is free. m.mu is held.
func (m *Member) endEpoch() {
	if m.assigned {
		m.epoch++
	}
	m.assigned = false
	m.held = share{Standby: m.held.Standby}
	m.model.observeExit(m.generation.MemberID, time.Now())
	m.abandonRebalance()
}
