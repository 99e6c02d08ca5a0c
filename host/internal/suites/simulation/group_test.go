package simulation

import (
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
// its owner has closed it, or has been evicted. Beyond that it places tasks at random.

const (
	heartbeat         memory.Request = "heartbeat"
	heartbeatInterval                = 500 * time.Millisecond
)

type coordinator struct {
	*scheduler
	sessionTimeout time.Duration
	generation     int32
	members        []*member
	tasks          []*placement
	joins          int
}

type member struct {
	id, processID string
	heard         time.Time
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
func (c *coordinator) join(processID string) string {
	c.remove(func(m *member) bool { return m.processID == processID })
	c.joins++
	c.members = append(c.members, &member{id: strconv.Itoa(c.joins), processID: processID, heard: c.now})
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

func (c *coordinator) rebalance() {
	c.generation++
	for _, t := range c.tasks {
		if !slices.Contains(c.members, t.owner) {
			t.owner = nil
		}
		if len(c.members) == 0 || slices.Contains(c.members, t.target) && c.chance(0.6) {
			continue
		}
		t.target, t.standby, t.movedIn = pick(c.scheduler, c.members...), pick(c.scheduler, c.members...), c.generation
	}
}

// hear answers a member that has carried out the assignment of the generation applied.
func (c *coordinator) hear(m *member, applied int32) (a group.Assignment) {
	m.heard = c.now
	for _, t := range c.tasks {
		if t.owner != t.target && (t.owner == nil || t.owner == m && applied >= t.movedIn) {
			t.owner = t.target
			c.generation++
		}
	}
	for _, t := range c.tasks {
		if t.owner == m && t.target == m {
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
}

func (m *membership) keepAlive() {
	for {
		if m.generation.MemberID == "" {
			var id string
			if m.Call(context.Background(), heartbeat, func() error { id = m.coordinator.join(m.id); return nil }) == nil {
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
	var generation int32
	var assignment group.Assignment
	err := m.Call(ctx, heartbeat, func() error {
		if known := m.coordinator.member(id); known != nil {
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
		m.generation, m.assignment = topiclog.Generation{}, group.Assignment{Epoch: m.assignment.Epoch + 1}
	case generation >= m.generation.ID:
		assignment.Epoch = m.assignment.Epoch
		m.generation.ID, m.assignment, m.confirmed = generation, assignment, sent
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
