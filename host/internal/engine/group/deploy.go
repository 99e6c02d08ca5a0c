package group

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A task's id has a meaning only within its topology. So while a member that is behind a deployment still holds active
// tasks, the leader moves no task and assigns none. Each member carries its own tasks over to the new topology, where
// they have the same partitions as before.

// Topology is what a member runs.
type Topology struct {
	Hash  string
	Tasks []TaskInfo
	// Deployment is the number of the application's deployment that brought this topology.
	Deployment int64
}

// change is a call to Deploy that waits for Run's goroutine, which applies it between rebalances.
type change struct {
	Topology
	heirs   func([]plan.TaskID) []plan.TaskID
	cutOver func()
	done    chan struct{}
}

// Deploy moves the member to another topology. heirs maps tasks of the old topology to those that replace them. Deploy
// has cutOver called between two calls to the Host, which must then hold the heirs of its tasks and no others. It
// returns false, having called nothing, if the member has stopped.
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
		m.cfg.Topology, m.change, m.nextProfile = c.Topology, nil, nil
		m.profile, m.rejoin = newProfile(m.cfg), "the pipeline has changed"
		m.held = share{Active: c.heirs(m.held.Active), Standby: c.heirs(m.held.Standby), Warmup: c.heirs(m.held.Warmup)}
		restored := c.heirs(slices.Collect(maps.Keys(m.restored)))
		clear(m.restored)
		for _, id := range restored {
			m.restored[id] = true
		}
	})
}

// splitBehind separates the applicants that follow deployments, but do not run the newest topology yet, or run none.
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

// unmoved returns the share that leaves a member with the active and standby tasks that it holds.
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
