package group

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A task's number means something only under its topology. So while members that run different
// deployments hold tasks, the leader moves none and gives out none. Each member carries its
// own over to the new topology by itself, where they have the same partitions as before.

// Topology is what a member runs.
type Topology struct {
	Hash  string
	Tasks []TaskInfo
	// Deployment numbers it among those of the application.
	Deployment int64
}

// change is a Topology that waits for its turn between rebalances.
type change struct {
	Topology
	heirs   func([]plan.TaskID) []plan.TaskID
	cutOver func()
	done    chan struct{}
}

// Deploy moves the member to another topology. It calls cutOver between two calls to the
// host, which must then hold the heirs of its tasks and no others. It returns false,
// having called nothing, if the member has stopped.
func (m *Member) Deploy(next Topology, heirs func([]plan.TaskID) []plan.TaskID, cutOver func()) bool {
	c := &change{next, heirs, cutOver, make(chan struct{})}
	m.update(func() { m.change = c })
	for {
		m.mu.Lock()
		stopped, changed := m.stopped && m.change == c, m.changed
		m.mu.Unlock()
		if stopped {
			return false
		}
		select {
		case <-c.done:
			return true
		case <-changed:
		}
	}
}

func (m *Member) apply(c *change) {
	defer close(c.done)
	c.cutOver()
	m.update(func() {
		m.cfg.Topology, m.change, m.grown = c.Topology, nil, nil
		m.profile, m.rejoin = newProfile(m.cfg), "the pipeline has changed"
		m.held = share{Active: c.heirs(m.held.Active), Standby: c.heirs(m.held.Standby), Warmup: c.heirs(m.held.Warmup)}
		restored := c.heirs(slices.Collect(maps.Keys(m.restored)))
		clear(m.restored)
		for _, id := range restored {
			m.restored[id] = true
		}
	})
}

// splitBehind sets apart the applicants that will follow the others to a newer topology.
func splitBehind(applicants []applicant) (current, behind []applicant) {
	var newest applicant
	for _, a := range applicants {
		if a.Follows && a.Deployment > newest.Deployment {
			newest = a
		}
	}
	for _, a := range applicants {
		retired := len(a.Profile.Layout) == 0
		if a.Follows && (retired || a.Deployment < newest.Deployment && a.Profile.TopologyHash != newest.Profile.TopologyHash) {
			behind = append(behind, a)
		} else {
			current = append(current, a)
		}
	}
	return current, behind
}

// unmoved is the share that leaves a member as it is.
func (s subscription) unmoved() share { return share{Active: s.Held.Active, Standby: s.Held.Standby} }

// Followers lists the processes in a group that take part in deployments.
func Followers(ctx context.Context, client kmsg.Requestor, id string) (processes []string, err error) {
	described, err := describe(ctx, client, id)
	if described.Protocol != "" && described.Protocol != protocolName {
		return nil, err
	}
	for _, m := range described.Members {
		// During a rebalance the coordinator tells nothing of a member but its ids.
		if s, _, err := decodeSubscription(m.ProtocolMetadata); m.InstanceID != nil && (err != nil || s.Follows) {
			processes = append(processes, *m.InstanceID)
		}
	}
	return processes, err
}
