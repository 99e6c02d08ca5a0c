package global

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// Thread is the one goroutine that writes the globals.
type Thread struct {
	settings config.Settings
	cluster  topiclog.Log
	db       *state.DB
	consumer *StateConsumer
	update   *UpdateTask

	loaded, done chan struct{}
	// failure is what Run returned.
	failure error
	// turn admits one swap at a time, so that no other swap changes the versions during a rebuild.
	turn chan struct{}

	// mu lets other goroutines read the thread's plan, versions and Kafka client, and start rebuilds.
	mu sync.Mutex
	// context is a copy of update.Context for other goroutines. It has no Plugins, since only the thread may use those.
	context task.Context
	// life is the context of the rebuilds. Run cancels it with end, so that no rebuild outlives the thread.
	life     context.Context
	end      context.CancelFunc
	rebuilds sync.WaitGroup
}

// NewThread returns a Thread, whose Run must be called. It takes ownership of taskContext, whose plan may have no globals.
func NewThread(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context) (*Thread, error) {
	t := newThread(settings, cluster, db, maps.Clone(versions), taskContext)
	if len(taskContext.Plan.Globals) == 0 {
		return t, nil
	}
	return t, t.connect("global")
}

func newThread(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context) *Thread {
	update := updateTaskOn(settings, cluster, db, versions, taskContext, time.Now)
	update.mail, update.woken = make(chan job, 1), make(chan struct{}, 1)
	update.publishStatus()
	t := &Thread{
		settings: settings, cluster: cluster, db: db, consumer: NewStateConsumer(nil, update, settings, time.Now), update: update,
		loaded: make(chan struct{}), done: make(chan struct{}), turn: make(chan struct{}, 1), context: *taskContext,
	}
	t.life, t.end = context.WithCancel(context.Background())
	return t
}

// connect gives the thread a Kafka client, unless it has one.
func (t *Thread) connect(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.consumer.consumer != nil {
		return nil
	}
	consumer, err := t.cluster.Consumer(name)
	if err == nil {
		t.consumer.consumer = consumer
	}
	return err
}

// running returns the task context, without its Plugins, and the plugin versions that the thread runs now.
func (t *Thread) running() (task.Context, plugin.Versions) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.context, t.update.Versions
}

// ConsumeGlobals returns a StateConsumer of a pipeline's globals, for a caller that drives it without a Thread. The
// caller must Initialize it. It takes ownership of taskContext.
func ConsumeGlobals(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context, now func() time.Time) (*StateConsumer, error) {
	consumer, err := cluster.Consumer("global")
	if err != nil {
		return nil, err
	}
	return NewStateConsumer(consumer, updateTaskOn(settings, cluster, db, versions, taskContext, now), settings, now), nil
}

func updateTaskOn(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context, now func() time.Time) *UpdateTask {
	return NewUpdateTask(UpdateTaskConfig{
		Context:  taskContext,
		Versions: versions,
		Cache:    db.NewCache(),
		Feed: func(ctx context.Context, topic string) (state.Feed, error) {
			return describeFeed(ctx, cluster, topic)
		},
		FailOnInvalidOffset: settings.FailOnInvalidGlobalOffset,
		AcceptDataLoss:      settings.AcceptDataLoss,
		Now:                 now,
	})
}

func describeFeed(ctx context.Context, cluster topiclog.Log, topic string) (feed state.Feed, err error) {
	err = cluster.Persist(ctx, "looking up topic "+topic, func() error {
		extents, err := cluster.ExistingExtents(ctx, topiclog.LastStable, topic)
		if err != nil {
			return err
		}
		if _, exists := extents[topic]; !exists {
			return fmt.Errorf("topic %q: %w", topic, topiclog.ErrNoTopic)
		}
		configs, err := cluster.TopicConfigs(ctx, topic)
		feed = state.Feed{Topic: topic, Origin: extents[topic].ID, Partitions: extents[topic].Partitions, TombstoneRetention: topiclog.TombstoneRetention(configs[topic])}
		feed.Expires = feed.TombstoneRetention == 0 && topiclog.Expires(configs[topic]) && cluster.DeletesByAge()
		return err
	})
	return feed, err
}

// Loaded is closed once every global has reached the end that it had at the start.
func (t *Thread) Loaded() <-chan struct{} { return t.loaded }

// Run loads the globals and keeps them up to date until ctx ends.
func (t *Thread) Run(ctx context.Context) error {
	defer close(t.done)
	err := t.consumer.Initialize(ctx)
	if err == nil {
		err = t.load(ctx)
	}
	// The stores of earlier recipes are deleted only now. If the load had failed, going back to one would need no reload.
	if err == nil && !t.update.rebuilding {
		err = t.db.RemoveClosedGlobals()
	}
	if err == nil {
		close(t.loaded)
	}
	for err == nil {
		if err = ctx.Err(); err == nil {
			err = t.step(ctx)
		}
	}
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	t.mu.Lock()
	t.end()
	t.mu.Unlock()
	t.rebuilds.Wait()
	t.failure = errors.Join(err, t.consumer.Close())
	return t.failure
}

// step calls PollAndUpdate, and then runs the job in the mail, if there is one. With no globals, it waits for a job.
func (t *Thread) step(ctx context.Context) error {
	if len(t.update.tables) == 0 {
		t.consumer.remaining = 0
		select {
		case work := <-t.update.mail:
			return work(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := t.consumer.PollAndUpdate(ctx); err != nil || len(t.update.mail) == 0 {
		return err
	}
	return (<-t.update.mail)(ctx)
}

func (t *Thread) load(ctx context.Context) error {
	if len(t.update.tables) == 0 {
		return nil
	}
	log := t.update.Context.Log
	total, started := t.consumer.Remaining(), time.Now()
	if total > 0 {
		progress := logging.NewProgress(log, "Loading global state", total)
		defer progress.Finish()
		for t.consumer.Remaining() > 0 {
			if err := errors.Join(t.step(ctx), ctx.Err()); err != nil {
				return err
			}
			progress.Set(max(0, total-t.consumer.Remaining()))
		}
	}
	log.Info("Loaded global state", "offsets", total, "took", time.Since(started).Round(time.Millisecond))
	return nil
}
