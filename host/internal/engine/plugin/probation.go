package plugin

import (
	"sync"
	"sync/atomic"
	"time"
)

// Probation keeps the version before a new one at hand, so that a failure can
// be blamed on the record or on the new version. It is safe for concurrent use.
type Probation struct {
	// mu is never held while waiting, since a task holds several probations in any order.
	mu       sync.Mutex
	previous *Version
	ended    bool
	holds    int
	released sync.Cond
	// suspected is when a fault was last seen that is not yet judged, in epoch milliseconds.
	suspected atomic.Int64

	failOnce sync.Once
	failed   chan struct{}
	reason   error
}

// NewProbation starts a probation. Previous, which may be nil, must stay open until it has ended.
func NewProbation(previous *Version) *Probation {
	p := &Probation{previous: previous, failed: make(chan struct{})}
	p.released.L = &p.mu
	return p
}

// Hold keeps the probation from ending until release, and returns the previous
// version. When p is nil or has ended, it returns nil and there is nothing to release.
func (p *Probation) Hold() (previous *Version, release func()) {
	if p == nil {
		return nil, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.previous == nil {
		return nil, nil
	}
	p.holds++
	return p.previous, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.holds--
		p.released.Broadcast()
	}
}

// Suspect notes a fault. It must recur before it is judged, which for a timeout takes long.
func (p *Probation) Suspect() {
	if p != nil {
		p.suspected.Store(time.Now().UnixMilli())
	}
}

// Acquit notes that the record was to blame.
func (p *Probation) Acquit() { p.suspected.Store(0) }

// Fail notes that the new version was to blame.
func (p *Probation) Fail(reason error) {
	p.failOnce.Do(func() {
		p.reason = reason
		close(p.failed)
	})
}

// FailUnlessEnded is Fail, and reports whether it came in time.
func (p *Probation) FailUnlessEnded(reason error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.Fail(reason)
	}
	return !p.ended
}

// Failed is closed by Fail.
func (p *Probation) Failed() <-chan struct{} { return p.failed }

// Reason may be called once Failed is closed.
func (p *Probation) Reason() error { return p.reason }

// Pass ends the probation, unless it has failed, is held, or a fault within the last patience is still to be judged.
func (p *Probation) Pass(patience time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.failed:
		return false
	default:
	}
	if p.holds > 0 || time.Since(time.UnixMilli(p.suspected.Load())) < patience {
		return false
	}
	p.previous, p.ended = nil, true
	return true
}

// End ends the probation of a version that no longer runs, and returns once
// nothing holds the previous one. P may be nil.
func (p *Probation) End() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.previous, p.ended = nil, true
	for p.holds > 0 {
		p.released.Wait()
	}
}
