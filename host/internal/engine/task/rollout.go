package task

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// PipelineName stands for the whole pipeline where plugins are named. No plugin's name has a dot.
const PipelineName = ".pipeline"

// Rollout is where a thread stands among the deployments of its application.
type Rollout struct {
	// Step is the number of the latest deployment step. A task never goes back to a step before one that it committed.
	Step int64
	// Version numbers the running deployment. LiveAt is the step at which it replaced another running one, or 0.
	Version, LiveAt int64
	Hold            Hold
}

// Hold keeps new records out of some repartitions, so that they empty before a deployment.
type Hold struct {
	Repartitions []string `json:"repartitions,omitempty"`
	// Until holds, by repartition, an event time that its senders must reach before they stop. The reader takes records
	// in time order, so it cannot take the fastest sender's records until the others have caught up.
	Until map[string]int64 `json:"until,omitempty"`
	// All stops every task.
	All bool `json:"all,omitempty"`
}

// Held is what a task commits under a Hold.
type Held struct {
	// Stopped says that the task will write nothing more to the held repartitions.
	Stopped bool `json:"stopped,omitempty"`
	// Reached holds the task's progress for each held repartition that is timed.
	Reached map[string]int64 `json:"reached,omitempty"`
}

// rolloutState is a task's part in deployments.
type rolloutState struct {
	// stopped says that a Hold keeps the task from all work. holding says that some input is held; the task then runs
	// no replays, and nothing that the wall clock would cause.
	stopped, holding bool
	// awaited is the highest step in any sender's notice. The task does no work until its thread has reached that step.
	awaited int64
	// version is Metadata.Deployment.
	version int64
	// fingerprints and sides are as in Metadata.
	fingerprints map[string]plan.Fingerprint
	sides        map[string]plan.Sides
	// olderUntil holds, for each repartition whose senders have changed, the offset before which records may be from
	// the old version. It is never until the first sender's notice arrives.
	olderUntil map[string]int64
	// sendersChanged is as in Metadata.
	sendersChanged map[string]int64
	// steppedOn says that the task has started at another step or deployment than its last commit's.
	steppedOn bool
}

// mixedSenders replaces Sides.Above while a repartition may hold records of several versions. It matches no version.
const mixedSenders = "mixed"

// SteppedOn reports whether the task has started at another step or deployment than that of its last commit. A
// deployment may be waiting to see this, so the task must commit at once.
func (t *StreamTask) SteppedOn() bool { return t.steppedOn }

// takeNotice reports whether record is a sender's notice of a deployment, and applies it if so. The sender may have
// switched later than this task did, so records of the old version can lie anywhere before the notice.
func (t *StreamTask) takeNotice(record *kgo.Record) bool {
	step, isNotice := parseNotice(record)
	t.awaited = max(t.awaited, step)
	changedAt, changed := t.sendersChanged[record.Topic]
	if !isNotice || !changed || step < changedAt {
		return isNotice
	}
	if until := t.olderUntil[record.Topic]; until == never || step == changedAt && until < record.Offset {
		t.olderUntil[record.Topic] = record.Offset
	}
	if step > changedAt {
		// No more notices of changedAt can come: a deployment begins only once every sender runs the one before.
		delete(t.sendersChanged, record.Topic)
	}
	return isNotice
}

// IsNoticeOf reports whether record says that its sender has taken up the deployment which went live at step.
func IsNoticeOf(record *kgo.Record, step int64) bool {
	given, isNotice := parseNotice(record)
	return isNotice && given == step
}

// RolloutChanged tells a started task that Context.Rollout has changed.
func (t *StreamTask) RolloutChanged() {
	t.applyHold()
	t.changed = true
}

func (t *StreamTask) applyHold() {
	hold := t.ctx.Rollout.Hold
	t.holding, t.stopped, t.outOfWork = false, true, false
	for _, q := range t.queues {
		q.held, q.heldAfter = false, -1
		if !slices.Contains(hold.Repartitions, q.topic) {
			t.holdQueue(q, q.source)
		}
		t.holding, t.stopped = t.holding || q.held, t.stopped && q.held && q.heldAfter < 0
	}
	t.stopped = t.stopped || hold.All
}

// holdQueue holds q if its records reach a held repartition from n.
func (t *StreamTask) holdQueue(q *queue, n *node) {
	if hold := t.ctx.Rollout.Hold; n.Kind == plan.Sink && slices.Contains(hold.Repartitions, n.Topic) {
		q.held = true
		if until, found := hold.Until[n.Topic]; found && n.Timed {
			// The sender that has come furthest must not go on, or the others would never catch up.
			behind := n.lag
			if n.progress() < until {
				behind = n.behindClock()
			}
			q.heldAfter = max(q.heldAfter, until+behind)
		}
	}
	for _, edge := range n.Children {
		t.holdQueue(q, t.nodes[edge.To.Index])
	}
}

