package plugin

import (
	"maps"
	"sync"
	"time"
)

// Probation keeps the previous version of a plugin available while a new one is on trial. A record that fails can then
// be tried on the previous version, to see whether the record or the new version is to blame. It is safe for concurrent
// use.
type Probation struct {
	// mu is never held while waiting, since a task holds several probations in any order.
	mu       sync.Mutex
	previous *Version
	ended    bool
	holds    int
	released sync.Cond
	// suspected has the time of each caller's last fault, until that fault has been judged.
	suspected map[any]time.Time

	failOnce sync.Once
	failed   chan struct{}
	reason   error
}

// NewProbation starts a probation. The previous version may be nil. Otherwise it must stay open until the probation has
// ended.
func NewProbation(previous *Version) *Probation {
	p := &Probation{previous: previous, suspected: map[any]time.Time{}, failed: make(chan struct{})}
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

// Suspect notes a fault, which delays Pass. A fault is judged only when it happens again, and for a timeout that takes
// a long time.
func (p *Probation) Suspect(caller any) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.suspected[caller] = time.Now()
	}
}

// Acquit notes that the record was to blame for the caller's fault. The faults of other callers still stand.
func (p *Probation) Acquit(caller any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.suspected, caller)
}

// Fail notes that the new version was to blame.
func (p *Probation) Fail(reason error) {
	p.failOnce.Do(func() {
		p.reason = reason
		close(p.failed)
	})
}

// FailUnlessEnded calls Fail unless the probation has ended, and reports whether it did.
func (p *Probation) FailUnlessEnded(reason error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended {
		p.Fail(reason)
	}
	return !p.ended
}

// Failed returns a channel that Fail closes.
func (p *Probation) Failed() <-chan struct{} { return p.failed }

// Reason returns the error that was given to Fail. Call it only once Failed is closed.
func (p *Probation) Reason() error { return p.reason }

// Pass ends the probation, and reports whether it did. It does not if the probation has failed, if it is held, or if a
// fault that is more recent than maxFaultAge is still to be judged.
func (p *Probation) Pass(maxFaultAge time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.failed:
		return false
	default:
	}
	maps.DeleteFunc(p.suspected, func(_ any, at time.Time) bool { return time.Since(at) >= maxFaultAge })
	if p.holds > 0 || len(p.suspected) > 0 {
		return false
	}
	p.previous, p.ended = nil, true
	return true
}

// End ends the probation of a version that no longer runs, and waits until nothing holds the previous version. The
// receiver may be nil.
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
