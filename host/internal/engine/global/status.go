package global

import (
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Status is a snapshot of the global thread. A thread that is stuck publishes no new snapshot, so At grows old.
type Status struct {
	At   time.Time
	Plan *plan.Plan
	// Tables is indexed like Plan.Globals, and empty before the stores are open.
	Tables []TableStatus
}

// TableStatus is how far one global has come.
type TableStatus struct {
	Name   string
	Loaded bool
	// Lag counts the offsets left to read.
	Lag int64
}

// Status returns the last snapshot. Any goroutine may call it.
func (t *Thread) Status() Status {
	status := *t.update.status.Load()
	// A thread with no globals sleeps, and is not stuck.
	if len(status.Plan.Globals) == 0 {
		status.At = time.Now()
	}
	return status
}

func (u *UpdateTask) publishStatus() {
	status := &Status{At: time.Now(), Plan: u.Context.Plan}
	for _, g := range u.tables {
		status.Tables = append(status.Tables, TableStatus{Name: g.sub.Stores[0].Name, Loaded: g.served, Lag: g.remaining(g.ends)})
	}
	u.status.Store(status)
}
