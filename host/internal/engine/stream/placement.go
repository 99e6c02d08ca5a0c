package stream

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// place divides the tasks of a among the threads, whose last assignments are previous. A task stays on its thread,
// whether active or standby, unless that leaves one thread with two more active tasks than another.
func place(a group.Assignment, previous []group.Assignment) []group.Assignment {
	next := make([]group.Assignment, len(previous))
	holder := map[plan.TaskID]int{}
	for i, held := range previous {
		next[i].Epoch = a.Epoch
		for _, id := range slices.Concat(held.Active, held.Standby) {
			holder[id] = i
		}
	}
	active := func(i int) *[]plan.TaskID { return &next[i].Active }
	standby := func(i int) *[]plan.TaskID { return &next[i].Standby }

	spread := func(tasks []plan.TaskID, list func(int) *[]plan.TaskID) {
		var fresh []plan.TaskID
		for _, id := range tasks {
			if i, held := holder[id]; held {
				*list(i) = append(*list(i), id)
			} else {
				fresh = append(fresh, id)
			}
		}
		// Sorting groups the tasks by subtopology, so dealing them out in turn spreads each subtopology evenly.
		slices.SortFunc(fresh, plan.TaskID.Compare)
		for _, id := range fresh {
			least, _ := extremes(len(next), list)
			*list(least) = append(*list(least), id)
		}
	}
	spread(a.Active, active)
	spread(a.Standby, standby)

	for {
		least, most := extremes(len(next), active)
		from := next[most].Active
		if len(from)-len(next[least].Active) < 2 {
			return next
		}
		next[least].Active, next[most].Active = append(next[least].Active, from[len(from)-1]), from[:len(from)-1]
	}
}

func extremes(threads int, list func(int) *[]plan.TaskID) (least, most int) {
	for i := range threads {
		if len(*list(i)) < len(*list(least)) {
			least = i
		}
		if len(*list(i)) > len(*list(most)) {
			most = i
		}
	}
	return least, most
}