// isHeld reports whether a Hold makes the next item of q wait. If so, it moves q's clock as far as the Hold allows,
// which shows the repartitions' readers that nothing earlier will come.
func (t *StreamTask) isHeld(q *queue, deadline int64) (held, moved bool) {
	if !q.held || q.heldAfter >= 0 && q.place(0).Time-q.clock.ahead <= q.heldAfter {
		return false, false
	}
	if q.heldAfter < 0 || q.clock.time > q.heldAfter {
		return true, false
	}
	if t.advanceClocks(q, q.heldAfter+1+q.clock.ahead, deadline) {
		t.moveClock(q.clock, q.heldAfter+1, deadline)
	}
	t.changed = true
	return true, true
}

// parked reports that q is held, and that no other input need wait for it.
func (q *queue) parked() bool { return q.held && !q.source.Timed }

// heldLength counts the first records of q, up to limit, that the hold lets through.
func (q *queue) heldLength(limit int) int {
	for count := 1; q.held && count < limit; count++ {
		if q.place(count).Time-q.clock.ahead > q.heldAfter {
			return count
		}
	}
	return limit
}

// Awaited returns a step that a sender has reached and this thread has not, or 0. The task does no work meanwhile, so
// that no record goes from a newer version to an older one.
func (t *StreamTask) Awaited() int64 {
	if t.awaited <= t.ctx.Rollout.Step {
		return 0
	}
	return t.awaited
}

// GiveUpOn ends the wait for a step that the application no longer has a record of.
func (t *StreamTask) GiveUpOn(step int64) {
	if t.awaited <= step {
		t.awaited = 0
	}
}

// Repartitions lists the repartition topics that the task writes.
func (t *StreamTask) Repartitions() (topics []string) {
	for _, n := range t.nodes {
		if n.Kind == plan.Sink && n.Repartition {
			topics = append(topics, n.Topic)
		}
	}
	return topics
}

func (t *StreamTask) resumeRollout(q *queue, m Metadata) {
	t.version = max(t.version, m.Deployment)
	t.steppedOn = t.steppedOn || m.Deployment != t.ctx.Rollout.Version || m.Step != t.ctx.Rollout.Step
	if t.fingerprints == nil {
		t.fingerprints, t.sides, t.olderUntil = map[string]plan.Fingerprint{}, map[string]plan.Sides{}, map[string]int64{}
		t.sendersChanged = map[string]int64{}
	}
	for _, store := range t.ctx.Plan.Subtopologies[t.ID.Subtopology].Stores {
		committed := m.Fingerprints[store.Changelog]
		if m.VersionOf(store.Changelog) != store.Options.Version {
			committed = committed.Destinations()
		}
		t.fingerprints[store.Changelog] = committed.Inherit(t.fingerprints[store.Changelog])
	}
	if sides, found := m.Sides[q.topic]; found {
		t.sides[q.topic] = sides
		if step, changed := m.SendersChanged[q.topic]; changed {
			t.sendersChanged[q.topic] = step
		}
		if now := t.ctx.Rollout; now.LiveAt > 0 && m.Deployment != now.Version && sides.Above != t.ctx.outline().Sides[q.topic].Above {
			t.sendersChanged[q.topic] = now.LiveAt
			// Otherwise the first notice has come already.
			if m.Step < now.LiveAt {
				t.olderUntil[q.topic] = never
			}
		}
	}
}

// noteOutline updates the fingerprints and sides after the plugins or the plan have changed. It checks nothing, since
// whoever made the change has checked that it suits the state.
func (t *StreamTask) noteOutline() {
	outline := t.ctx.outline()
	for _, store := range t.State.Stores {
		t.fingerprints[store.Changelog.Topic] = outline.Fingerprints[store.Changelog.Topic].Inherit(t.fingerprints[store.Changelog.Topic])
	}
	for _, q := range t.queues {
		now, isRepartition := outline.Sides[q.topic]
		if before, known := t.sides[q.topic]; known && before.Above != now.Above {
			t.olderUntil[q.topic] = max(t.olderUntil[q.topic], q.end, q.fetched)
		}
		if isRepartition {
			t.sides[q.topic] = now
		}
	}
}

