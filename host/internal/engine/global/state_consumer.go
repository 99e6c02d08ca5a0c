package global

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// StateConsumer feeds an UpdateTask from every partition of the global topics.
// It is in no group, and commits nothing: the stores hold their own offsets.
type StateConsumer struct {
	consumer            topiclog.Consumer
	task                *UpdateTask
	poll, flushInterval time.Duration
	now                 func() time.Time

	lastFlush, lastLook time.Time
	remaining           int64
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
	polled, err := s.consumer.Poll(ctx, s.poll)
	if err != nil {
		return err
	}
	rebuilt := map[string]bool{}
	for _, fetched := range polled {
		switch {
		case rebuilt[fetched.Topic]:
		case fetched.Invalid != nil:
			var offsets Offsets
			offsets, err = s.task.Rebuild(ctx, fetched.Topic, fetched.Invalid)
			s.seek(offsets)
			rebuilt[fetched.Topic] = true
		case s.task.Scatters(fetched):
			var offsets Offsets
			offsets, err = s.task.LoadScattered(ctx, fetched.Topic)
			s.seek(offsets)
			rebuilt[fetched.Topic] = true
		default:
			err = s.task.Update(ctx, fetched)
		}
		if err != nil {
			return err
		}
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

// Close closes the consumer and then the task.
func (s *StateConsumer) Close() error {
	s.consumer.Close()
	return s.task.Close()
}
