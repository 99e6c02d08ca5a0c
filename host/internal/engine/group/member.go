package group

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const (
	noGeneration = -1
	retryPause   = 100 * time.Millisecond
	// leaveTimeout bounds the leave that follows a fatal error.
	leaveTimeout = 5 * time.Second
)

// phase tells which request of a rebalance is under way.
type phase uint8

const (
	idle phase = iota
	joining
	syncing
)

// Member is this process's place in the group. Its methods may be called from
// any goroutine.
type Member struct {
	client   kmsg.Requestor
	cfg      MemberConfig
	log      *slog.Logger
	group    string
	failures failureLog

	sessionTimeout, rebalanceTimeout time.Duration

	// These belong to Run's goroutine.
	sequence int64
	profile  profile
	// heldIn is the generation whose assignment gave held. hostEpoch is the last epoch that the Host was told of.
	heldIn    int32
	hostEpoch int64

	mu sync.Mutex
	// changed is closed and replaced whenever any of the fields below changes.
	changed chan struct{}
	epoch   int64
	// assigned says that the host has been given an assignment in this epoch.
	assigned   bool
	generation topiclog.Generation
	phase      phase
	lease      lease
	held       share
	restored   map[plan.TaskID]bool
	// nextProfile is the profile for the next join, if the partitions of the inputs have changed.
	nextProfile *profile
	change      *change
	// rejoin is the reason for a join that is due, or empty.
	rejoin string
	// hurryUntil is when heartbeats go back from hurriedHeartbeatInterval to their usual interval.
	hurryUntil time.Time
	// abandonRebalance interrupts the join or sync under way.
	abandonRebalance context.CancelFunc
	// confirmed says that a sync has succeeded, so the coordinator has stored our member id. unconfirmedFencings counts the times
	// that we were fenced while not confirmed.
	confirmed           bool
	unconfirmedFencings int
	// unansweredJoins counts our joins without a member id that went unanswered. Each may still reach the coordinator, which
	// then fences us just as if another process had joined with our instance id.
	unansweredJoins int
	// inGroup says that the coordinator may list this process.
	inGroup bool
	stopped bool
	fatal   error
	model   observedGroup
	// rosterDue says that model lacks the last assignment's roster.
	rosterDue bool
}

// NewMember returns a member that joins once Run is called. The client must not
// be in a group of its own, and is best not shared.
func NewMember(client kmsg.Requestor, cfg MemberConfig) *Member {
	s := cfg.Settings
	if cfg.UnansweredJoins == nil {
		cfg.UnansweredJoins = func() int { return 0 }
	}
	return &Member{
		client:         client,
		cfg:            cfg,
		log:            cfg.Log,
		group:          s.ApplicationID,
		profile:        newProfile(cfg),
		failures:       failureLog{log: cfg.Log},
		sessionTimeout: s.SessionTimeout,
		// The rebalance timeout is at least the session timeout, so that a silent member is evicted before a rebalance
		// stops waiting for it. Otherwise it would stay in the group with out-of-date claims to tasks.
		rebalanceTimeout: max(s.MaxPollInterval, s.SessionTimeout),
		heldIn:           noGeneration,
		changed:          make(chan struct{}),
		generation:       topiclog.Generation{ID: noGeneration, InstanceID: cfg.ProcessID},
		restored:         map[plan.TaskID]bool{},
		rejoin:           "starting",
		abandonRebalance: func() {},
		model:            observedGroup{groupmeta.NewGroupMetadata(s.ApplicationID)},
	}
}

// Run keeps the process in the group until ctx ends, and then returns nil. It
// waits out broker outages and rejoins after an eviction. On an error that no
// retry can cure, it calls Host.Lost, leaves the group and returns the error.
//
// After Run has returned, the member no longer follows rebalances. So make the last commit before ending ctx.
func (m *Member) Run(ctx context.Context) error {
	background, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() { m.keepAlive(background) })
	wg.Go(func() { m.fetchRosters(background) })
	err := m.serve(ctx)
	stop()
	wg.Wait()
	m.update(func() { m.stopped = true })

	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		if err := m.Leave(ctx); err != nil {
			m.log.Debug("Could not leave the group", "error", err)
		}
	}
	return err
}

