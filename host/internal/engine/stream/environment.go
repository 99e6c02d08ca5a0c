// Package stream runs tasks on threads: it fetches their input, restores their stores and commits their work.
//
// [Threads] is all the stream threads of an instance, and [Environment] is what they share. [Stepper] runs one thread
// step by step, for tests. Each thread has a [TaskManager], which takes an active task through three phases: created
// (opening.go), restoring ([ChangelogReader]) and running. A [StreamsProducer] writes and commits its results.
//
// Start with the loop, runOnce in thread.go. Then read commit.go and recovery.go.
package stream

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Membership is the part of *group.Member that threads use.
type Membership interface {
	Generation(ctx context.Context, epoch int64) (topiclog.Generation, error)
	Refresh(ctx context.Context, epoch int64, stale topiclog.Generation) error
	Confirm(ctx context.Context, epoch int64) error
	Restored(id plan.TaskID)
}

// Environment is what the threads of a process share while they run one plan.
type Environment struct {
	Scheduler
	Settings  config.Settings
	ProcessID string
	Plan      *plan.Plan
	Cluster   topiclog.Log
	Topics    *Topics
	DB        *state.DB
	Member    Membership
	Log       *slog.Logger
	// Swaps may be nil.
	Swaps Swaps
	// OnCommit, if set, is told how long each commit took.
	OnCommit func(time.Duration)
	Stats    *Stats

	layout atomic.Pointer[plan.Layout]
	// matchedAt is as in task.Context.
	matchedAt atomic.Int64
}

// Layout returns the current layout. It changes when inputs gain partitions, or a pattern matches other topics.
func (e *Environment) Layout() plan.Layout { return *e.layout.Load() }

// SetLayout sets the first Layout. Threads.ChangeLayout sets later ones.
func (e *Environment) SetLayout(layout plan.Layout) { e.layout.Store(&layout) }

func (e *Environment) commits() commits.Log {
	return commits.Log{Cluster: e.Cluster, Topic: e.Settings.CommitsTopic()}
}

// Stats counts what the threads of a process have done.
type Stats struct {
	TasksCreated, TasksClosed atomic.Int64
	Commits, Aborts           atomic.Int64
	RestoredRecords           atomic.Int64
}

// inputsOf lists the partitions that a task reads. It returns nil for a task that no longer exists, because the topics
// that a pattern matched for it were deleted.
func (e *Environment) inputsOf(id plan.TaskID) (inputs []topiclog.Partition) {
	layout := e.Layout()
	for _, source := range e.Plan.Subtopologies[id.Subtopology].Sources {
		for _, topic := range layout.TopicsOf(source) {
			if id.Partition < layout.Topics[topic] {
				inputs = append(inputs, topiclog.Partition{Topic: topic, Number: id.Partition})
			}
		}
	}
	return inputs
}

// Tasks describes every task of the topology to the group.
func (e *Environment) Tasks() (tasks []group.TaskInfo) {
	for _, sub := range e.Plan.Subtopologies {
		for partition := range e.Layout().Tasks[sub.ID] {
			info := group.TaskInfo{ID: plan.TaskID{Subtopology: sub.ID, Partition: partition}}
			for _, input := range e.inputsOf(info.ID) {
				info.Inputs = append(info.Inputs, input.Topic)
			}
			for _, store := range sub.Stores {
				info.Changelogs = append(info.Changelogs, store.Changelog)
			}
			tasks = append(tasks, info)
		}
	}
	return tasks
}
