package group

import (
	"cmp"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// nobody takes the place of a member's index where there is no such member.
const nobody = -1

// taskSpec is what the assignor knows of a task besides what members report.
type taskSpec struct {
	id       plan.TaskID
	stateful bool
	// end is the sum of the end offsets of its changelogs.
	end int64
}

// replica is a member's local state for a task.
type replica struct {
	member int
	lag    int64
	// caughtUp says that the lag is small enough to run the task. All such replicas count as equally good.
	caughtUp bool
	// open says that the member has the task assigned, as active or standby, and not just state left on disk.
	open bool
}

// placement is what the assignor knows and decides about one task. Its ints are indexes of members, or nobody.
type placement struct {
	taskSpec
	// replicas is ordered by lag.
	replicas []replica
	// owner holds the task now. No one else may get it in this rebalance.
	owner int
	// home is where the task costs least to leave: with its owner, else with the member that it was released for, else
	// with the replica that lags least.
	home int
	// warming is the member that has been warming the task up. target is its member in the balanced assignment.
	warming, target int

	// runner is the member that is to run the task. If the task is withheld, its owner must first release it, and
	// runner gets it in the next rebalance.
	runner   int
	withheld bool
	standbys []int
}

// assign shares tasks out among members, each of which must know them all. It
// is a pure function of its arguments; tasks come in order of id, and the
// result is indexed like members.
//
// It finds the balanced assignment that is nearest to the present one. It then makes each move towards that assignment
// which does not leave a task waiting long for its state. Every move shortens the distance, so repeated rebalances
// reach the balanced assignment, and after that nothing moves.
func assign(tasks []taskSpec, members []subscription, p policy) []share {
	threads, racks := make([]int, len(members)), make([]string, len(members))
	for i, m := range members {
		threads[i], racks[i] = m.Profile.Threads, m.Profile.Rack
	}
	placements := survey(tasks, members, p)
	chooseTargets(placements, threads)
	inPlace := true
	for _, t := range placements {
		t.step(p)
		inPlace = inPlace && !t.withheld && t.runner == t.target
	}
	chooseStandbys(placements, threads, racks, p.Standbys, inPlace)
	warmups := chooseWarmups(placements, max(p.Warmups, 1))

	shares := make([]share, len(members))
	for _, t := range placements {
		if t.withheld {
			owner := &shares[t.owner]
			if owner.Release == nil {
				owner.Release = map[string]taskList{}
			}
			heir := members[t.runner].Profile.ProcessID
			owner.Release[heir] = append(owner.Release[heir], t.id)
			if t.stateful {
				t.standbys = append(t.standbys, t.runner)
			}
		} else {
			shares[t.runner].Active = append(shares[t.runner].Active, t.id)
		}
		for _, i := range t.standbys {
			shares[i].Standby = append(shares[i].Standby, t.id)
		}
		if warmups[t] {
			shares[t.target].Warmup = append(shares[t.target].Warmup, t.id)
		}
	}
	return shares
}

// survey gathers what members report, by task.
func survey(tasks []taskSpec, members []subscription, p policy) []*placement {
	placements := make([]*placement, len(tasks))
	byID := make(map[plan.TaskID]*placement, len(tasks))
	for i, spec := range tasks {
		placements[i] = &placement{taskSpec: spec, owner: nobody, home: nobody, warming: nobody}
		byID[spec.id] = placements[i]
	}
	each := func(ids taskList, visit func(*placement)) {
		for _, id := range ids {
			if t := byID[id]; t != nil {
				visit(t)
			}
		}
	}

	for i, m := range members {
		each(m.Held.Active, func(t *placement) {
			// An older claim comes from a member that missed a rebalance.
			if t.owner == nobody || members[t.owner].Generation < m.Generation {
				t.owner = i
			}
		})
		each(m.Held.Warmup, func(t *placement) { t.warming = i })
		for _, other := range members {
			each(other.Held.Release[m.Profile.ProcessID], func(t *placement) { t.home = i })
		}

		for n, id := range m.Stored {
			// A position beyond the end comes from a changelog that has since been recreated, so that state is useless.
			if t := byID[id]; t != nil && m.Positions[n] <= t.end {
				t.report(i).lag = t.end - m.Positions[n]
			}
		}
		each(slices.Concat(m.Held.Active, m.Held.Standby), func(t *placement) { t.report(i).open = true })
		// Trust a member that says it has caught up. Its positions are older than the end offsets, so on a busy
		// changelog the computed lag might never look small enough.
		each(m.Restored, func(t *placement) { t.report(i).caughtUp = true })
	}

	for _, t := range placements {
		if !t.stateful {
			t.replicas = nil
		}
		for n, r := range t.replicas {
			t.replicas[n].caughtUp = r.caughtUp || r.lag <= p.AcceptableLag
		}
		slices.SortStableFunc(t.replicas, func(a, b replica) int { return cmp.Compare(a.lag, b.lag) })
		switch {
		case t.owner != nobody:
			t.home = t.owner
		case t.home == nobody && len(t.replicas) > 0:
			t.home = t.replicas[0].member
		}
	}
	return placements
}

// report returns the replica of the member being surveyed, adding it if need be.
func (t *placement) report(member int) *replica {
	if n := len(t.replicas); n == 0 || t.replicas[n-1].member != member {
		t.replicas = append(t.replicas, replica{member: member, lag: t.end})
	}
	return &t.replicas[len(t.replicas)-1]
}

// replicaOn returns member's replica of the task. A member with no state lags by the whole changelog.
func (t *placement) replicaOn(member int) replica {
	for _, r := range t.replicas {
		if r.member == member {
			return r
		}
	}
	return replica{member: member, lag: t.end}
}

// step chooses the task's runner: its target, unless the task would have to wait there for its state.
func (t *placement) step(p policy) {
	there := t.replicaOn(t.target)
	ready := there.caughtUp || there.lag <= t.replicaOn(t.home).lag ||
		// A running task needs no warm-up if its target has little to restore. But a task whose owner died has waited
		// already, and goes where its state is.
		t.owner != nobody && there.lag <= p.AcceptableLag
	t.runner = t.home
	if ready || t.home == nobody {
		t.runner = t.target
	}
	t.withheld = t.owner != nobody && t.runner != t.owner
}

// chooseWarmups picks up to budget of the tasks that wait for their target to catch up: first those that are warming up
// already, then those that lag least. A target that has a standby of the task anyway does not use the budget.
func chooseWarmups(placements []*placement, budget int) map[*placement]bool {
	var waiting []*placement
	for _, t := range placements {
		if t.runner != t.target {
			waiting = append(waiting, t)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *placement) int {
		return cmp.Or(
			trueFirst(a.warming == a.target, b.warming == b.target),
			cmp.Compare(a.replicaOn(a.target).lag, b.replicaOn(b.target).lag))
	})
	chosen := map[*placement]bool{}
	for _, t := range waiting {
		switch {
		case slices.Contains(t.standbys, t.target):
			chosen[t] = true
		case budget > 0:
			budget--
			t.standbys = append(t.standbys, t.target)
			chosen[t] = true
		}
	}
	return chosen
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
