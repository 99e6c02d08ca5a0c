package stream

import (
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const statusInterval = 100 * time.Millisecond

var phaseNames = [...]string{created: "created", restoring: "restoring", running: "running"}

// TaskStatus is a snapshot of one task.
type TaskStatus struct {
	ID      plan.TaskID
	Standby bool
	// Phase is created, restoring or running. A standby that has caught up is running.
	Phase string
	Since time.Time
	// RestoreRemaining counts the changelog offsets left to read, and
	// RestoreTotal the most that were left in this restore.
	RestoreRemaining, RestoreTotal int64
	// Inputs is empty unless an active task is running.
	Inputs     []task.Input
	Watermarks []task.Watermark
	// producerHeld means that the task's producer is waiting for an earlier transaction with its id to end.
	producerHeld bool
}

// ThreadStatus is a snapshot of one thread. A stuck thread takes no new snapshots, so At falls behind.
type ThreadStatus struct {
	At time.Time
	// Plan is the plan that the task ids refer to.
	Plan  *plan.Plan
	Tasks []TaskStatus
}

// Status returns the last snapshot of each thread, and whether the group has
// given the process its tasks.
func (s *Threads) Status() (threads []ThreadStatus, assigned bool) {
	assigned = s.assigned.Load()
	for _, t := range s.threads {
		threads = append(threads, *t.status.Load())
	}
	return threads, assigned
}

func (t *thread) publishStatus(now time.Time) {
	m, status := t.tasks, &ThreadStatus{At: now, Plan: t.env.Plan}
	for _, a := range m.active {
		entry := TaskStatus{ID: a.ID, Phase: phaseNames[a.phase], Since: a.since, RestoreRemaining: m.changelogs.Remaining(a.State)}
		entry.producerHeld = a.producer.Held()
		if a.phase == running {
			entry.Inputs, entry.Watermarks = slices.Collect(a.Inputs()), a.Watermarks()
		}
		status.Tasks = append(status.Tasks, entry)
	}
	for _, s := range m.standby {
		entry := TaskStatus{ID: s.ID, Standby: true, Phase: phaseNames[created], RestoreRemaining: m.changelogs.Remaining(s.State)}
		if s.reading {
			entry.Phase = phaseNames[restoring]
			if s.loaded {
				entry.Phase = phaseNames[running]
			}
		}
		status.Tasks = append(status.Tasks, entry)
	}
	totals := map[plan.TaskID]int64{}
	if before := t.status.Load(); before != nil {
		for _, entry := range before.Tasks {
			totals[entry.ID] = entry.RestoreTotal
		}
	}
	for i := range status.Tasks {
		if entry := &status.Tasks[i]; entry.Phase == phaseNames[restoring] {
			entry.RestoreTotal = max(totals[entry.ID], entry.RestoreRemaining)
		}
	}
	t.status.Store(status)
}
