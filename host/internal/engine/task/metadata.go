package task

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const metadataVersion = 1

// Metadata is what a task commits with each of its offsets, as JSON. See package commits.
type Metadata struct {
	Version    int   `json:"wasmstreams"`
	StreamTime int64 `json:"time"`
	// Watermarks is by node name.
	Watermarks map[string]int64 `json:"watermarks,omitempty"`
	// Highest holds, by node name, the latest watermark that the module has asked for, if that is past its actual one.
	Highest map[string]int64 `json:"highest,omitempty"`
	// Graces is by node name, for those that declare one.
	Graces map[string]nodeGrace `json:"graces,omitempty"`
	// Observed is by node name.
	Observed map[string]Observed `json:"observed,omitempty"`
	// Changes holds, for each store with a history, an upper bound on the event times of its changes.
	Changes map[string]int64 `json:"changes,omitempty"`
	// Inputs is by topic, for those that are timed.
	Inputs map[string]InputMetadata `json:"inputs,omitempty"`
	// Ticks holds, by node name, when each of its stream schedules is next due.
	Ticks map[string][]int64 `json:"ticks,omitempty"`
	// Changelogs is by store name. It shows when a store has gone from the pipeline.
	Changelogs map[string]string `json:"changelogs,omitempty"`
	// Versions is by changelog, and lacks the stores of version 1.
	Versions map[string]StoreVersion `json:"versions,omitempty"`
	// Plugins holds the sequence number of each plugin that has been swapped.
	Plugins map[string]int64 `json:"plugins,omitempty"`
	// Cutovers holds those that the history of swaps may not have yet.
	Cutovers []Cutover `json:"cutovers,omitempty"`

	// Plan is the plan's hash. Deployment is Rollout.Version, and Step is Rollout.Step or a later step that is awaited.
	Plan       string `json:"plan,omitempty"`
	Deployment int64  `json:"deployment,omitempty"`
	Step       int64  `json:"step,omitempty"`
	Held       *Held  `json:"held,omitempty"`
	// Reads counts the partitions of each topic that the plan reads, which shows what other tasks there are. For a
	// source with several topics, it has only the topic with the most partitions and the topic of this commit.
	Reads map[string]int32 `json:"reads,omitempty"`
	// Outputs is the output topics that the sources' patterns must not match. See plan.Plan.SparedOutputs.
	Outputs []string `json:"outputs,omitempty"`
	// CompleteOutlets lists the ids of the outlets with FollowKeys whose notes cover every row that the task has sent on.
	CompleteOutlets []string `json:"whole_outlets,omitempty"`
	// Fingerprints is by changelog.
	Fingerprints map[string]plan.Fingerprint `json:"fingerprints,omitempty"`
	// Clocks is by node name, for those with a store.
	Clocks map[string]NodeClocks `json:"clocks,omitempty"`
	// Sides is by repartition topic. Above is mixedSenders while the topic may have unread records of an older version.
	Sides map[string]plan.Sides `json:"sides,omitempty"`
	// SendersChanged holds, by repartition topic, the step at which its senders last changed. An entry stays as long as
	// some sender's notice of that step may be unread.
	SendersChanged map[string]int64 `json:"senders_changed,omitempty"`
	// Replays holds, by input topic, how far the requests to replay dead letters are done.
	Replays map[string]letter.Position `json:"replays,omitempty"`
}

// InputMetadata is how far a task has come in one input.
type InputMetadata struct {
	// Time is that of the input's event clock.
	Time int64 `json:"time"`
	// Deadline is the clock's deadline. A task that restarts reports Time again, and without its deadline that report
	// would overtake the other senders.
	Deadline int64 `json:"deadline,omitempty"`
	// Processed says which records from Offset on are already processed, in the form of progress.Merger.Save.
	Offset    int64  `json:"offset,omitempty"`
	Processed []byte `json:"processed,omitempty"`
	// AfterPlausible is the offset after the last record whose event time was not too far ahead, or 0. See clockTime.
	AfterPlausible int64 `json:"after_sound,omitempty"`
	// StalledAt, unless zero, is a wall time at which the input's records waited for a quiet partition's open window.
	StalledAt int64 `json:"stalled_at,omitempty"`
}

