// Package group makes a process a member of its application's Kafka group, and decides which process runs which task.
//
// A process is one static member. It speaks Kafka's classic group protocol itself and consumes nothing, so tasks keep
// running and committing through a rebalance. One rule makes that safe: within an epoch, no other member is ever given
// a task that this member holds. An epoch lasts until the member loses its place in the group, and may span many of
// Kafka's generations. ownership.go says how the rule is kept.
//
// [Member] runs the protocol, and hands each [Assignment] to a [Host]. Start with member.go and rebalance.go.
// wire.go has the messages that members exchange. The group's leader answers them in leader.go, with the pure
// function assign in assignor.go.
package group

import (
	"context"
	"errors"
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// ErrLost says that the tasks of an epoch may have gone to another member.
var ErrLost = errors.New("this instance has lost its place in the group")

// MemberConfig describes the process to its group.
type MemberConfig struct {
	// Settings gives the group id, threads, timeouts and the assignor's
	// options. MaxPollInterval is the rebalance timeout.
	Settings  config.Settings
	ProcessID string
	Topology
	Host Host
	// Cluster tells the leader how long the changelogs are.
	Cluster topiclog.Log
	// UnansweredJoins counts the client's JoinGroup requests that got no answer. It may be nil.
	UnansweredJoins func() int
	Log             *slog.Logger
}

// TaskInfo names a task's topics. It uses partition ID.Partition of each.
type TaskInfo struct {
	ID         plan.TaskID
	Inputs     []string
	Changelogs []string
}

// Host runs the tasks. Assign and Lost are called one at a time. Positions may
// be called during either, and must not wait for them.
type Host interface {
	// Positions gives, for each task with local state, the sum over its
	// changelogs of the next offset to apply.
	Positions() map[plan.TaskID]int64
	// Assign gives the Host its tasks. It returns once every active task that is no longer listed has been committed
	// and closed. Meanwhile heartbeats go on, and Member.Generation still answers.
	Assign(ctx context.Context, a Assignment)
	// Lost says that the member was evicted or fenced. It returns once all
	// active tasks are dropped.
	Lost(ctx context.Context)
}

// Assignment is what one process is to run.
type Assignment struct {
	Active, Standby []plan.TaskID
	// Epoch rises each time the member has lost its tasks.
	Epoch int64
}
