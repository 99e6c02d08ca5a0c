package global

import "time"

// Status is a snapshot of the global thread. One that is stuck takes no new ones.
type Status struct {
	At time.Time
	// Tables is indexed like Plan.Globals, and empty before the stores are open.
	Tables []TableStatus
}

// TableStatus is how far one global has come.
type TableStatus struct {
	Loaded bool
	// Lag counts the offsets left to read.
	Lag int64
}

// Status returns the last snapshot. Any goroutine may call it.
func (t *Thread) Status() Status { return *t.update.status.Load() }

func (u *UpdateTask) publishStatus() {
	status := &Status{At: time.Now()}
	for _, g := range u.tables {
		status.Tables = append(status.Tables, TableStatus{Loaded: g.served, Lag: g.remaining(g.ends)})
	}
	u.status.Store(status)
}