// ParseMetadata reads the metadata of a commit. The text is empty if an outside tool has moved the offset.
func ParseMetadata(text string) (Metadata, error) {
	m := Metadata{StreamTime: -1}
	if text == "" {
		return m, nil
	}
	// The version is read even when a newer format has given another field a new type.
	err := json.Unmarshal([]byte(text), &m)
	switch {
	case m.Version > metadataVersion:
		return Metadata{}, fmt.Errorf("its offset has metadata format %d, and this release reads format %d; run a newer wasmstreams", m.Version, metadataVersion)
	case err != nil || m.Version < 1:
		return Metadata{}, fmt.Errorf("its offset was not committed by wasmstreams (the metadata is %.40q)\n"+
			"  if Kafka Streams or another consumer uses this group, choose another application.id; to take the group over, run `wasmstreams reset`", text)
	}
	return m, nil
}

// metadata returns what to commit with each input, by topic.
func (t *StreamTask) metadata() (map[string]string, error) {
	m := Metadata{Version: metadataVersion, StreamTime: t.recordTime, Watermarks: map[string]int64{}, Ticks: map[string][]int64{}, Changelogs: map[string]string{}}
	m.Highest, m.Observed, m.Inputs = map[string]int64{}, map[string]Observed{}, map[string]InputMetadata{}
	m.Graces = map[string]nodeGrace{}
	stalls := t.stalls()
	for _, q := range t.queues {
		input := InputMetadata{Time: q.clock.time, Deadline: q.clock.deadline, AfterPlausible: q.afterLastPlausible, StalledAt: stalls[q.topic]}
		if q.merger != nil {
			input.Offset = q.position()
			input.Processed = q.merger.Save(input.Offset)
		}
		if input.Processed == nil {
			input.Offset = 0
		}
		if q.source.Timed || input.Processed != nil {
			m.Inputs[q.topic] = input
		}
	}
	for _, n := range t.nodes {
		if observed := n.observed; observed.Progress > 0 || !n.declared && observed != (Observed{}) {
			m.Observed[n.StoredName] = observed
		}
		if n.clocks == nil {
			continue
		}
		if n.clocks.hasGrace {
			m.Graces[n.StoredName] = n.clocks.grace
		}
		// Windows close behind a repartition also before the node's first record.
		if n.clocks.highest >= 0 || n.clocks.watermark >= 0 || n.clocks.hasGrace && n.followed() >= 0 {
			m.Watermarks[n.StoredName] = n.clocks.reading(abi.ClockWatermark)
		}
		if n.clocks.highest > m.Watermarks[n.StoredName] {
			m.Highest[n.StoredName] = n.clocks.highest
		}
		if ticks := n.clocks.nextTicks(); ticks != nil {
			m.Ticks[n.StoredName] = ticks
		}
	}
	m.Replays = t.replays.done
	m.Changes = map[string]int64{}
	for index, store := range t.State.Stores {
		m.Changelogs[store.ID.Name] = store.Changelog.Topic
		if h := t.histories[index]; h != nil && h.Latest() >= 0 {
			m.Changes[store.ID.Name] = h.Latest()
		}
	}
	m.Plugins, m.Cutovers, m.Versions = t.sequences, t.cutovers, t.migrations.versions
	t.describeRollout(&m)
	m.Outputs, m.CompleteOutlets = t.ctx.Plan.SparedOutputs(), t.completeOutlets()
	return t.spread(m)
}

// spread encodes m for each input topic. A topic of a source with several gets only its own entries of Inputs and
// Replays. Otherwise the size of a commit would grow with the square of the number of topics.
func (t *StreamTask) spread(m Metadata) (map[string]string, error) {
	texts, shared := make(map[string]string, len(t.queues)), ""
	for _, q := range t.queues {
		own := m
		if q.source.ReadsMany() {
			own.Inputs, own.Replays, own.Reads = only(m.Inputs, q.topic), only(m.Replays, q.topic), with(m.Reads, q.topic, t.ctx.Layout.Topics[q.topic])
		} else if shared != "" {
			texts[q.topic] = shared
			continue
		}
		text, err := json.Marshal(own)
		if err != nil {
			return nil, err
		}
		texts[q.topic] = string(text)
		if !q.source.ReadsMany() {
			shared = texts[q.topic]
		}
	}
	return texts, nil
}

