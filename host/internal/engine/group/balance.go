package group

import (
	"cmp"
	"math"
	"slices"
)

// chooseTargets sets each task's target. The targets form the balanced assignment that moves the fewest
// tasks away from their homes.
//
// Balanced means that each member's number of tasks, both in total and of each subtopology, is in proportion to its
// threads, rounded up or down.
func chooseTargets(placements []*placement, threads []int) {
	var rows [][]*placement
	for i, t := range placements {
		if i == 0 || t.id.Subtopology != placements[i-1].id.Subtopology {
			rows = append(rows, nil)
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], t)
	}
	table := newQuotaTable(rows, threads)
	table.evenOut()
	for s, row := range rows {
		surplus := make([]int, len(threads))
		for i, c := range table.cells[s] {
			surplus[i] = c.home - c.quota()
		}
		moveSurplus(row, surplus)
	}
}

// quotaTable decides how many tasks of each subtopology each member gets: which of the proportional shares are rounded
// up. That is a minimum-cost flow problem. Each subtopology starts with its own cheapest rounding. Round-ups are then
// passed between members along the cheapest paths, until every member's total is within its bounds.
type quotaTable struct {
	// cells is indexed by subtopology, then member.
	cells [][]quotaCell
	// total, least and most are indexed by member.
	total, least, most []int
}

// quotaCell is one member's share of one subtopology's tasks.
type quotaCell struct {
	floor int
	// fractional says that the share is not a whole number, up that it is rounded up, and cost what rounding up costs.
	fractional, up bool
	cost           int
	// home counts the tasks whose home is this member. warmed is what home will be once the present warm-ups have ended.
	home, warmed int
}

func (c quotaCell) quota() int {
	if c.up {
		return c.floor + 1
	}
	return c.floor
}

// The costs of rounding a share up. A move always outweighs an abandoned warm-up, which only breaks ties.
const (
	statefulMoveCost  = 2 << 16
	statelessMoveCost = 1 << 16
	lostWarmupCost    = 1
)

func newQuotaTable(rows [][]*placement, threads []int) *quotaTable {
	allThreads, allTasks := 0, 0
	for _, n := range threads {
		allThreads += n
	}
	q := &quotaTable{total: make([]int, len(threads))}
	order := make([]int, len(threads))
	for _, row := range rows {
		allTasks += len(row)
		cells := newQuotaRow(row, threads, allThreads)
		spare := len(row)
		for i, c := range cells {
			spare -= c.floor
			q.total[i] += c.floor
			order[i] = i
		}
		excess := func(i int) int { return q.total[i]*allThreads - allTasks*threads[i] }
		slices.SortStableFunc(order, func(a, b int) int {
			return cmp.Or(
				trueFirst(cells[a].fractional, cells[b].fractional),
				cmp.Compare(cells[a].cost, cells[b].cost),
				cmp.Compare(excess(a), excess(b)))
		})
		for _, i := range order[:spare] {
			cells[i].up = true
			q.total[i]++
		}
		q.cells = append(q.cells, cells)
	}
	for _, n := range threads {
		q.least = append(q.least, allTasks*n/allThreads)
		q.most = append(q.most, (allTasks*n+allThreads-1)/allThreads)
	}
	return q
}

func newQuotaRow(row []*placement, threads []int, allThreads int) []quotaCell {
	cells := make([]quotaCell, len(threads))
	for _, t := range row {
		if t.home == nobody {
			continue
		}
		cells[t.home].home++
		if t.warming != nobody {
			cells[t.warming].warmed++
		} else {
			cells[t.home].warmed++
		}
	}
	moveCost := statelessMoveCost
	if row[0].stateful {
		moveCost = statefulMoveCost
	}
	for i := range cells {
		c := &cells[i]
		c.floor = len(row) * threads[i] / allThreads
		c.fractional = len(row)*threads[i]%allThreads != 0
		if c.home <= c.floor {
			c.cost += moveCost
		}
		if c.warmed <= c.floor {
			c.cost += lostWarmupCost
		}
	}
	return cells
}

// evenOut brings every total within its bounds. Such a rounding always exists.
func (q *quotaTable) evenOut() {
	for q.pass(q.most) {
	}
	for q.pass(q.least) {
	}
}

// pass takes one round-up from a member above its bound to one below it, by
// the cheapest chain of exchanges (Bellman-Ford). It reports whether it could.
func (q *quotaTable) pass(bound []int) bool {
	const unreached = math.MaxInt
	type hop struct{ cost, row, from int }
	best := make([]hop, len(bound))
	for i := range best {
		best[i] = hop{cost: unreached, from: nobody}
		if q.total[i] > bound[i] {
			best[i].cost = 0
		}
	}
	for improved := true; improved; {
		improved = false
		for s, cells := range q.cells {
			giver := hop{cost: unreached, row: s}
			for i, c := range cells {
				if c.up && best[i].cost != unreached && best[i].cost-c.cost < giver.cost {
					giver.cost, giver.from = best[i].cost-c.cost, i
				}
			}
			if giver.cost == unreached {
				continue
			}
			for i, c := range cells {
				if c.fractional && !c.up && giver.cost+c.cost < best[i].cost {
					best[i] = hop{giver.cost + c.cost, s, giver.from}
					improved = true
				}
			}
		}
	}

	taker, cheapest := nobody, unreached
	for i, h := range best {
		if q.total[i] < bound[i] && h.cost < cheapest {
			taker, cheapest = i, h.cost
		}
	}
	if taker == nobody {
		return false
	}
	for i := taker; best[i].from != nobody; i = best[i].from {
		h := best[i]
		q.cells[h.row][i].up, q.cells[h.row][h.from].up = true, false
		q.total[i]++
		q.total[h.from]--
	}
	return true
}

// moveSurplus sets the targets within one subtopology. surplus is each member's tasks at home, minus its quota. Members
// with a negative surplus take tasks from the others, starting with the tasks whose state they have.
func moveSurplus(row []*placement, surplus []int) {
	type offer struct {
		task *placement
		replica
	}
	var offers []offer
	for _, t := range row {
		t.target = t.home
		for _, r := range t.replicas {
			if surplus[r.member] < 0 {
				offers = append(offers, offer{t, r})
			}
		}
	}
	movable := func(t *placement) bool {
		return t.target == t.home && (t.home == nobody || surplus[t.home] > 0)
	}
	move := func(t *placement, to int) {
		if t.home != nobody {
			surplus[t.home]--
		}
		surplus[to]++
		t.target = to
	}

	slices.SortStableFunc(offers, func(a, b offer) int {
		return cmp.Or(
			trueFirst(a.caughtUp, b.caughtUp),
			trueFirst(a.task.owner == nobody, b.task.owner == nobody),
			trueFirst(a.task.warming == a.member, b.task.warming == b.member),
			cmp.Compare(a.lag, b.lag))
	})
	for _, o := range offers {
		if movable(o.task) && surplus[o.member] < 0 {
			move(o.task, o.member)
		}
	}

	// Of the rest, tasks that are not running move first, then small ones.
	rest := slices.Clone(row)
	slices.SortStableFunc(rest, func(a, b *placement) int {
		return cmp.Or(trueFirst(a.owner == nobody, b.owner == nobody), cmp.Compare(a.end, b.end))
	})
	for _, t := range rest {
		if movable(t) {
			move(t, slices.Index(surplus, slices.Min(surplus)))
		}
	}
}
