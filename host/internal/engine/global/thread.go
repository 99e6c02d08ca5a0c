package global

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	consumer *StateConsumer
	update   *UpdateTask
	log      *slog.Logger
	loaded   chan struct{}
	swapper
}

// NewThread returns a Thread, which must be Run. It takes over taskContext.
func NewThread(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context) (*Thread, error) {
	consumer, err := ConsumeGlobals(settings, cluster, db, versions, taskContext, time.Now)
	if err != nil {
		return nil, err
	}
	update := consumer.task
	update.publishStatus()
	update.mail = make(chan func() error, 1)
	swaps := swapper{turn: make(chan struct{}, 1), mail: update.mail, done: make(chan struct{}), wake: consumer.consumer.Wake}
	swaps.newConsumer = func(cfg UpdateTaskConfig) (*StateConsumer, error) {
		cfg.Cache = db.NewCache()
		consumer, err := cluster.Consumer("rebuild")
		return NewStateConsumer(consumer, NewUpdateTask(cfg), settings, time.Now), err
	}
	return &Thread{update: update, consumer: consumer, log: taskContext.Log, loaded: make(chan struct{}), swapper: swaps}, nil
}

// ConsumeGlobals returns the StateConsumer of a pipeline's globals, which must be initialized. It takes over taskContext.
func ConsumeGlobals(settings config.Settings, cluster topiclog.Log, db *state.DB, versions plugin.Versions, taskContext *task.Context, now func() time.Time) (*StateConsumer, error) {
	consumer, err := cluster.Consumer("global")
	if err != nil {
		return nil, err
	}
	update := NewUpdateTask(UpdateTaskConfig{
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
	return NewStateConsumer(consumer, update, settings, now), nil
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
	return errors.Join(err, t.consumer.Close())
}

func (t *Thread) load(ctx context.Context) error {
	total, started := t.consumer.Remaining(), time.Now()
	if total > 0 {
		progress := logging.NewProgress(t.log, "Loading global state", total)
		defer progress.Finish()
		for t.consumer.Remaining() > 0 {
			if err := errors.Join(t.step(ctx), ctx.Err()); err != nil {
				return err
			}
			progress.Set(max(0, total-t.consumer.Remaining()))
		}
	}
	t.log.Info("Loaded global state", "offsets", total, "took", time.Since(started).Round(time.Millisecond))
	return nil
}
