package global

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// StateConsumer feeds an UpdateTask from every partition of the global topics.
// It is in no group, and commits nothing: the stores hold their own offsets.
type StateConsumer struct {
	// consumer is nil in a Thread that has had no globals yet.
	consumer            topiclog.Consumer
	task                *UpdateTask
	poll, flushInterval time.Duration
	now                 func() time.Time

	lastFlush, lastLook time.Time
	remaining           int64
	// polled is the part of the last poll that is not applied yet, because of an interruption.
	polled []topiclog.Fetched
}

// NewStateConsumer returns a StateConsumer that owns c and task.
func NewStateConsumer(c topiclog.Consumer, task *UpdateTask, settings config.Settings, now func() time.Time) *StateConsumer {
	return &StateConsumer{consumer: c, task: task, poll: settings.Poll, flushInterval: settings.CommitInterval, now: now}
}

// Initialize initializes the task, and seeks to the offsets that it returns.
func (s *StateConsumer) Initialize(ctx context.Context) error {
	offsets, err := s.task.Initialize(ctx)
	if err != nil {
		return err
	}
	s.seek(offsets)
	s.lastFlush, s.lastLook = s.now(), s.now()
	s.remaining, err = s.task.Serve(time.Time{})
	return err
}

func (s *StateConsumer) seek(offsets Offsets) {
	for partition, bounds := range offsets {
		s.consumer.Assign(partition, bounds.Start, bounds.End)
	}
}

// Remaining is how many offsets are left before every global has loaded.
func (s *StateConsumer) Remaining() int64 { return s.remaining }

// PollAndUpdate polls once, hands the records to the task, and flushes if the
// commit interval has passed.
func (s *StateConsumer) PollAndUpdate(ctx context.Context) error {
	var err error
	if len(s.polled) == 0 {
		if s.polled, err = s.consumer.Poll(ctx, s.poll); err != nil {
			return err
		}
	}
	if err := s.update(ctx); errors.Is(err, errInterrupted) {
		return nil
	} else if err != nil {
		return err
	}
	if now := s.now(); now.Sub(s.lastLook) >= lookInterval {
		s.lastLook = now
		offsets, err := s.task.FollowChanges(ctx)
		if err != nil {
			return err
		}
		s.seek(offsets)
	}
	if s.remaining, err = s.task.Serve(s.consumer.Heard()); err != nil {
		return err
	}

	if now := s.now(); now.Sub(s.lastFlush) >= s.flushInterval {
		s.lastFlush = now
		return s.task.FlushState()
	}
	return nil
}

// update applies the fetches in s.polled. After an error or an interruption, s.polled keeps what was not applied.
func (s *StateConsumer) update(ctx context.Context) error {
	for len(s.polled) > 0 {
		fetched := &s.polled[0]
		var offsets Offsets
		var err error
		switch {
		case fetched.Invalid != nil:
			offsets, err = s.task.Rebuild(ctx, fetched.Topic, fetched.Invalid)
		case s.task.Scatters(*fetched):
			offsets, err = s.task.LoadScattered(ctx, fetched.Topic)
		default:
			err = s.task.Update(ctx, *fetched)
		}
		switch {
		case err != nil:
			next := s.task.table(fetched.Topic).store.Offset(fetched.Number)
			fetched.Records = slices.DeleteFunc(fetched.Records, func(r *kgo.Record) bool { return r.Offset < next })
			return err
		case offsets != nil:
			s.forget(fetched.Topic)
			s.seek(offsets)
		default:
			s.polled = s.polled[1:]
		}
	}
	s.polled = nil
	return s.task.interruption()
}

func (s *StateConsumer) forget(topic string) {
	s.polled = slices.DeleteFunc(s.polled, func(f topiclog.Fetched) bool { return f.Topic == topic })
}

// drop stops reading g's topic.
func (s *StateConsumer) drop(g *table) {
	s.forget(g.topic)
	for number := range g.ends {
		s.consumer.Unassign(topiclog.Partition{Topic: g.topic, Number: number})
	}
}

// Close closes the consumer and then the task.
func (s *StateConsumer) Close() error {
	if s.consumer != nil {
		s.consumer.Close()
	}
	return s.task.Close()
}
