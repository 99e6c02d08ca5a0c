package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
)

// opening finds out, off the thread, where new tasks stand in Kafka. That can
// take as long as a dead owner's transaction takes to time out.
type opening struct {
	active  []*activeTask
	standby []*standbyTask
	cancel  context.CancelFunc

	committed          map[kafka.Partition]kafka.Committed
	inputs, changelogs map[string]kafka.Extent
	// readable ends each input where another producer's open transaction begins.
	readable map[string]kafka.Extent
}

// openCreated starts an opening for the tasks that need one, unless it is under way.
func (m *TaskManager) openCreated() {
	next := &opening{}
	for _, t := range m.active {
		if t.phase == created {
			next.active = append(next.active, t)
		}
	}
	for _, t := range m.standby {
		if !t.reading {
			next.standby = append(next.standby, t)
		}
	}
	if old := m.opening; old != nil {
		if slices.Equal(old.active, next.active) && slices.Equal(old.standby, next.standby) {
			return
		}
		old.cancel()
	}
	if m.opening = nil; len(next.active)+len(next.standby) == 0 {
		return
	}

	var ctx context.Context
	ctx, next.cancel = context.WithCancel(m.ctx)
	m.opening = next
	epoch, delay := m.epoch, m.backoff()
	go func() {
		defer next.cancel()
		err := kafka.Sleep(ctx, delay)
		if err == nil {
			err = next.ask(ctx, m.env, epoch)
		}
		if err == nil {
			err = next.awaitVersions(ctx, m.env.Swaps)
		}
		m.post(func() error { return m.opened(next, err) })
	}()
}

// ask keeps to an order that leaves no transaction of an earlier owner unseen.
// Fencing ends one that was ours. Stable offsets wait out one that could still
// commit. Only then is the changelog's end sure to cover all that was committed.
func (o *opening) ask(ctx context.Context, env *Environment, epoch int64) error {
	var partitions []kafka.Partition
	var inputs, changelogs []string
	for _, t := range o.active {
		// An evicted instance must not fence the task's new owner.
		if err := env.Member.Confirm(ctx, epoch); err != nil {
			return err
		}
		if err := t.producer.fence(ctx); err != nil {
			return err
		}
		partitions = append(partitions, t.inputs...)
		changelogs = appendChangelogs(changelogs, t.State)
	}
	for _, t := range o.standby {
		changelogs = appendChangelogs(changelogs, t.State)
	}
	for topic := range kafka.ByTopic(partitions) {
		inputs = append(inputs, topic)
	}

	return env.Cluster.Persist(ctx, "finding out where new tasks stand", func() (err error) {
		if len(partitions) > 0 {
			o.committed, err = env.Cluster.Committed(ctx, true, partitions)
		}
		if err == nil {
			o.readable, err = env.Cluster.Extents(ctx, kafka.LastStable, inputs...)
		}
		if err == nil {
			o.inputs, err = env.Cluster.Extents(ctx, kafka.HighWatermark, inputs...)
		}
		if err == nil {
			o.changelogs, err = env.Cluster.Extents(ctx, kafka.HighWatermark, changelogs...)
		}
		return err
	})
}

func appendChangelogs(topics []string, states *task.StateManager) []string {
	for _, store := range states.Stores {
		if !slices.Contains(topics, store.Changelog.Topic) {
			topics = append(topics, store.Changelog.Topic)
		}
	}
	return topics
}

// opened runs on the thread, with the result of ask.
func (m *TaskManager) opened(o *opening, err error) error {
	if m.opening != o {
		return nil
	}
	m.opening = nil
	if errors.Is(err, kafka.ErrNoTopic) {
		return fmt.Errorf("%w\n  it was deleted while the application ran; create it, and start again", err)
	} else if err != nil {
		return m.recover(o.active, err)
	}

	for _, t := range o.standby {
		if err := m.changelogs.Register(t.State, o.changelogs, true); err != nil {
			return err
		}
		t.reading = true
	}
	for _, t := range o.active {
		if err := m.position(t, o); err != nil {
			return err
		}
		if err := m.changelogs.Register(t.State, o.changelogs, false); err != nil {
			return err
		}
		t.phase, t.since = restoring, time.Now()
		// A store that is up to date still has its last transaction's marker to read.
		if remaining := m.changelogs.Remaining(t.State); remaining > int64(len(t.State.Stores)) {
			m.log.Info("Restoring task", "task", t.ID.String(), "offsets", remaining)
		}
	}
	return nil
}
