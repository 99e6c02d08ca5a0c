package group

import "slices"

// chooseStandbys gives each stateful task its standbys, on members other than its runner. A standby goes to a rack with
// the fewest copies of the task, and there preferably to a member that already has its state. Moving a standby costs a
// restore, so standbys are balanced only once every active task is at its target (inPlace).
func chooseStandbys(placements []*placement, threads []int, racks []string, wanted int, inPlace bool) {
	wanted = min(wanted, len(threads)-1)
	load := standbyLoad{threads: threads, racks: racks, count: make([]int, len(threads))}
	stateful := slices.DeleteFunc(slices.Clone(placements), func(t *placement) bool { return !t.stateful })
	// Standbys that have state are counted first, so that new ones go where there is room.
	for _, mayBeNew := range []bool{false, true} {
		for _, t := range stateful {
			for len(t.standbys) < wanted {
				candidates := load.candidates(t, nobody)
				i := t.bestReplicaAmong(candidates)
				if i == nobody && !mayBeNew {
					break
				} else if i == nobody {
					i = load.lightest(candidates)
				}
				t.standbys = append(t.standbys, i)
				load.count[i]++
			}
		}
	}
	if inPlace {
		// First move the standbys that have not caught up, which lose the least by moving.
		load.evenOut(stateful, func(r replica) bool { return !r.caughtUp })
		load.evenOut(stateful, func(replica) bool { return true })
	}
}

// bestReplicaAmong returns the one of members that has the best state for t, or nobody. A member that has the task
// assigned comes before one with state left on disk, and then the least lag wins.
func (t *placement) bestReplicaAmong(members []int) int {
	for _, open := range []bool{true, false} {
		for _, r := range t.replicas {
			if r.open == open && slices.Contains(members, r.member) {
				return r.member
			}
		}
	}
	return nobody
}

// standbyLoad counts the standbys of each member. Balancing minimises the sum of count²/threads over the members, which
// is least when the counts are in proportion to the threads.
type standbyLoad struct {
	threads, count []int
	racks          []string
}

// cheaper reports whether member a's nth standby adds less to that sum than b's mth.
func (l standbyLoad) cheaper(a, n, b, m int) bool {
	return (2*n-1)*l.threads[b] < (2*m-1)*l.threads[a]
}

// candidates lists the members that have no copy of t, in the racks that have the fewest copies. leaving is a member
// whose standby is about to move, and so is not counted, or nobody.
func (l standbyLoad) candidates(t *placement, leaving int) (members []int) {
	holders := slices.DeleteFunc(append([]int{t.runner}, t.standbys...), func(i int) bool { return i == leaving })
	fewest := len(holders)
	for i, rack := range l.racks {
		copies := 0
		for _, holder := range holders {
			if l.racks[holder] == rack {
				copies++
			}
		}
		switch {
		case copies > fewest || slices.Contains(holders, i):
		case copies < fewest:
			members, fewest = append(members[:0], i), copies
		default:
			members = append(members, i)
		}
	}
	return members
}

// lightest returns the best of members for a further standby.
func (l standbyLoad) lightest(members []int) int {
	best := members[0]
	for _, i := range members[1:] {
		if l.cheaper(i, l.count[i]+1, best, l.count[best]+1) {
			best = i
		}
	}
	return best
}

// evenOut moves standbys to less loaded members. It terminates because every move lowers standbyLoad's sum.
func (l standbyLoad) evenOut(tasks []*placement, movable func(replica) bool) {
	for moved := true; moved; {
		moved = false
		for _, t := range tasks {
			for n, from := range t.standbys {
				if !movable(t.replicaOn(from)) {
					continue
				}
				if to := l.lightest(l.candidates(t, from)); l.cheaper(to, l.count[to]+1, from, l.count[from]) {
					t.standbys[n] = to
					l.count[from]--
					l.count[to]++
					moved = true
				}
			}
		}
	}
}
