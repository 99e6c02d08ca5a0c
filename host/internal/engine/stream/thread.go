package stream

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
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
	// queries is separate from mail, because each round runs all the mail, but gives queries only a limited time.
	queries chan func()
	done    chan struct{}
	// commitWanted asks for an early commit. atCommit holds the functions to run after the next commit.
	commitWanted atomic.Bool
	atCommit     []func()

	status atomic.Pointer[ThreadStatus]

	// reportWanted makes the next commit include every progress report that has changed.
	reportWanted bool
	// backlog says that the last round left work undone.
	backlog bool

	lastPoll, lastCommit, lastProgress, lastReport time.Time
	// hurryUntil is when the thread stops using hurriedCommitInterval.
	hurryUntil time.Time
}

// newThread takes ownership of taskContext. Once ctx ends, the thread no longer waits for the broker.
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
		reporter: reporter{sent: map[string]*sentReports{}},
	}
	t.lastCommit = env.Now()
	t.publishStatus(t.lastCommit)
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

// do is like post, but waits until work is done or the thread has stopped.
func (t *thread) do(work func() error) {
	finished := make(chan error, 1)
	t.post(func() error {
		err := work()
		t.publishStatus(t.env.Now())
		finished <- err
		return err
	})
	select {
	case err := <-finished:
		// The error stops the thread. Wait for that, because the thread holds its tasks until then.
		if err != nil {
			<-t.done
		}
	case <-t.done:
	}
}

// afterCommit runs work on the thread right after an early commit, when no
// store holds anything uncommitted.
func (t *thread) afterCommit(ctx context.Context, withReports bool, work func()) error {
	finished := make(chan struct{})
	t.post(func() error {
		t.reportWanted = t.reportWanted || withReports
		t.atNextCommit(func() {
			work()
			close(finished)
		})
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

// atNextCommit is like afterCommit, but is called on the thread itself, and does not wait.
func (t *thread) atNextCommit(work func()) {
	t.atCommit = append(t.atCommit, work)
	t.commitWanted.Store(true)
}

// run loops until stop is cancelled or an error occurs. Either way it then commits what it can.
func (t *thread) run(stop context.Context) (err error) {
	defer context.AfterFunc(stop, t.consumer.Wake)()
	for err == nil && stop.Err() == nil {
		err = t.runOnce()
	}
	return errors.Join(err, t.close())
}

func (t *thread) close() error {
	defer close(t.done)
	err := t.tasks.close()
	t.consumer.Close()
	t.taskContext.Plugins.Close()
	return err
}

// runOnce is one round of the loop: fetch, answer other goroutines, process, and commit if that is due.
func (t *thread) runOnce() (err error) {
	// Polling only seldom while there is a backlog is what bounds the memory for input.
	if now := t.env.Now(); !t.backlog || t.tasks.inOrder || now.Sub(t.lastPoll) >= t.env.Settings.Poll {
		wait := max(0, min(t.env.Settings.Poll, t.untilCommit(now)))
		if t.backlog || len(t.mail)+len(t.queries) > 0 {
			wait = 0
		}
		if err := t.tasks.poll(wait, t.backlog); err != nil {
			return err
		}
		t.lastPoll = t.env.Now()
	}
	for range len(t.mail) {
		if err := (<-t.mail)(); err != nil {
			return err
		}
	}

	t.answerQueries()

	now, starting := t.env.Now(), t.tasks.starting()
	if committed, err := t.tasks.startRestored(now); err != nil {
		return err
	} else if committed {
		// Restart the commit interval: a broker delays a transaction that begins right after the previous one.
		t.lastCommit = t.env.Now()
		// The new tasks' first records have already waited for the start, so commit their results early. A user who has
		// set a long commit interval wants few commits, though.
		if t.env.Settings.CommitInterval <= earlyCommitInterval {
			t.hurryUntil = t.lastCommit.Add(hurrySpell)
		}
	}
	// Under inOrder, no task processes a record until every task has had a fetch.
	if starting && t.tasks.inOrder {
		t.backlog = true
		return nil
	}
	if t.backlog, err = t.tasks.process(now); err != nil {
		return err
	}
	return t.upkeep(t.env.Now())
}

func (t *thread) untilCommit(now time.Time) time.Duration {
	interval := max(t.env.Settings.CommitInterval, time.Millisecond)
	if t.commitWanted.Load() || now.Before(t.tasks.cautiousUntil) {
		interval = min(interval, earlyCommitInterval)
	}
	if hold := t.taskContext.Rollout.Hold; !t.backlog && (now.Before(t.hurryUntil) || len(hold.Repartitions) > 0) {
		interval = min(interval, hurriedCommitInterval)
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
		t.tasks.logLongWaits()
	}
	t.tasks.followSenders()
	t.tasks.proveQuiet(now)
	// Under exactly-once, progress reports are visible only when the transaction ends, so the commit sends them.
	if t.tasks.inOrder || t.env.Settings.Guarantee == config.AtLeastOnce && now.Sub(t.lastReport) >= reportInterval {
		t.lastReport = now
		t.backlog = t.tasks.reportProgress(now, t.tasks.inOrder) || t.backlog
	}
	cacheFull := !t.tasks.cache.Trim()
	if !cacheFull && !t.tasks.steps.reached() && t.untilCommit(now) > 0 {
		return nil
	}
	return t.commit(now, cacheFull)
}

// commit commits, and then runs the work that waited for a commit. If checkpointAll is set, every store begins a
// checkpoint.
func (t *thread) commit(now time.Time, checkpointAll bool) error {
	t.commitWanted.Store(false)
	t.tasks.reportProgress(now, t.reportWanted || now.Before(t.hurryUntil))
	t.reportWanted = false
	if err := t.tasks.commit(); err != nil {
		return err
	}
	// Counting from the commit's end leaves time to process even when commits are slow.
	t.lastCommit = t.env.Now()
	waiting := t.atCommit
	t.atCommit = nil
	for _, work := range waiting {
		work()
	}
	t.tasks.purger.purge(t.tasks.ctx, t.env, now)
	err := t.tasks.checkpoint(now, checkpointAll)
	t.tasks.cache.Trim()
	return err
}
