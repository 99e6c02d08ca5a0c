package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A node's progress is an event time such that the node will get no earlier record, provided the input is in order.
//
// Most nodes are anchored: their progress is their clock's time, minus the delays that the nodes above them have
// declared. Below a module that gives its results new timestamps, the clock says nothing about those timestamps.
// Progress there is the highest timestamp that has come through. If a manifest does not say how its module treats time,
// the task learns that by watching the module.

// Observed is what a task has learnt of how a module treats time. It depends on the input alone, and is committed.
type Observed struct {
	Timestamps timestampUse `json:"timestamps,omitempty"`
	Watermark  watermarkUse `json:"watermark,omitempty"`
	// Offset is how far behind each record's timestamp the module puts its watermark.
	Offset int64 `json:"offset,omitempty"`
	// Progress is the progress of the node's results, if they are not anchored.
	Progress int64 `json:"progress,omitempty"`
	// Behind is the furthest that the stamps of a sender which is not anchored have been behind its clock.
	Behind int64 `json:"behind,omitempty"`
}

type timestampUse uint8

const (
	noResultYet timestampUse = iota
	keepsTimestamps
	setsTimestamps
)

type watermarkUse uint8

const (
	noWatermarkYet watermarkUse = iota
	// offsetSeenOnce becomes steadyOffset if the module's next request has the same offset.
	offsetSeenOnce
	steadyOffset
	ownWatermark
)

// nodeTime is a node's part in the event time of one task.
type nodeTime struct {
	clock *eventClock
	// keptObserved is observed as it was before the attempt in progress.
	observed, keptObserved Observed

	// The rest is derived by anchorNodes.

	// declared says that the manifest has keeps_time.
	declared bool
	// lag is how far an anchored node's progress is behind its clock. Its results are further behind, by delay.
	lag, delay                int64
	anchored, resultsAnchored bool
	// mayFollow says that the watermark should move with the node's progress, even with no record. follows says that it
	// does, which also needs an anchored node with a steady offset.
	mayFollow, follows bool

	// hold is scratch for findHolds.
	hold hold
}

// anchorNodes computes the derived fields of each node's nodeTime, from the manifests and from what is observed.
func (r *runner) anchorNodes() {
	r.observedChanged = false
	r.followGraces()
	for _, n := range r.nodes {
		if n.resultsAnchored {
			n.observed.Progress = max(0, n.clock.time-n.lag-n.delay)
		}
		n.anchored, n.lag, n.clock.followers = true, 0, nil
	}
	for _, n := range r.nodes {
		n.declared, n.delay = true, 0
		if n.Kind == plan.Processor {
			manifest := &r.ctx.Plugins[n.Processor.ID].Manifest
			n.declared = manifest.KeepsTime
			if n.declared {
				n.delay, n.observed.Watermark, n.observed.Offset = manifest.Delay+n.clocks.grace.Slack, steadyOffset, 0
			}
		}
		n.resultsAnchored = n.anchored && (n.declared || n.observed.Timestamps == keepsTimestamps)
		if n.resultsAnchored {
			n.observed.Progress, n.observed.Behind = 0, 0
		}
		n.keptObserved = n.observed

		holdsOthersBack := n.delay > 0 && slices.ContainsFunc(n.Children, func(e plan.Edge) bool { return e.To.Timed })
		n.mayFollow = n.Timed && len(n.Stores) > 0 && (n.clock.repartitioned || n.lag > 0 || holdsOthersBack)
		n.follows = n.mayFollow && n.anchored && n.observed.Watermark == steadyOffset
		if n.follows {
			n.clock.followers = append(n.clock.followers, n)
		}
		for _, edge := range n.Children {
			child := r.nodes[edge.To.Index]
			child.anchored, child.lag = child.anchored && n.resultsAnchored, max(child.lag, min(n.lag+n.delay, never/4))
		}
	}
}

