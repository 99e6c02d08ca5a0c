package task

import (
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A store is checkpointed once a restore after a crash would have to read checkpointTail changelog records, or after
// checkpointInterval if it would have to read any.
const (
	checkpointTail     = 250_000
	checkpointInterval = 30 * time.Second
)

// LoggedStore is a store and its partition of the changelog.
type LoggedStore struct {
	*state.Store
	Changelog topiclog.Partition
	// Diverged says that the changelog was cut back below what the store has read of it.
	Diverged     bool
	checkpointed time.Time
}

// StateManager holds the stores of one task. It stays open when the task changes between standby and active, so that a
// promoted standby reads only the changelog's tail.
type StateManager struct {
	// Stores is indexed like Subtopology.Stores.
	Stores []*LoggedStore
}

// OpenStateManager opens the stores of one partition of sub.
func OpenStateManager(cache *state.Cache, sub *plan.Subtopology, partition int32, now time.Time) (*StateManager, error) {
	m := &StateManager{}
	return m, m.Reopen(cache, sub, partition, now)
}

func (s *LoggedStore) is(spec *plan.Store) bool {
	return s.ID.Name == spec.Name && s.Changelog.Topic == spec.Changelog
}

// HasStoresOf reports whether sub has exactly these stores.
func (m *StateManager) HasStoresOf(sub *plan.Subtopology) bool {
	return slices.EqualFunc(m.Stores, sub.Stores, (*LoggedStore).is)
}

// Release checkpoints and closes the stores that sub does not have.
func (m *StateManager) Release(sub *plan.Subtopology, now time.Time) error {
	var gone StateManager
	m.Stores = slices.DeleteFunc(m.Stores, func(store *LoggedStore) bool {
		stays := slices.ContainsFunc(sub.Stores, store.is)
		if !stays {
			gone.Stores = append(gone.Stores, store)
		}
		return !stays
	})
	defer gone.Close()
	return gone.Checkpoint(now, true)
}

// Reopen opens the stores of sub that are not open yet, after a Release. If it fails, it closes all.
func (m *StateManager) Reopen(cache *state.Cache, sub *plan.Subtopology, partition int32, now time.Time) error {
	for i, spec := range sub.Stores {
		options := state.Options{TTL: spec.Options.TTL, WallClock: spec.Options.WallClock}
		if i < len(m.Stores) && m.Stores[i].is(spec) {
			m.Stores[i].SetOptions(options)
			continue
		}
		store, err := cache.Open(state.ID{Name: spec.Name, Partition: partition}, options)
		if err != nil {
			m.Close()
			m.Stores = nil
			return err
		}
		m.Stores = slices.Insert(m.Stores, i, &LoggedStore{Store: store, Changelog: topiclog.Partition{Topic: spec.Changelog, Number: partition}, checkpointed: now})
	}
	return nil
}

// HasUncommitted reports whether a store has changes for the next commit.
func (m *StateManager) HasUncommitted() bool {
	for _, store := range m.Stores {
		if store.HasUncommitted() {
			return true
		}
	}
	return false
}

// Checkpoint calls BeginCheckpoint, and waits until every checkpoint in progress is on disk.
func (m *StateManager) Checkpoint(now time.Time, all bool) error {
	if err := m.BeginCheckpoint(now, all); err != nil {
		return err
	}
	for _, store := range m.Stores {
		if err := store.AwaitCheckpoint(); err != nil {
			return err
		}
	}
	return nil
}

// BeginCheckpoint begins to write to disk the stores that are due, or with all, every store that has changed. It
// skips stores with uncommitted changes. If a store's last checkpoint is still running, it waits with all, and
// otherwise skips that store.
func (m *StateManager) BeginCheckpoint(now time.Time, all bool) error {
	for _, store := range m.Stores {
		busy, err := store.Checkpointing()
		if err != nil {
			return err
		}
		tail := store.Tail()
		due := tail >= checkpointTail || tail > 0 && (all || now.Sub(store.checkpointed) >= checkpointInterval) || store.Outdated()
		if !due || busy && !all || store.HasUncommitted() {
			continue
		}
		if err := store.BeginCheckpoint(); err != nil {
			return err
		}
		store.checkpointed = now
	}
	return nil
}

// Rollback takes the stores back to their last commit.
func (m *StateManager) Rollback() {
	for _, store := range m.Stores {
		store.Rollback()
	}
}

// Close closes the stores without a checkpoint.
func (m *StateManager) Close() {
	for _, store := range m.Stores {
		store.Close()
	}
}

// StandbyTask keeps a copy of another instance's task. It runs no plugins.
type StandbyTask struct {
	ID    plan.TaskID
	State *StateManager
}
