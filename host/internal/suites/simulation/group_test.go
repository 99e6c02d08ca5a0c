package simulation

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog/memory"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// The group here promises only what package group does: a task goes to another member once
// its owner has closed it, or has been evicted. While a member on an older topology holds
// tasks, none moves and none is given out. Beyond that it places tasks at random.

const (
	heartbeat         memory.Request = "heartbeat"
	heartbeatInterval                = 500 * time.Millisecond
)

type coordinator struct {
	*scheduler
	sessionTimeout time.Duration
	generation     int32
	members        []*member
	joins          int
	// tasks are those of topology, the newest that a member runs.
	topology topology
	tasks    []*placement
}

// topology is what a member runs. Its deployment is the one with which the member came to that hash.
type topology struct {
	hash       string
	deployment int64
	tasks      []plan.TaskID
}

func topologyOf(p *plan.Plan, layout plan.Layout, deployment int64) topology {
	t := topology{hash: p.Hash, deployment: deployment}
	for sub, count := range layout.Tasks {
		for partition := range count {
			t.tasks = append(t.tasks, plan.TaskID{Subtopology: sub, Partition: partition})
		}
	}
	return t
}

type member struct {
	id, processID string
	heard         time.Time
	topology      topology
	// held is its active tasks. It counts only while the member is behind.
	held []plan.TaskID
}

// placement is a task, the member that may hold it, and the member that is to.
type placement struct {
	id                     plan.TaskID
	owner, target, standby *member
	// movedIn is the generation that chose target.
	movedIn int32
}

func (c *coordinator) member(id string) *member {
	if i := slices.IndexFunc(c.members, func(m *member) bool { return m.id == id }); i >= 0 {
		return c.members[i]
	}
	return nil
}

func (c *coordinator) isCurrent(g topiclog.Generation) bool {
	return g.ID == c.generation && c.member(g.MemberID) != nil
}

// join replaces any member of the same process, as static membership does.
func (c *coordinator) join(processID string, t topology) string {
	c.remove(func(m *member) bool { return m.processID == processID })
	c.joins++
	c.members = append(c.members, &member{id: strconv.Itoa(c.joins), processID: processID, heard: c.now, topology: t})
	c.rebalance()
	return strconv.Itoa(c.joins)
}

func (c *coordinator) remove(gone func(*member) bool) {
	if slices.ContainsFunc(c.members, gone) {
		c.members = slices.DeleteFunc(c.members, gone)
		c.rebalance()
	}
}

func (c *coordinator) evictSilent() {
	c.remove(func(m *member) bool { return c.now.Sub(m.heard) > c.sessionTimeout })
}

func (c *coordinator) isBehind(m *member) bool { return m.topology.hash != c.topology.hash }

// follow notes that m has carried its tasks over to another topology, where they are held.
func (c *coordinator) follow(m *member, next topology, held []plan.TaskID) {
	if next.deployment <= m.topology.deployment {
		return
	}
	c.noteHeld()
	m.topology, m.held = next, held
	c.placeHeld()
	c.rebalance()
}

func (c *coordinator) noteHeld() {
	for _, m := range c.members {
		if !c.isBehind(m) {
			m.held = nil
		}
	}
	for _, t := range c.tasks {
		if t.owner != nil {
			t.owner.held = append(t.owner.held, t.id)
		}
	}
}

func (c *coordinator) newest() topology {
	if len(c.members) == 0 {
		return c.topology
	}
	return slices.MaxFunc(c.members, func(a, b *member) int { return cmp.Compare(a.topology.deployment, b.topology.deployment) }).topology
}

// placeHeld lists the tasks of the newest topology, each with the member that holds it.
func (c *coordinator) placeHeld() {
	c.topology, c.tasks = c.newest(), nil
	for _, id := range c.topology.tasks {
		t := &placement{id: id}
		for _, m := range c.members {
			if !c.isBehind(m) && slices.Contains(m.held, id) {
				t.owner, t.target = m, m
			}
		}
		c.tasks = append(c.tasks, t)
	}
}

func (c *coordinator) rebalance() {
	c.generation++
	if c.newest().hash != c.topology.hash {
		c.noteHeld()
		c.placeHeld()
	}
	current := slices.DeleteFunc(slices.Clone(c.members), c.isBehind)
	for _, t := range c.tasks {
		if !slices.Contains(c.members, t.owner) {
			t.owner = nil
		}
		if len(current) == 0 || slices.Contains(current, t.target) && c.chance(0.6) {
			continue
		}
		t.target, t.standby, t.movedIn = pick(c.scheduler, current...), pick(c.scheduler, current...), c.generation
	}
}

