// Package task runs records through a subtopology. A task owns no goroutine,
// clock or socket: it is handed records and the time, and yields outputs, state
// changes and offsets.
package task

import (
	"log/slog"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Context is what one thread lends to all its tasks.
type Context struct {
	Plan    *plan.Plan
	Layout  plan.Layout
	Plugins plugin.Set
	Globals *Globals
	Stats   *Stats
	Rollout Rollout
	// Probation is nil for a deployment that has had none.
	Probation *DeploymentProbation
	// Placements is nil to check no keys.
	Placements Placements
	// MaxTaskIdle is in milliseconds, and negative to never wait for an empty input.
	MaxTaskIdle int64
	// Spill holds the repartitioned records that wait for their turn.
	Spill *progress.Spill
	// Drains says that the input at a task's start is all that there is to wait for.
	// InputIsWhole says the same of every record, and that an empty input is sure to be.
	Drains, InputIsWhole bool
	// MatchedAt is a wall time at which patterns matched no topic that Layout lacks, or 0.
	MatchedAt int64
	// Finishes closes every window once the inputs are read to where they ended at a task's
	// start. Began is the wall time before which no proof of that counts.
	Finishes bool
	Began    int64
	// EarliestPresent keeps records from being taken for the future in a test, whose wall clock may be set back.
	EarliestPresent int64
	// DeadLetterTopic takes late records, also where the plan has none for handlers.
	DeadLetterTopic string
	// Application is named in dead letters, since several may share their topic.
	Application string
	// AwaitedReplays has tasks deal with the requests before it first, while the windows of their letters may be open.
	AwaitedReplays letter.Position
	// MaxRecordBytes is max.request.size.
	MaxRecordBytes int
	Log            *slog.Logger
	// Untimed keeps the time that plugins take out of the size of batches, so that a run can be replayed.
	Untimed bool
	// OnProcessed, if set, is told of each batch that a source has put through,
	// and how many milliseconds its first record is behind the wall clock.
	OnProcessed func(source *plan.Node, records int, latency int64)

	// outlined is nil until it is needed.
	outlined *plan.Outline
	// spare keeps memory from growing with the number of partitions.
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

// Exchange is plugin.Set.Exchange for a swap. Each task must then be told.
func (c *Context) Exchange(set plugin.Set) {
	c.Plugins.Exchange(set)
	c.outlined = nil
}
