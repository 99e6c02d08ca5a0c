package stream

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// ChangelogReader applies changelogs to the stores of restoring tasks and
// standbys. It shares the thread's polls with the running tasks, and never waits.
type ChangelogReader struct {
	env      *Environment
	consumer topiclog.Consumer
	log      *slog.Logger
	reading  map[topiclog.Partition]*changelog
}

type changelog struct {
	store *task.LoggedStore
	// end is the high watermark when reading began, or the last stable offset of a later fetch if that is higher.
	end int64
}

func newChangelogReader(env *Environment, consumer topiclog.Consumer, log *slog.Logger) *ChangelogReader {
	return &ChangelogReader{env: env, consumer: consumer, log: log, reading: map[topiclog.Partition]*changelog{}}
}

// Register starts to read the changelogs of states, which the caller must have checked for lost records. A store whose
// local copy does not match its changelog is wiped and rebuilt. If follow is set, as for a standby, reading continues
// past the changelogs' current ends.
func (r *ChangelogReader) Register(states *task.StateManager, changelogs map[string]commits.Changelog, extents map[string]topiclog.Extent, follow bool) error {
	for _, store := range states.Stores {
		p, now := store.Changelog, r.env.Now()
		bounds := extents[p.Topic].Partitions[p.Number]
		feed := state.Feed{
			Topic:              p.Topic,
			Origin:             changelogs[p.Topic].Origin(),
			Partitions:         map[int32]state.Bounds{p.Number: bounds},
			TombstoneRetention: r.env.Topics.tombstoneRetention(p.Topic),
		}
		cause := store.Mismatch(feed, now)
		if store.Diverged {
			cause = cmp.Or(cause, p.String()+" was truncated")
		}
		store.Diverged = false
		if cause != "" {
			r.log.Warn("Rebuilding a store from its changelog", "store", store.ID.String(), "cause", cause)
			if err := store.Wipe(); err != nil {
				return err
			}
		}
		store.Resume(feed, now)
		r.reading[p] = &changelog{store: store, end: bounds.End}
		if offset := store.Offset(p.Number); follow || offset < bounds.End {
			r.consumer.Expect(p.Topic, extents[p.Topic].ID)
			r.consumer.Assign(p, offset, bounds.End)
		}
	}
	return nil
}

// Unregister stops reading the changelogs of states.
func (r *ChangelogReader) Unregister(states *task.StateManager) {
	for _, store := range states.Stores {
		r.consumer.Unassign(store.Changelog)
		delete(r.reading, store.Changelog)
	}
}

// Remaining is how many offsets the stores of states have left to read.
func (r *ChangelogReader) Remaining(states *task.StateManager) (remaining int64) {
	for _, store := range states.Stores {
		if c := r.reading[store.Changelog]; c != nil {
			remaining += max(0, c.end-store.Offset(store.ID.Partition))
		}
	}
	return remaining
}

// Apply writes the records fetched from a registered changelog to its store. If fetched.Invalid is set, the caller must
// register the store again.
func (r *ChangelogReader) Apply(fetched topiclog.Fetched) error {
	c := r.reading[fetched.Partition]
	if c == nil {
		return nil
	}
	if fetched.Invalid != nil {
		c.store.Diverged = !errors.Is(fetched.Invalid, topiclog.ErrRecreated)
		return nil
	}
	for _, record := range fetched.Records {
		if err := c.store.Apply(record.Key, record.Value); err != nil {
			return fmt.Errorf("cannot restore store %s from %s offset %d: %w", c.store.ID.Name, fetched.Partition, record.Offset, err)
		}
	}
	c.store.Advance(fetched.Number, fetched.Next)
	c.end = max(c.end, fetched.End)
	r.env.Stats.RestoredRecords.Add(int64(len(fetched.Records)))
	return nil
}
