package stream

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func TestPlacementIsWholeBalancedAndSticky(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		held := make([]group.Assignment, rapid.IntRange(1, 5).Draw(t, "threads"))
		for range 4 {
			var a group.Assignment
			for i, role := range rapid.SliceOfN(rapid.IntRange(0, 2), 0, 20).Draw(t, "roles") {
				if id := (plan.TaskID{Subtopology: i % 2, Partition: int32(i / 2)}); role == 1 {
					a.Active = append(a.Active, id)
				} else if role == 2 {
					a.Standby = append(a.Standby, id)
				}
			}
			held = place(a, held)

			var active, standby []plan.TaskID
			var counts []int
			for _, part := range held {
				active, standby, counts = append(active, part.Active...), append(standby, part.Standby...), append(counts, len(part.Active))
			}
			if !sameTasks(active, a.Active) || !sameTasks(standby, a.Standby) || slices.Max(counts)-slices.Min(counts) > 1 {
				t.Fatalf("%v was placed as %v", a, held)
			}
			for i, again := range place(a, held) {
				if !sameTasks(again.Active, held[i].Active) || !sameTasks(again.Standby, held[i].Standby) {
					t.Fatalf("the same assignment moved %v to %v", held[i], again)
				}
			}
		}
	})
}

func sameTasks(a, b []plan.TaskID) bool {
	return reflect.DeepEqual(slices.SortedFunc(slices.Values(a), plan.TaskID.Compare), slices.SortedFunc(slices.Values(b), plan.TaskID.Compare))
}
