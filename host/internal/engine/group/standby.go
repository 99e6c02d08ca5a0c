package group

import "slices"

// chooseStandbys gives each stateful task its standbys, on members other than
// its runner, and for choice where its state already is. Moving a standby costs
// a restore, so they are evened out only once the active tasks are in place.
func chooseStandbys(placements []*placement, threads []int, wanted int, inPlace bool) {
	wanted = min(wanted, len(threads)-1)
	load := standbyLoad{threads: threads, count: make([]int, len(threads))}
	var stateful []*placement
	for _, t := range placements {
		if !t.stateful {
			continue
		}
		stateful = append(stateful, t)
		for _, open := range []bool{true, false} {
			for _, r := range t.replicas {
				if r.open == open && r.member != t.runner && len(t.standbys) < wanted {
					t.standbys = append(t.standbys, r.member)
					load.count[r.member]++
				}
			}
		}
	}
	for _, t := range stateful {
		for len(t.standbys) < wanted {
			i := load.lightest(t)
			t.standbys = append(t.standbys, i)
			load.count[i]++
		}
	}
	if inPlace {
		// A standby with nothing restored yet moves for free.
		load.evenOut(stateful, func(r replica) bool { return !r.caughtUp })
		load.evenOut(stateful, func(replica) bool { return true })
	}
}

// standbyLoad counts standbys by member. It seeks the least sum of
// count²/threads, which is reached when counts are in proportion to threads.
type standbyLoad struct {
	threads, count []int
}

// cheaper reports whether member a's nth standby adds less to that sum than b's mth.
func (l standbyLoad) cheaper(a, n, b, m int) bool {
	return (2*n-1)*l.threads[b] < (2*m-1)*l.threads[a]
}

// lightest returns the best member for a further standby of t, or nobody.
func (l standbyLoad) lightest(t *placement) int {
	best := nobody
	for i := range l.count {
		if (best == nobody || l.cheaper(i, l.count[i]+1, best, l.count[best]+1)) &&
			i != t.runner && !slices.Contains(t.standbys, i) {
			best = i
		}
	}
	return best
}

// evenOut ends because every move lowers the sum.
func (l standbyLoad) evenOut(tasks []*placement, movable func(replica) bool) {
	for moved := true; moved; {
		moved = false
		for _, t := range tasks {
			for n, from := range t.standbys {
				if !movable(t.replicaOn(from)) {
					continue
				}
				if to := l.lightest(t); to != nobody && l.cheaper(to, l.count[to]+1, from, l.count[from]) {
					t.standbys[n] = to
					l.count[from]--
					l.count[to]++
					moved = true
				}
			}
		}
	}
}
