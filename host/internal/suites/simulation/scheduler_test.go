package simulation

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// scheduler runs one routine or event at a time, and picks which by the seed. Its
// clock jumps ahead whenever nothing can run.
type scheduler struct {
	random   *rand.Rand
	now      time.Time
	routines []*routine
	events   []event
	current  *routine
	runnable []*routine
}

// routine is a coroutine of a process.
type routine struct {
	process *process
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool

	// It may go on at wakeAt, or once ready says so.
	wakeAt time.Time
	ready  func() bool
	done   bool
}

// event happens outside every process, so no freeze or kill holds it back.
type event struct {
	at  time.Time
	run func()
}

// killed unwinds the routines of a process.
type killed struct{}

func never() bool { return false }

func (s *scheduler) chance(p float64) bool { return s.random.Float64() < p }

func (s *scheduler) upTo(d time.Duration) time.Duration {
	return time.Duration(s.random.Int64N(int64(d)))
}

func pick[T any](s *scheduler, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *scheduler) after(d time.Duration, run func()) {
	at := s.now.Add(d)
	i, _ := slices.BinarySearchFunc(s.events, at, func(e event, at time.Time) int { return e.at.Compare(at) })
	s.events = slices.Insert(s.events, i, event{at, run})
}

func (s *scheduler) every(interval time.Duration, run func()) {
	s.after(interval, func() {
		run()
		s.every(interval, run)
	})
}

func (s *scheduler) spawn(p *process, work func()) *routine {
	r := &routine{process: p, ready: never}
	r.resume, r.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (killed{}) {
				panic(cause)
			}
		}()
		r.yield = yield
		work()
		r.done = true
	})
	s.routines = append(s.routines, r)
	return r
}

// wait suspends the current routine for d at most.
func (s *scheduler) wait(d time.Duration, ready func() bool) {
	r := s.current
	r.wakeAt, r.ready = s.now.Add(d), ready
	if !r.yield(struct{}{}) {
		panic(killed{})
	}
}

// stopRoutines ends the routines of p where they stand. No routine may call it.
func (s *scheduler) stopRoutines(p *process) {
	for _, r := range s.routines {
		if r.process == p {
			r.stop()
			r.done = true
		}
	}
}

// turn runs one event or routine, or moves the clock to the next that is due.
func (s *scheduler) turn() {
	s.routines = slices.DeleteFunc(s.routines, func(r *routine) bool { return r.done })
	if first := s.events[0]; !first.at.After(s.now) {
		s.events = s.events[1:]
		first.run()
		return
	}
	next := s.events[0].at
	s.runnable = s.runnable[:0]
	for _, r := range s.routines {
		wakeAt := r.wakeAt
		if r.process.frozenUntil.After(s.now) {
			wakeAt = r.process.frozenUntil
		} else if !wakeAt.After(s.now) || r.ready() {
			s.runnable = append(s.runnable, r)
		}
		if wakeAt.Before(next) {
			next = wakeAt
		}
	}
	if len(s.runnable) == 0 {
		s.now = next
		return
	}
	s.current = pick(s, s.runnable...)
	s.current.resume()
	s.current = nil
}