func only[V any](entries map[string]V, key string) map[string]V {
	if value, found := entries[key]; found {
		return map[string]V{key: value}
	}
	return nil
}

// recordTime returns StreamTime, capped at the present. Releases before Inputs existed could commit a future time.
func (m Metadata) recordTime(present int64) int64 { return min(m.StreamTime, present) }

// ResumedStreamTime returns the stream time at which a task of sub starts, if it has committed m with topic. For a
// timed repartition this includes the progress from reports, which StreamTime leaves out.
func (m Metadata) ResumedStreamTime(sub *plan.Subtopology, topic string, present int64) int64 {
	isTimedRepartition := func(source *plan.Node) bool { return source.Repartition && source.Timed && source.Reads(topic) }
	if input, found := m.Inputs[topic]; found && slices.ContainsFunc(sub.Sources, isTimedRepartition) {
		return max(m.recordTime(present), input.Time)
	}
	return m.recordTime(present)
}

func (t *StreamTask) resumeFrom(q *queue, m Metadata) {
	t.recordTime = max(t.recordTime, m.recordTime(t.present()))
	t.streamTime = max(t.streamTime, m.ResumedStreamTime(t.ctx.Plan.Subtopologies[t.ID.Subtopology], q.topic, t.present()))
	for index, h := range t.histories {
		if latest, found := m.Changes[t.stores[index].ID.Name]; found && h != nil {
			h.Resume(latest)
		}
	}
	t.migrations.resume(m.Versions)
	if m.Plugins != nil {
		t.sequences, t.cutovers = m.Plugins, m.Cutovers
	}
	for _, n := range t.nodes {
		if watermark, found := m.Watermarks[n.StoredName]; found && n.clocks != nil {
			if m.Inputs == nil {
				watermark = min(watermark, t.present())
			}
			n.clocks.watermark, n.clocks.highest = max(n.clocks.watermark, watermark), max(n.clocks.highest, watermark, m.Highest[n.StoredName])
			n.clocks.endAttempt(true)
		}
		if grace, found := m.Graces[n.StoredName]; found && n.clocks != nil {
			n.clocks.setGrace(grace)
		}
		if observed, found := m.Observed[n.StoredName]; found {
			n.observed = observed
		}
		if ticks, found := m.Ticks[n.StoredName]; found && n.clocks != nil {
			n.clocks.resumeTicks(ticks)
		}
	}
}

// resumeQueue sets q's clock, and gives it a merger if it needs one.
func (t *StreamTask) resumeQueue(q *queue, m Metadata) error {
	t.resumeReplays(q, m)
	input, found := m.Inputs[q.topic]
	switch {
	case found:
		// A deadline from an instance whose wall clock was ahead must not last.
		q.deadline = min(input.Deadline, t.latestDeadlineAtStart())
		t.moveClock(q.clock, input.Time, q.deadline)
		q.afterLastPlausible = input.AfterPlausible
	case !q.source.Repartition && len(t.queues) == 1 && t.recordTime >= 0:
		// The commit has no deadline, and its last record may have only just come.
		t.moveClock(q.clock, t.recordTime, t.latestDeadlineAtStart())
	}
	if !q.source.Repartition || !q.source.Timed && input.Processed == nil {
		return nil
	}
	q.merger = progress.NewMerger(t.ctx.Spill)
	return q.merger.Resume(input.Processed, input.Offset)
}

// latestDeadlineAtStart is the highest deadline that a record from before the task's start can have.
func (t *StreamTask) latestDeadlineAtStart() int64 {
	if t.ctx.Drains || t.ctx.InputIsBounded {
		return t.wallTime
	}
	return progress.LatestDeadline(t.wallTime, t.ctx.MaxTaskIdle)
}

// VersionOf returns the version of the store that has this changelog.
func (m Metadata) VersionOf(changelog string) int64 { return max(1, m.Versions[changelog].Version) }