func (t *StreamTask) noteDeployment() {
	if version := t.ctx.Rollout.Version; version != t.version {
		cutover := Cutover{Plugin: PipelineName, Sequence: version, Offsets: map[string]int64{}}
		for _, q := range t.queues {
			cutover.Offsets[q.topic] = q.position()
		}
		t.version = version
		if t.ctx.Rollout.LiveAt > 0 {
			t.cutovers = append(t.cutovers, cutover)
		}
	}
}

func (t *StreamTask) describeRollout(m *Metadata) {
	sides := maps.Clone(t.sides)
	for _, q := range t.queues {
		if topic := q.topic; q.position() < t.olderUntil[topic] {
			sides[topic] = plan.Sides{Above: mixedSenders, Below: sides[topic].Below}
		}
	}
	m.Plan, m.Deployment, m.Step, m.Fingerprints, m.Sides = t.ctx.Plan.Hash, t.version, max(t.ctx.Rollout.Step, t.awaited), t.fingerprints, sides
	m.Clocks, m.Reads, m.SendersChanged = map[string]NodeClocks{}, map[string]int32{}, t.sendersChanged
	for _, sub := range t.ctx.Plan.Subtopologies {
		for _, source := range sub.Sources {
			if topics, counts := t.ctx.Layout.TopicsOf(source), t.ctx.Layout.Topics; len(topics) > 0 {
				widest := slices.MaxFunc(topics, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
				m.Reads[widest] = counts[widest]
			}
		}
	}
	for _, n := range t.nodes {
		if c := n.clocks; c != nil && len(n.Stores) > 0 {
			m.Clocks[n.StoredName] = NodeClocks{t.State.Stores[n.Stores[0]].Changelog.Topic, c.reading(abi.ClockWatermark) >= 0 || c.mayHaveTimers() || n.waiting.any()}
		}
	}
	hold := t.ctx.Rollout.Hold
	if len(hold.Repartitions) == 0 && !hold.All {
		return
	}
	m.Held = &Held{Stopped: true, Reached: map[string]int64{}}
	for _, n := range t.nodes {
		if n.Kind == plan.Sink && slices.Contains(hold.Repartitions, n.Topic) {
			m.Held.Stopped = t.stopped
			if n.Timed {
				m.Held.Reached[n.Topic] = n.progress()
			}
		}
	}
}

// NodeClocks names the changelog with a node's timers. InUse says that it has timers, a watermark or waiting records.
type NodeClocks struct {
	Changelog string `json:"changelog"`
	InUse     bool   `json:"in_use,omitempty"`
}

// NodeClocks returns Clocks. For an older commit without that field, it lists the nodes that have a
// watermark, with no changelogs.
func (m Metadata) NodeClocks() map[string]NodeClocks {
	if m.Plan != "" {
		return m.Clocks
	}
	clocks := map[string]NodeClocks{}
	for name := range m.Watermarks {
		clocks[name] = NodeClocks{InUse: true}
	}
	return clocks
}

// mayHaveTimers may wrongly say yes after a timer was cancelled, since a look at the disk would slow every commit.
func (c *nodeClocks) mayHaveTimers() bool {
	for clock := range c.timers {
		lane := &c.timers[clock]
		if lane.due == math.MinInt64 {
			lane.first()
		}
		if lane.due != never {
			return true
		}
	}
	return false
}

// Handover is what a task passes to the one that takes its place on the same thread.
type Handover struct {
	Starts map[string]InputStart
	// schedules is by stored name.
	schedules map[string][]schedule
	awaited   int64
}

// Handover returns what the task's successor needs. Call it only right after a commit.
func (t *StreamTask) Handover() (Handover, error) {
	metadata, err := t.metadata()
	h := Handover{Starts: map[string]InputStart{}, schedules: map[string][]schedule{}, awaited: t.awaited}
	for _, q := range t.queues {
		h.Starts[q.topic] = InputStart{Offset: q.position(), End: q.end, Committed: q.committed, Metadata: metadata[q.topic]}
	}
	for _, n := range t.nodes {
		if n.clocks != nil {
			h.schedules[n.StoredName] = n.clocks.schedules
		}
	}
	return h, err
}

// Succeed takes over from the task that gave h, so that punctuations keep their due times. Call it before Start.
func (t *StreamTask) Succeed(h Handover) {
	t.awaited = h.awaited
	for _, n := range t.nodes {
		if n.clocks != nil {
			n.clocks.schedules = h.schedules[n.StoredName]
		}
	}
}

// DeploymentProbation is the probation of a whole deployment, as opposed to that of one plugin version.
type DeploymentProbation struct {
	*plugin.Probation
	// Unproven holds the IDs of the nodes whose failures cannot be tried again on the previous deployment.
	Unproven map[string]bool
}
