package swap

import (
	"context"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
)

// Record implements stream.Swaps.
func (m *Manager) Record(c task.Cutover, partition int32) (safe bool) {
	m.update(func() {
		safe = true
		for topic, offset := range c.Offsets {
			r := record{Plugin: c.Plugin, Sequence: c.Sequence, Cutover: &Offset{topic, partition, offset}}
			key := r.key()
			// A version from before the topic was deleted must not lend its offsets to the next of that number.
			if b := m.ledger.of(c.Plugin); m.ledger.entryOf[key] != nil || b.expired(c.Sequence) || c.Sequence > b.sequence() {
				continue
			}
			safe = false
			if !m.queued[key] {
				m.outbox, m.queued[key] = append(m.outbox, r), true
			}
		}
	})
	return safe
}

// Reach implements stream.Swaps.
func (m *Manager) Reach(ctx context.Context, sequences map[string]int64) error {
	behind := func() (name string) {
		for name, sequence := range sequences {
			if t := m.plugins[name]; t != nil && t.running.Sequence < sequence {
				return name
			}
		}
		return ""
	}
	m.mu.Lock()
	name := behind()
	m.mu.Unlock()
	if name == "" || !m.shared() {
		return nil
	}

	m.cfg.Log.Info("Tasks are waiting for the version that their last owner ran", "plugin", name, "version", sequences[name])
	if err := m.versionLog.sync(ctx, false); err != nil {
		return err
	}
	return m.await(ctx, func() bool {
		for name, sequence := range sequences {
			if known := m.ledger.of(name).sequence(); known < sequence {
				m.cfg.Log.Warn("The version that a task last ran is no longer in the topic of plugin versions", "plugin", name, "version", sequence)
				sequences[name] = known
			}
		}
		return behind() == ""
	})
}
