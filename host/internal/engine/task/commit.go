package task

import (
	"iter"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Commit is what a task adds to a commit, beside the outputs that it has sent.
type Commit struct {
	// Offsets has an entry for every input, even one that has not moved, so that the consumer group also fences a
	// commit in which only timers fired.
	Offsets map[topiclog.Partition]topiclog.Committed
	// Steps is the changelog records. With no transaction, each step must be in
	// Kafka before the next is sent.
	Steps []CommitStep
}

// CommitStep is the puts or the deletes of one stage.
//
// A stage is the stores that one node is the first to use. The last node's stage is written first. Otherwise, after a
// crash, a store could say "already seen" of a record whose effect further down was lost. Within a stage, puts come
// before deletes. Otherwise a crash could lose a value that moved from one key to another.
type CommitStep struct {
	Stage   int
	Deletes bool
	Writes  []ChangelogWrite
}

// ChangelogWrite is the records for one changelog partition. They are valid only until the task does more work.
type ChangelogWrite struct {
	To      topiclog.Partition
	Records iter.Seq2[[]byte, []byte]
}

// NeedsCommit reports whether anything has happened since the last commit.
func (t *StreamTask) NeedsCommit() bool {
	for _, q := range t.queues {
		if q.position() != q.committed {
			return true
		}
	}
	return t.changed || !maps.Equal(t.stalls(), t.committedStalls) || t.State.HasUncommitted()
}

// PrepareCommit counts all work so far as committed, and returns what must reach Kafka to make that true. With
// inTransaction, it leaves out the deletes of keys that have come and gone since the last commit.
func (t *StreamTask) PrepareCommit(inTransaction bool) (Commit, error) {
	for _, n := range t.nodes {
		if n.clocks == nil {
			continue
		}
		if err := n.clocks.storeLazyTimers(); err != nil {
			return Commit{}, err
		}
	}
	metadata, err := t.metadata()
	commit := Commit{Offsets: map[topiclog.Partition]topiclog.Committed{}}
	for _, q := range t.queues {
		q.committed = q.position()
		commit.Offsets[topiclog.Partition{Topic: q.topic, Number: q.partition}] = topiclog.Committed{Offset: q.committed, Metadata: metadata[q.topic]}
	}
	for stage, stores := range t.commitStages() {
		puts, deletes := CommitStep{Stage: stage}, CommitStep{Stage: stage, Deletes: true}
		for _, store := range stores {
			changes := store.TakeChanges()
			if inTransaction {
				changes = changes.WithoutTransient()
			}
			puts.Writes = append(puts.Writes, ChangelogWrite{store.Changelog, changes.Puts})
			deletes.Writes = append(deletes.Writes, ChangelogWrite{store.Changelog, changes.Deletes})
		}
		commit.Steps = append(commit.Steps, puts, deletes)
	}
	t.changed, t.committedStalls = false, t.stalls()
	return commit, err
}

func (t *StreamTask) commitStages() (stages [][]*LoggedStore) {
	staged := make([]bool, len(t.stores))
	for _, n := range t.nodes {
		var stage []*LoggedStore
		for _, index := range n.Stores {
			if !staged[index] {
				stage, staged[index] = append(stage, t.State.Stores[index]), true
			}
		}
		if stage != nil {
			stages = append(stages, stage)
		}
	}
	slices.Reverse(stages)
	return stages
}