// serve is Run's loop. It makes all calls to Host.Assign and Host.Lost.
func (m *Member) serve(ctx context.Context) error {
	var probe <-chan time.Time
	for ctx.Err() == nil {
		m.mu.Lock()
		epoch, fatal, reason, changed, change := m.epoch, m.fatal, m.rejoin, m.changed, m.change
		if reason == "" && slices.ContainsFunc(m.held.Warmup, func(id plan.TaskID) bool { return m.restored[id] }) {
			reason = "a warm-up has caught up"
		}
		warming := len(m.held.Warmup) > 0
		m.mu.Unlock()

		switch {
		case epoch != m.hostEpoch:
			m.cfg.Host.Lost(ctx)
			m.hostEpoch, m.heldIn = epoch, noGeneration
		case fatal != nil:
			return fatal
		case change != nil:
			m.apply(change)
		case reason != "":
			m.rebalance(ctx, reason)
			probe = nil
		default:
			if warming && probe == nil {
				probe = time.After(m.cfg.Settings.ProbingRebalanceInterval)
			}
			select {
			case <-ctx.Done():
			case <-changed:
			case <-probe:
				m.update(func() { m.rejoin = "probing warm-ups" })
			}
		}
	}
	return nil
}

// Leave takes the process out of the group, so that the others need not wait
// for its session to expire. Call it after Run has returned.
func (m *Member) Leave(ctx context.Context) error {
	var self topiclog.Generation
	var inGroup bool
	m.update(func() {
		self, inGroup = m.generation, m.inGroup
		m.inGroup = false
		m.endEpoch()
	})
	if !inGroup {
		return nil
	}
	req := kmsg.NewPtrLeaveGroupRequest()
	req.Group = m.group
	req.Members = []kmsg.LeaveGroupRequestMember{{
		MemberID: self.MemberID, InstanceID: &self.InstanceID, Reason: kmsg.StringPtr("stopping"),
	}}
	resp, err := req.RequestWith(ctx, m.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err == nil && len(resp.Members) > 0 {
		err = kerr.ErrorForCode(resp.Members[0].ErrorCode)
	}
	switch {
	case err == nil:
		m.log.Info("Left the group", "group", m.group)
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.FencedInstanceID), errors.Is(err, kerr.GroupIDNotFound):
		// The process is no member. There is not even a group, if it stops before the first join has arrived.
	default:
		return fmt.Errorf("leaving group %q: %w", m.group, err)
	}
	return nil
}

// Restored says that a standby has caught up. If it is a warm-up, the member
// asks for the task at once.
func (m *Member) Restored(id plan.TaskID) {
	m.update(func() {
		if slices.Contains(m.held.Standby, id) {
			m.restored[id] = true
		}
	})
}

// ChangeTasks tells the group the new list of tasks, after the partitions of the inputs have changed.
func (m *Member) ChangeTasks(tasks []TaskInfo) {
	m.update(func() {
		cfg := m.cfg
		cfg.Tasks = tasks
		m.nextProfile, m.rejoin = new(newProfile(cfg)), "the partitions of the inputs have changed"
	})
}

// Instances lists the processes of the last assignment, in order of process id.
// A task that is being handed over is active on none. Do not change the lists
// of tasks.
func (m *Member) Instances() []groupmeta.Instance {
	m.mu.Lock()
	defer m.mu.Unlock()
	var instances []groupmeta.Instance
	for _, member := range m.model.Members {
		if member.ProcessID != "" {
			instances = append(instances, member.Instance)
		}
	}
	return instances
}

// Metadata returns a snapshot of the group as this member has seen it. A member
// sees no committed offsets.
func (m *Member) Metadata() *groupmeta.GroupMetadata {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.model.Clone()
}

// update changes the shared state and wakes everyone who waits on it.
func (m *Member) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.changed = make(chan struct{})
}

// awaitChange waits until changed is closed, for d at most.
func awaitChange(ctx context.Context, d time.Duration, changed <-chan struct{}) error {
	select {
	case <-ctx.Done():
	case <-changed:
	case <-time.After(d):
	}
	return ctx.Err()
}
