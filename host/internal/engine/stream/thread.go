package stream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// earlyCommitInterval is the least time between commits that were asked for.
	earlyCommitInterval = 100 * time.Millisecond
	progressInterval    = 5 * time.Second
)

var errStopped = errors.New("the stream thread has stopped")

// thread is one goroutine with its consumer, producer, plugin instances and tasks.
type thread struct {
	env         *Environment
	tasks       *TaskManager
	consumer    topiclog.Consumer
	taskContext *task.Context

	mail chan func() error
	// queries is apart from mail, which is never kept waiting.
	queries chan func()
	done    chan struct{}
	// commitWanted asks for an early commit, and atCommit waits for it.
	commitWanted atomic.Bool
	atCommit     []func()

	status atomic.Pointer[ThreadStatus]

	lastPoll, lastCommit, lastProgress time.Time
}

// newThread takes over taskContext. Once ctx ends, the thread no longer waits for the broker.
func newThread(ctx context.Context, env *Environment, number int, taskContext *task.Context) (*thread, error) {
	consumer, err := env.Cluster.Consumer(fmt.Sprintf("consumer-%d", number))
	if err != nil {
		return nil, err
	}
	log, cache := env.Log.With("thread", number), env.DB.NewCache()
	creator, err := newActiveTaskCreator(ctx, env, taskContext, cache, number, log)
	if err != nil {
		consumer.Close()
		return nil, err
	}
	t := &thread{env: env, consumer: consumer, taskContext: taskContext, mail: make(chan func() error, 64), queries: make(chan func(), 256), done: make(chan struct{})}
	t.tasks = &TaskManager{
		ctx: ctx, env: env, creator: creator, changelogs: newChangelogReader(env, consumer, log),
		consumer: consumer, cache: cache, log: log, post: t.post, readers: map[topiclog.Partition]*activeTask{},
	}
	t.publishStatus(time.Now())
	return t, nil
}

// post has the thread run work soon. An error from work ends the thread.
func (t *thread) post(work func() error) {
	select {
	case t.mail <- work:
		t.consumer.Wake()
	case <-t.done:
	}
}

// do is post, and waits until work is done or the thread has stopped.
func (t *thread) do(work func() error) {
	finished := make(chan error, 1)
	t.post(func() error {
		err := work()
		t.publishStatus(time.Now())
		finished <- err
		return err
	})
	select {
	case err := <-finished:
		// The thread still holds its tasks until it has stopped.
		if err != nil {
			<-t.done
		}
	case <-t.done:
	}
}

// afterCommit runs work on the thread right after an early commit, when no
// store holds anything uncommitted.
func (t *thread) afterCommit(ctx context.Context, work func()) error {
	finished := make(chan struct{})
	t.post(func() error {
		t.atCommit = append(t.atCommit, work, func() { close(finished) })
		t.commitWanted.Store(true)
		return nil
	})
	select {
	case <-finished:
		return nil
	case <-t.done:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run works until stop ends or an error does. Either way it commits what it can.
func (t *thread) run(stop context.Context) (err error) {
	defer close(t.done)
	defer context.AfterFunc(stop, t.consumer.Wake)()
	t.lastCommit = time.Now()
	for backlog := false; err == nil && stop.Err() == nil; {
		backlog, err = t.runOnce(backlog)
	}
	err = errors.Join(err, t.tasks.close())
	t.consumer.Close()
	t.taskContext.Plugins.Close()
	return err
}

func (t *thread) runOnce(backlog bool) (bool, error) {
	// Not polling while there is work at hand is what bounds the memory for input.
	if now := time.Now(); !backlog || now.Sub(t.lastPoll) >= t.env.Settings.Poll {
		wait := max(0, min(t.env.Settings.Poll, t.untilCommit(now)))
		if backlog || len(t.mail)+len(t.queries) > 0 {
			wait = 0
		}
		if err := t.tasks.poll(wait); err != nil {
			return false, err
		}
		t.lastPoll = time.Now()
	}
	for range len(t.mail) {
		if err := (<-t.mail)(); err != nil {
			return false, err
		}
	}

	t.answerQueries()

	now := time.Now()
	if err := t.tasks.startRestored(now); err != nil {
		return false, err
	}
	backlog, err := t.tasks.process(now)
	if err != nil {
		return false, err
	}
	return backlog, t.upkeep(time.Now())
}

func (t *thread) untilCommit(now time.Time) time.Duration {
	interval := max(t.env.Settings.CommitInterval, time.Millisecond)
	if t.commitWanted.Load() {
		interval = min(interval, earlyCommitInterval)
	}
	return interval - now.Sub(t.lastCommit)
}

func (t *thread) upkeep(now time.Time) error {
	if err := t.tasks.checkSends(); err != nil {
		return err
	}
	if now.Sub(t.status.Load().At) >= statusInterval {
		t.publishStatus(now)
	}
	if now.Sub(t.lastProgress) >= progressInterval {
		t.lastProgress = now
		t.tasks.logRestoring()
	}
	cacheFull := !t.tasks.cache.Trim()
	if !cacheFull && t.tasks.smallCommitsLeft == 0 && t.untilCommit(now) > 0 {
		return nil
	}

	t.commitWanted.Store(false)
	if err := t.tasks.commit(); err != nil {
		return err
	}
	// Counting from the commit's end leaves time to process even when commits are slow.
	t.lastCommit = time.Now()
	waiting := t.atCommit
	t.atCommit = nil
	for _, work := range waiting {
		work()
	}
	t.tasks.purger.purge(t.tasks.ctx, t.env, now)
	err := t.tasks.checkpoint(now, cacheFull)
	t.tasks.cache.Trim()
	return err
}
