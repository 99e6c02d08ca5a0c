package swap

import (
	"cmp"
	"context"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Record implements stream.Swaps.
func (f *Fleet) Record(c task.Cutover, partition int32) (safe bool) {
	f.update(func() {
		safe = true
		for topic, offset := range c.Offsets {
			r := record{Plugin: c.Plugin, Sequence: c.Sequence, Cutover: &Offset{topic, partition, offset}}
			key := r.key()
			// Skip a cut-over that is published or expired. Also skip a version that the ledger does not know: it is
			// from before the topic was deleted, and its offsets would be credited to the next version with that
			// number.
			if b := f.ledger.of(c.Plugin); f.ledger.entryOf[key] != nil || b.current != nil && b.expired(c.Sequence) || c.Sequence > max(b.sequence(), f.running.baseOf(c.Plugin)) {
				continue
			}
			safe = false
			if !f.queued[key] {
				f.outbox, f.queued[key] = append(f.outbox, r), true
			}
		}
	})
	return safe
}

func (m *Manager) baseOf(name string) int64 {
	if t := m.plugins[name]; t != nil {
		return t.base.Sequence
	}
	return 0
}

// Reach implements stream.Swaps.
func (f *Fleet) Reach(ctx context.Context, sequences map[string]int64) error {
	behind := func() (name string) {
		for name, sequence := range sequences {
			if t := f.running.plugins[name]; t != nil && t.running.Sequence < sequence {
				return name
			}
		}
		return ""
	}
	f.mu.Lock()
	name := behind()
	f.mu.Unlock()
	if name == "" || !f.shared() {
		return nil
	}
	f.cfg.Log.Info("Tasks are waiting for the version that their last owner ran", "plugin", name, "version", sequences[name])
	if err := f.versionLog.sync(ctx, false); err != nil {
		return err
	}
	return f.await(ctx, func() bool {
		for name, sequence := range sequences {
			t := f.running.plugins[name]
			if t == nil {
				continue
			}
			if known := max(t.base.Sequence, cmp.Or(f.running.swapped(t), &version{}).Sequence); known < sequence {
				f.cfg.Log.Warn("The version that a task last ran is no longer in the topic of plugin versions", "plugin", name, "version", sequence)
				sequences[name] = known
			}
		}
		return behind() == ""
	})
}
