package task

import (
	"iter"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// maxCutovers bounds how many cutovers a task keeps in its commits while the history of swaps fails to record them.
const maxCutovers = 100

// Cutover says at which offsets a version of a plugin took over in one task. It is committed with the task's offsets,
// so it is final exactly when the version's first output is. If the task's owner dies before reporting the cutover, the
// next owner finds it in the commit.
type Cutover struct {
	Plugin   string `json:"plugin"`
	Sequence int64  `json:"sequence"`
	// Offsets is by topic.
	Offsets map[string]int64 `json:"offsets"`
}

func (r *runner) versions() iter.Seq[*plugin.Version] {
	return func(yield func(*plugin.Version) bool) {
		for _, n := range r.nodes {
			for _, slot := range n.Slots() {
				if !yield(r.ctx.Plugins[slot.ID].Version) {
					return
				}
			}
		}
	}
}

// Swapped tells a started task that Context.Plugins has changed.
func (t *StreamTask) Swapped() {
	t.Redecode()
	for _, q := range t.queues {
		q.decoding, q.processing = pacer{size: q.decoding.size}, pacer{size: q.processing.size}
	}
	t.firing, t.held, t.outOfWork = pacer{}, false, false
	t.anchorNodes()
	t.noteOutline()
	t.noteCutovers()
}

func (t *StreamTask) noteCutovers() {
	sequences := map[string]int64{}
	for version := range t.versions() {
		name := version.Plugin.Name
		if version.Sequence == 0 || sequences[name] != 0 {
			continue
		}
		sequences[name] = version.Sequence
		if t.sequences[name] == version.Sequence {
			continue
		}
		cutover := Cutover{Plugin: name, Sequence: version.Sequence, Offsets: map[string]int64{}}
		for _, q := range t.queues {
			cutover.Offsets[q.topic] = q.position()
		}
		t.cutovers, t.changed = append(t.cutovers, cutover), true
	}
	t.sequences = sequences

	t.cutovers = t.cutovers[max(0, len(t.cutovers)-maxCutovers):]
}

// ReportCutovers passes each cutover to record. Call it after a commit has succeeded. The task keeps a cutover in its
// commits until record says that it is safely stored elsewhere.
func (t *StreamTask) ReportCutovers(record func(c Cutover, partition int32) (safe bool)) {
	t.cutovers = slices.DeleteFunc(t.cutovers, func(c Cutover) bool { return record(c, t.ID.Partition) })
}