// progress returns n's progress between two records.
func (n *node) progress() int64 {
	if n.anchored {
		return max(-1, n.clock.time-n.lag)
	}
	return n.observed.Progress
}

// progressAt is n's progress as it gets record.
func (r *runner) progressAt(n *node, record *plugin.Record) int64 {
	if !n.anchored {
		return record.Progress
	}
	return max(-1, r.clockAt(n, record)-n.lag)
}

// clockAt is the time of n's clock as n gets record. The clock itself may be at the end of the batch already.
func (r *runner) clockAt(n *node, record *plugin.Record) int64 {
	if n.clock == r.start.clock && r.times != nil {
		return r.times[record.Input]
	}
	return n.clock.time
}

// followed returns the watermark that n's progress implies, or -1 if the watermark does not follow the progress.
func (n *node) followed() int64 {
	if !n.follows || n.clock.time < n.lag {
		return -1
	}
	return later(n.clock.time-n.lag, -n.observed.Offset)
}

// clockTimeOf is the inverse of followed: it returns the time of n's clock at which n reaches watermark.
func (n *node) clockTimeOf(watermark int64) int64 {
	return max(n.lag, later(later(watermark, n.observed.Offset), n.lag))
}

// noteProgress gives the results of a timed node their progress.
func (r *runner) noteProgress(n *node, inputs, results []plugin.Record) {
	for i := range results {
		result, cause := &results[i], &inputs[results[i].Cause]
		if result.Status == abi.StatusSettled {
			result.Progress = n.observed.Progress
			continue
		}
		kept := cause.Event == abi.EventRecord && result.Timestamp == cause.Timestamp
		switch {
		case n.declared || n.observed.Timestamps == setsTimestamps:
		case !kept:
			observe(r, &n.observed.Timestamps, setsTimestamps, cause)
		case n.observed.Timestamps == noResultYet:
			observe(r, &n.observed.Timestamps, keepsTimestamps, cause)
		}

		progress := r.progressAt(n, cause)
		switch {
		case n.resultsAnchored:
			result.Progress = max(-1, progress-n.delay)
			continue
		case n.declared && n.delay > 0:
			// The node is not anchored, so it moves its watermark itself, and has moved it as far as this record.
			progress = min(cause.Timestamp, progress) - n.delay
		case !n.declared && n.observed.Timestamps == setsTimestamps && kept:
			progress = min(cause.Timestamp, progress)
		case !n.declared && !kept:
			progress = r.plausible(result.Timestamp)
		}
		if r.replaying == nil {
			n.observed.Progress = max(n.observed.Progress, progress)
		}
		result.Progress = n.observed.Progress
	}
}

// observe sets field to value. If that is a change, it ends the batch after cause, so that the change
// applies from the next input on.
func observe[T comparable](r *runner, field *T, value T, cause *plugin.Record) {
	if *field != value {
		*field, r.observedChanged = value, true
		r.stopAfter(cause)
	}
}

// watermarkFor returns the watermark that n is allowed when its module asks to raise the watermark to time.
func (r *runner) watermarkFor(n *node, time int64, cause *plugin.Record) int64 {
	if r.replaying != nil {
		return -1
	}
	if cause.Event != abi.EventRecord {
		return min(time, r.present())
	}
	if o := &n.observed; n.mayFollow && !n.declared && o.Watermark != ownWatermark {
		use, offset := ownWatermark, later(cause.Timestamp, -max(time, -never))
		switch {
		case o.Watermark == noWatermarkYet && offset != 0:
			use, o.Offset = offsetSeenOnce, offset
		case offset == o.Offset:
			use = steadyOffset
		}
		observe(r, &o.Watermark, use, cause)
	}

	switch progress := r.progressAt(n, cause); {
	case n.follows && n.observed.Watermark == steadyOffset && progress >= 0:
		time = later(progress, -n.observed.Offset)
	case cause.Timestamp > progress:
		// The record has moved no clock, or it has come ahead of results that a node above still holds.
		time = min(time, progress)
	}
	return min(time, r.present())
}
