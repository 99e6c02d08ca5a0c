package stream

import (
	"context"
	"errors"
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
	env     *Environment
	threads []*thread
	giveUp  context.CancelFunc
	// held is each thread's part of the last assignment.
	held     []group.Assignment
	assigned atomic.Bool
	blocked  atomic.Pointer[string]
}

// NewThreads makes a thread for each of contexts. They must be Run.
func NewThreads(env *Environment, contexts []*task.Context) (*Threads, error) {
	ctx, giveUp := context.WithCancel(context.Background())
	s := &Threads{env: env, giveUp: giveUp, held: make([]group.Assignment, len(contexts))}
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

// Run returns when ctx has ended or a thread has failed, and all have committed and closed.
func (s *Threads) Run(ctx context.Context) error {
	defer s.giveUp()
	threads, stop := errgroup.WithContext(ctx)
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
	delay := s.env.Settings.StateCleanupDelay
	ticker := time.NewTicker(min(time.Minute, max(delay/2, 100*time.Millisecond)))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			// Outside the group, no one can say which tasks will come back.
			if !s.assigned.Load() {
				continue
			}
			if err := s.env.DB.RemoveUnused(now.Add(-delay)); err != nil {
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
	stores := s.env.DB.Positions()
	positions := map[plan.TaskID]int64{}
	for _, sub := range s.env.Plan.Subtopologies {
		for partition := range s.env.Layout().Tasks[sub.ID] {
			for _, store := range sub.Stores {
				if position, local := stores[state.ID{Name: store.Name, Partition: partition}]; local {
					positions[plan.TaskID{Subtopology: sub.ID, Partition: partition}] += position
				}
			}
		}
	}
	return positions
}

// Assign implements group.Host. Every thread releases before any adopts, since
// a task may move between two of them.
func (s *Threads) Assign(_ context.Context, a group.Assignment) {
	s.held = place(a, s.held)
	s.each(func(i int, t *thread) { t.do(func() error { return t.tasks.release(s.held[i]) }) })
	s.each(func(i int, t *thread) { t.do(func() error { return t.tasks.adopt(s.held[i]) }) })
	s.assigned.Store(true)
}

// Lost implements group.Host.
func (s *Threads) Lost(context.Context) {
	s.assigned.Store(false)
	s.each(func(_ int, t *thread) { t.do(t.tasks.lose) })
}

// Commit has every thread commit early. It reports whether the process has its
// tasks, and they have done all that their committed input calls for.
func (s *Threads) Commit(ctx context.Context) (caughtUp bool) {
	var behind atomic.Bool
	behind.Store(!s.assigned.Load())
	s.each(func(_ int, t *thread) {
		err := t.afterCommit(ctx, func() {
			if !t.tasks.caughtUp() {
				behind.Store(true)
			}
		})
		if err != nil {
			behind.Store(true)
		}
	})
	return !behind.Load()
}
