package swap

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// The ledger keeps deployments in the same way as the versions of a plugin, under the name task.PipelineName. A
// deployment is at first only proposed. Its author then publishes numbered steps: any that pause tasks, and a last one
// that puts the deployment live or calls it off. If several steps have the same number, the first in the topic wins. So
// any instance can call off the proposal of an instance that has died.

// stepBits is the number of low bits in task.Rollout.Step that hold the step's number. The higher bits hold the
// deployment's sequence number.
const stepBits = 16

type step struct {
	Number int       `json:"number"`
	ID     string    `json:"id"`
	Hold   task.Hold `json:"hold,omitzero"`
	// Outcome is Live or Refused in the last step, and is empty in the others. Reason explains a refusal.
	Outcome State  `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// pluginBase is the version that a deployment gives a plugin. Swaps from before that version no longer apply.
type pluginBase struct {
	// File is the fingerprint of what the deployment's file says of the plugin.
	File     string `json:"file"`
	Sequence int64  `json:"sequence,omitempty"`
	ID       string `json:"id,omitempty"`
	// Swapped, if set, runs in place of the file's code. It is how a rollback brings a swap back.
	Swapped *code `json:"swapped,omitempty"`
}

var errCalledOff = errors.New("another instance has called the deployment off")

func (l *ledger) deployments() *pluginLedger { return l.of(task.PipelineName) }

// voids reports whether v no longer applies, because the live deployment has replaced or removed the plugin that v was
// based on.
func (l *ledger) voids(name string, v *version) bool {
	live := l.deployments().live()
	if live == nil || name == task.PipelineName {
		return false
	}
	base := live.Code.Plugins[name]
	return v.File != base.File || v.Sequence < base.Sequence
}

// holdsCode reports whether anything has been swapped, or deployed through the topic.
func (l *ledger) holdsCode() bool {
	for name, b := range l.plugins {
		if b.current != nil && (name != task.PipelineName || b.current.Proposed) {
			return true
		}
	}
	return false
}

func (p *entry) lastStep() step {
	if p == nil || len(p.steps) == 0 {
		return step{}
	}
	return p.steps[len(p.steps)-1]
}

// outcome is Pending, Live or Refused.
func (b *pluginLedger) outcome(v *version) State {
	switch last := b.entries[v.Sequence].lastStep(); {
	case !v.Proposed:
		return Live
	case last.Outcome == "":
		return Pending
	default:
		return last.Outcome
	}
}

// live returns the version that is to run, or nil.
func (b *pluginLedger) live() *version {
	if b.current == nil || b.outcome(b.current) == Live {
		return b.current
	}
	return b.version(b.current.Over)
}

// pending returns the version that is proposed and not yet decided, or nil.
func (b *pluginLedger) pending() *version {
	if b.current != nil && b.outcome(b.current) == Pending {
		return b.current
	}
	return nil
}

// replacement returns the version that took over from v, or nil.
func (b *pluginLedger) replacement(v *version) *version {
	for sequence := v.Sequence + 1; sequence <= b.sequence(); sequence++ {
		if next := b.version(sequence); next != nil && b.outcome(next) == Live {
			return next
		}
	}
	return nil
}

// stepOf returns the last step of v as a number that rises across all deployments, or 0 if v has had no step.
func (b *pluginLedger) stepOf(v *version) int64 {
	if v == nil || b.entries[v.Sequence].lastStep().Number == 0 {
		return 0
	}
	return v.Sequence<<stepBits | int64(b.entries[v.Sequence].lastStep().Number)
}

// rollout returns the deployment that every thread must run, and the step that it must reach.
func (b *pluginLedger) rollout() (r task.Rollout) {
	if live := b.live(); live != nil {
		r.Version, r.LiveAt = live.Sequence, b.stepOf(live)
	}
	if b.current != nil {
		r.Step, r.Hold = b.stepOf(b.current), b.entries[b.current.Sequence].lastStep().Hold
		if r.Step == 0 && b.current.Proposed {
			r.Step = b.stepOf(b.version(b.sequence() - 1))
		}
	}
	return r
}

func (f *Fleet) isLive(v *version) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	live := f.ledger.deployments().live()
	return live != nil && live.ID == v.ID
}

// takeStep publishes the next step of v, or returns errCalledOff if v has ended.
func (f *Fleet) takeStep(ctx context.Context, v *version, next step) (number int64, err error) {
	for {
		var last step
		f.update(func() { last = f.ledger.deployments().entries[v.Sequence].lastStep() })
		if last.Outcome != "" {
			return 0, errCalledOff
		}
		next.Number, next.ID = last.Number+1, rand.Text()
		if err := f.append(ctx, record{Plugin: task.PipelineName, Sequence: v.Sequence, Step: &next}); err != nil {
			return 0, err
		}
		won := false
		f.update(func() {
			p := f.ledger.deployments().entries[v.Sequence]
			if p == nil || p.version == nil || p.version.ID != v.ID {
				err = errCalledOff
			} else {
				won = len(p.steps) >= next.Number && p.steps[next.Number-1].ID == next.ID
			}
		})
		if won || err != nil {
			return v.Sequence<<stepBits | int64(next.Number), err
		}
	}
}