// hear answers a member that has carried out the assignment of the generation applied.
func (c *coordinator) hear(m *member, applied int32) (a group.Assignment) {
	m.heard = c.now
	if c.isBehind(m) {
		return group.Assignment{Active: m.held}
	}
	waits := slices.ContainsFunc(c.members, func(m *member) bool { return c.isBehind(m) && len(m.held) > 0 })
	for _, t := range c.tasks {
		if waits && t.target != t.owner {
			t.movedIn = c.generation + 1
		} else if t.owner != t.target && (t.owner == nil || t.owner == m && applied >= t.movedIn) {
			t.owner = t.target
			c.generation++
		}
	}
	for _, t := range c.tasks {
		if t.owner == m && (t.target == m || waits) {
			a.Active = append(a.Active, t.id)
		} else if t.standby == m {
			a.Standby = append(a.Standby, t.id)
		}
	}
	return a
}

// membership is a process's view of the group. It implements stream.Membership.
type membership struct {
	*process
	generation topiclog.Generation
	assignment group.Assignment
	// applied is the generation of the last assignment that the thread has carried out.
	applied int32
	// confirmed is when the last heartbeat with a good answer was sent.
	confirmed time.Time
	// held is the assignment that the thread has carried out, under topology.
	held     group.Assignment
	topology topology
}

func (m *membership) keepAlive() {
	for {
		if m.generation.MemberID == "" {
			var id string
			if m.Call(context.Background(), heartbeat, func() error { id = m.coordinator.join(m.id, m.topology); return nil }) == nil {
				m.generation.MemberID = id
			}
		}
		m.heartbeat(context.Background())
		applied := m.applied
		m.wait(heartbeatInterval, func() bool { return m.applied != applied })
	}
}

func (m *membership) heartbeat(ctx context.Context) {
	id, applied, sent := m.generation.MemberID, m.applied, m.now
	topology, held := m.topology, m.held.Active
	var generation int32
	var assignment group.Assignment
	err := m.Call(ctx, heartbeat, func() error {
		if known := m.coordinator.member(id); known != nil {
			m.coordinator.follow(known, topology, held)
			assignment = m.coordinator.hear(known, applied)
			generation = m.coordinator.generation
		}
		return nil
	})
	switch {
	case err != nil || id == "" || id != m.generation.MemberID:
	case generation == 0:
		m.tracef("%s learns that it was evicted", m.id)
		m.happened["eviction"]++
		m.generation, m.assignment, m.held.Active = topiclog.Generation{}, group.Assignment{Epoch: m.assignment.Epoch + 1}, nil
	case topology.deployment != m.topology.deployment:
	case generation >= m.generation.ID:
		assignment.Epoch = m.assignment.Epoch
		m.generation.ID, m.assignment, m.confirmed = generation, assignment, sent
	}
}

// deploy moves the member to another topology. A grant that the thread has not carried out is void.
func (m *membership) deploy(next topology, heirs func([]plan.TaskID) []plan.TaskID) {
	m.topology, m.held.Active, m.held.Standby = next, heirs(m.held.Active), heirs(m.held.Standby)
	if m.assignment.Epoch == m.held.Epoch {
		m.assignment = m.held
	} else {
		m.assignment = group.Assignment{Epoch: m.assignment.Epoch}
	}
}

// until sends heartbeats until the member is in a state that will do, or has lost the tasks of epoch.
func (m *membership) until(ctx context.Context, epoch int64, willDo func() bool) error {
	for epoch == m.assignment.Epoch {
		if willDo() || ctx.Err() != nil {
			return ctx.Err()
		}
		m.heartbeat(ctx)
	}
	return group.ErrLost
}

func (m *membership) Generation(ctx context.Context, epoch int64) (topiclog.Generation, error) {
	err := m.until(ctx, epoch, func() bool { return true })
	return m.generation, err
}

func (m *membership) Refresh(ctx context.Context, epoch int64, stale topiclog.Generation) error {
	return m.until(ctx, epoch, func() bool { return m.generation != stale })
}

func (m *membership) Confirm(ctx context.Context, epoch int64) error {
	return m.until(ctx, epoch, func() bool { return m.now.Sub(m.confirmed) < m.coordinator.sessionTimeout/2 })
}

func (m *membership) Restored(plan.TaskID) {}
