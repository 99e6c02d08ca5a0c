// Package task runs records through a subtopology. A task owns no goroutine, clock or socket: package stream hands it
// records and the time, and takes its outputs, state changes and offsets.
//
// [StreamTask] runs one partition of a subtopology, and [GlobalTask] fills a global. Both are built on runner, which
// works in attempts: it takes a batch through every node, and then keeps all the effects or undoes them all. [Context]
// is what the tasks of one thread share, and [Metadata] is what a task commits with its offsets.
//
// Start reading at [StreamTask.Process] in stream_task.go. A record then goes through order.go (which input is next),
// decode.go, runner.go, node.go and sink.go, and commit.go makes the results final. For failures, see failure.go; for
// event time, node_time.go; for timers, timer_lane.go; and for tables, outlet.go.
//
// Some terms are used throughout. A node or input is timed if the order of its records matters (see plan.Timing). An
// input is quiet if a broker has confirmed that it has no more records, and that answer is the proof (see package
// progress). A note is an entry that the host keeps in a store for its own use (see notes.go). A key's spelling is the
// JSON that it was read as (see keys.go).
package task

import (
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Context is what all the tasks of one thread share.
type Context struct {
	Plan    *plan.Plan
	Layout  plan.Layout
	Plugins plugin.Set
	Globals *Globals
	Stats   *Stats
	Rollout Rollout
	// Probation is nil if the running deployment has not been put on probation.
	Probation *DeploymentProbation
	// Placements checks that input keys lie in the right partitions. Nil turns the check off.
	Placements Placements
	// MaxTaskIdle is max.task.idle.ms. If it is negative, tasks never wait for an empty input.
	MaxTaskIdle int64
	// Spill holds the repartitioned records that wait for their turn.
	Spill *progress.Spill
	// Drains says that the records which exist at a task's start need not wait for other partitions' records to be
	// written. InputIsBounded says the same of every record, and also that an input which looks empty needs no proof.
	Drains, InputIsBounded bool
	// MatchedAt is a wall time at which Layout had every topic that the sources' patterns matched, or 0.
	MatchedAt int64
	// Finishes makes a task close every window once it has read its inputs to where they ended at its start. A proof
	// that an input has ended counts only if it is from the wall time Began or later.
	Finishes bool
	Began    int64
	// EarliestPresent is a lower bound for the present time. A test may set its wall clock back, and its records must
	// not then count as coming from the future.
	EarliestPresent int64
	// DeadLetterTopic is where dead letters go. Late records need it even if Plan.DeadLetterTopic is empty.
	DeadLetterTopic string
	// Application is the id that dead letters carry, since several applications may share a dead-letter topic.
	Application string
	// AwaitedReplays makes tasks finish the replay requests before this position before they take input, which could
	// close the windows that those letters belong to.
	AwaitedReplays letter.Position
	// MaxRecordBytes is max.request.size.
	MaxRecordBytes int
	Log            *slog.Logger
	// FixedBatchSizes makes batch sizes independent of how long plugins take, so that a run can be repeated exactly.
	FixedBatchSizes bool
	// OnProcessed, if set, is told of each batch that a source has put through,
	// and how many milliseconds its first record is behind the wall clock.
	OnProcessed func(source *plan.Node, records int, latency int64)

	// outlined caches the result of outline.
	outlined *plan.Outline
	// spare is a pool of decoding buffers. Like the scratch memory below, it is shared among the tasks so that memory
	// does not grow with the number of partitions.
	spare   []*decoded
	scratch []plugin.Record
	wrapped []byte
	firing  firingScratch
	held    []heldRecords
	origins origins
}

func (c *Context) outline() *plan.Outline {
	if c.outlined == nil {
		c.outlined = c.Plugins.Outline(c.Plan)
	}
	return c.outlined
}

// Exchange swaps in the plugin instances of set, as plugin.Set.Exchange does. Call Swapped on each task afterwards.
func (c *Context) Exchange(set plugin.Set) {
	c.Plugins.Exchange(set)
	c.outlined = nil
}
