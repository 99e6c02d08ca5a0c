package swap

import (
	"context"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// upkeep keeps the log followed, and this instance's files known in it:
// were they not, it would pass for a deployment when it next starts.
func (m *Manager) upkeep(ctx context.Context) {
	for wait, warned := upkeepInterval, false; topiclog.Sleep(ctx, wait) == nil; {
		var err error
		if !m.versionLog.following() {
			err = m.versionLog.sync(ctx, true)
		}
		if files := m.unknownFiles(); err == nil && len(files) > 0 {
			err = m.append(ctx, files...)
		}
		wait = upkeepInterval
		if err != nil && ctx.Err() == nil {
			wait = retryInterval
			if !warned {
				m.cfg.Log.Warn("Swaps will not work on this instance; to run without them, set plugins.swap: false", "error", err)
			}
		}
		warned = err != nil
	}
}

func (m *Manager) unknownFiles() (files []record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, t := range m.plugins {
		if !m.ledger.of(name).files[t.file] {
			files = append(files, record{Plugin: name, File: t.file})
		}
	}
	return files
}

// deliver publishes the outbox in order, so that a report follows the cut-overs before it.
func (m *Manager) deliver(ctx context.Context) {
	var batch []record
	take := func() bool {
		batch, m.outbox = m.outbox, nil
		return len(batch) > 0
	}
	for m.await(ctx, take) == nil {
		for wait := upkeepInterval; ; wait = retryInterval {
			err := m.append(ctx, slices.Concat(m.unknownFiles(), batch)...)
			if err == nil || topiclog.Sleep(ctx, wait) != nil {
				break
			}
			m.cfg.Log.Warn("Reporting on a swap failed, and will be retried", "error", err)
		}
		m.update(func() {
			for _, r := range batch {
				delete(m.queued, r.key())
			}
		})
	}
}
