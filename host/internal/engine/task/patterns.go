package task

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A pattern may match a topic that this instance has not seen yet. Event time treats such a topic as a quiet partition,
// with Context.MatchedAt as the time of the proof. A task that reads the pattern waits for that proof, since it may
// gain an input. So does a task that reads such a task's repartition, since it may gain a sender.

func hasTimedPattern(sub *plan.Subtopology) bool {
	return slices.ContainsFunc(sub.Sources, func(source *plan.Node) bool { return source.Timed && source.Pattern != nil })
}

// sendersMayGo reports whether a timed repartition can hold records from tasks whose topics have since been deleted.
func sendersMayGo(source *plan.Node) bool {
	for _, sender := range source.Senders {
		if source.Timed && slices.ContainsFunc(sender.Subtopology.Sources, (*plan.Node).ReadsMany) {
			return true
		}
	}
	return false
}

func (c *Context) awaitsNewTopics() bool { return !c.InputIsBounded && c.MaxTaskIdle >= 0 }

// matchedAt is a wall time up to which the task is sure to have all its inputs.
func (t *StreamTask) matchedAt() int64 {
	if t.readsPattern && t.ctx.awaitsNewTopics() {
		return t.ctx.MatchedAt
	}
	return never
}

// Matched tells a started task that Context.MatchedAt has moved on.
func (t *StreamTask) Matched() {
	t.outOfWork = false
	for _, q := range t.queues {
		t.awaitUnknownSenders(q)
	}
}

// awaitUnknownSenders makes q's merger wait for senders that may yet appear, and for the records of senders that are
// gone. Nothing records which senders have gone, so nothing is released until q.inheritedEnd is fetched.
func (t *StreamTask) awaitUnknownSenders(q *queue) {
	if q.merger == nil || !q.source.Timed {
		return
	}
	knownAt := int64(never)
	for _, sender := range q.source.Senders {
		if hasTimedPattern(sender.Subtopology) && t.ctx.awaitsNewTopics() {
			knownAt = t.ctx.MatchedAt
		}
	}
	if q.fetched < q.inheritedEnd {
		knownAt = -1
	}
	q.merger.AwaitUnknown(knownAt)
}
