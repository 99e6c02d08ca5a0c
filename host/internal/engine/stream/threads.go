package stream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// stopTimeout is how long a stopping process waits for the broker to take its last commit.
const stopTimeout = 20 * time.Second

// Threads is the stream threads of a process. It implements group.Host.
type Threads struct {
	// environment is the one that every thread has reached.
	environment atomic.Pointer[Environment]
	threads     []*thread
	giveUp      context.CancelFunc
	// held is each thread's part of the last assignment.
	mu       sync.Mutex
	held     []group.Assignment
	assigned atomic.Bool
	blocked  atomic.Pointer[string]
}

// NewThreads makes a thread for each of contexts. The caller must call Run, which also closes the threads.
func NewThreads(env *Environment, contexts []*task.Context) (*Threads, error) {
	ctx, giveUp := context.WithCancel(context.Background())
	s := &Threads{giveUp: giveUp, held: make([]group.Assignment, len(contexts))}
	s.environment.Store(env)
	for i, taskContext := range contexts {
		t, err := newThread(ctx, env, i+1, taskContext)
		if err != nil {
			giveUp()
			return nil, err
		}
		s.threads = append(s.threads, t)
	}
	return s, nil
}

// Environment returns the environment of the plan that every thread has reached.
func (s *Threads) Environment() *Environment { return s.environment.Load() }

// Run returns when ctx has ended or a thread has failed, and all have committed and closed.
func (s *Threads) Run(ctx context.Context) error {
	defer s.giveUp()
	threads, stop := errgroup.WithContext(ctx)
	replays := s.newReplayFeeder()
	threads.Go(func() error { return replays.run(stop) })
	for _, t := range s.threads {
		threads.Go(func() error { return t.run(stop) })
	}
	threads.Go(func() error { return s.removeUnusedState(stop) })
	threads.Go(func() error {
		s.watchStarts(stop)
		return nil
	})

	stopped := make(chan struct{})
	defer close(stopped)
	context.AfterFunc(stop, func() {
		select {
		case <-stopped:
		case <-time.After(stopTimeout):
			s.giveUp()
		}
	})
	err := threads.Wait()
	if errors.Is(err, context.Canceled) {
		// Not wrapped: this is a failure, not the stop that was asked for.
		return errors.New("gave up on the last commit, since the broker did not answer; nothing is lost, and the work since the commit before will be done again: " + err.Error())
	}
	return err
}

func (s *Threads) removeUnusedState(ctx context.Context) error {
	delay := s.Environment().Settings.StateCleanupDelay
	ticker := time.NewTicker(min(time.Minute, max(delay/2, 100*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			// Without an assignment, it is unknown which tasks this instance will get back, so keep their state.
			if !s.assigned.Load() {
				continue
			}
			if err := s.Environment().DB.RemoveUnused(now.Add(-delay)); err != nil {
				return err
			}
		}
	}
}

func (s *Threads) each(work func(i int, t *thread)) {
	var all sync.WaitGroup
	for i, t := range s.threads {
		all.Go(func() { work(i, t) })
	}
	all.Wait()
}

// Positions implements group.Host.
func (s *Threads) Positions() map[plan.TaskID]int64 {
	env := s.Environment()
	stores := env.DB.Positions()
	positions := map[plan.TaskID]int64{}
	for _, sub := range env.Plan.Subtopologies {
		for partition := range env.Layout().Tasks[sub.ID] {
			for _, store := range sub.Stores {
				if position, local := stores[state.ID{Name: store.Name, Partition: partition}]; local {
					positions[plan.TaskID{Subtopology: sub.ID, Partition: partition}] += position
				}
			}
		}
	}
	return positions
}

// Assign implements group.Host. Every thread releases its old tasks before any adopts new ones, since a task may move
// between two threads.
func (s *Threads) Assign(_ context.Context, a group.Assignment) {
	s.mu.Lock()
	s.held = place(a, s.held)
	held := slices.Clone(s.held)
	s.mu.Unlock()
	s.each(func(i int, t *thread) { t.do(func() error { return t.tasks.release(held[i]) }) })
	s.each(func(i int, t *thread) { t.do(func() error { return t.tasks.adopt(held[i]) }) })
	s.assigned.Store(true)
}

// Release commits and closes every task. It must not run concurrently with Assign.
func (s *Threads) Release() {
	s.mu.Lock()
	epoch := s.held[0].Epoch
	s.mu.Unlock()
	s.Assign(context.Background(), group.Assignment{Epoch: epoch})
}

// Lost implements group.Host.
func (s *Threads) Lost(context.Context) {
	s.assigned.Store(false)
	s.each(func(_ int, t *thread) { t.do(t.tasks.lose) })
}

// Commit has every thread commit early, and returns their combined Standing. If withReports is set, the commits include
// every progress report that has changed.
func (s *Threads) Commit(ctx context.Context, withReports bool) Standing {
	assigned, standings := s.assigned.Load(), make([]atomic.Pointer[Standing], len(s.threads))
	s.each(func(i int, t *thread) {
		// A thread that does not answer leaves its standing nil.
		_ = t.afterCommit(ctx, withReports, func() { standings[i].Store(new(t.tasks.standing())) })
	})
	all := Standing{assigned, assigned}
	for i := range standings {
		one := cmp.Or(standings[i].Load(), &Standing{})
		all = Standing{all.CaughtUp && one.CaughtUp, all.Finished && one.Finished}
	}
	return all
}

// OpenWindows counts the open windows of the running tasks.
func (s *Threads) OpenWindows() int64 {
	var total atomic.Int64
	s.eachRunning(func(t *activeTask) error {
		count, err := t.OpenWindows()
		total.Add(count)
		return err
	})
	return total.Load()
}

// ReleaseUpdates has the running tasks emit the updates that they hold back, and reports whether there are any.
func (s *Threads) ReleaseUpdates() bool {
	var released atomic.Bool
	s.eachRunning(func(t *activeTask) error {
		found, err := t.ReleaseUpdates()
		released.CompareAndSwap(false, found)
		return err
	})
	return released.Load()
}

// eachRunning calls visit for each running task, on its thread.
func (s *Threads) eachRunning(visit func(*activeTask) error) {
	s.each(func(_ int, t *thread) {
		t.do(func() error {
			for _, a := range t.tasks.active {
				if a.phase != running {
					continue
				}
				if err := visit(a); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
