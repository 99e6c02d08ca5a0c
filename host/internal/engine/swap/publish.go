package swap

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

var errOvertaken = errors.New("another change came first, so this one was dropped")

// head returns the plugin's version that a new version would follow. Before the first swap, that is the version running
// here, whose module may not be in the plugins topic.
func (m *Manager) head(t *localPlugin) *version {
	m.mu.Lock()
	defer m.mu.Unlock()
	if current := m.swapped(t); current != nil {
		return current
	}
	head := &version{Sequence: t.running.Sequence, ID: t.running.ID, Origin: FromFile, Code: t.running.Code, File: t.file}
	head.Code.Upload = upload{}
	if t.base.Swapped != nil && t.running.ID == t.base.ID {
		head.Code = *t.base.Swapped
	}
	return head
}

// successor makes the version after base. If base has not passed probation, it is left out of Earlier, so that one bad
// version is never compared with another, or rolled back to another.
func (m *Manager) successor(t *localPlugin, base *version, origin Origin, c code) *version {
	next := base.successor(origin, c)
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.ledger.of(t.name)
	if !b.passed(base) {
		next.Earlier = slices.Clone(base.Earlier)
	}
	if m.swapped(t) == nil {
		// The ledger may end in a swap that a deployment has replaced, and that swap's number is taken.
		next.Sequence = max(next.Sequence, b.sequence()+1)
	}
	return next
}

// publish makes next the version after base, or returns errOvertaken. It takes ownership of compiled, which is the
// compiled code of next, or is nil if that code is uploaded already.
func (m *Manager) publish(ctx context.Context, t *localPlugin, base, next *version, compiled *plugin.Version) error {
	if next.reversible() {
		next.ProbationMillis = m.cfg.Settings.PluginProbation.Milliseconds()
	}
	if compiled != nil && compiled != t.original {
		m.update(func() { t.offers[next.ID] = offer{next.Sequence, compiled} })
	}
	err := m.uploadModules(ctx, next, func(c code) ([]byte, error) {
		if compiled != nil && c.Digest == compiled.Digest {
			return compiled.Wasm, nil
		}
		return m.module(ctx, t, c)
	})
	if err == nil {
		err = m.enter(ctx, t.name, base, next)
	}
	var unused []*plugin.Version
	m.update(func() {
		if o, left := t.offers[next.ID]; left && err != nil {
			delete(t.offers, next.ID)
			unused = append(unused, o.compiled)
		}
	})
	m.closeAll(unused...)
	return err
}

// enter appends a plugin's version whose modules are uploaded, or returns errOvertaken.
func (f *Fleet) enter(ctx context.Context, name string, base, next *version) error {
	if err := f.append(ctx, record{Plugin: name, Sequence: next.Sequence, Version: next}); err != nil {
		return err
	}
	var winner *version
	f.update(func() { winner = f.ledger.of(name).version(next.Sequence) })
	// Every later version derives from the winner, so an upload that the winner does not refer to can be deleted.
	if winner == nil || winner.ID != next.ID {
		f.tidy(ctx, name, next.uploadsNotIn(base))
		return errOvertaken
	}
	f.tidy(ctx, name, base.uploadsNotIn(next))
	return nil
}

// tidy deletes the uploads in garbage, and the records of versions that are too old for the plugin's history.
func (f *Fleet) tidy(ctx context.Context, name string, garbage []upload) {
	var tombstones []message
	f.update(func() {
		for _, key := range f.ledger.of(name).expiredKeys() {
			tombstones = append(tombstones, message{key: key})
		}
	})
	err := f.versionLog.discard(ctx, garbage)
	if err == nil && len(tombstones) > 0 {
		err = f.versionLog.append(ctx, tombstones)
	}
	if err != nil && ctx.Err() == nil {
		f.cfg.Log.Warn("Deleting old versions failed", "plugin", name, "error", err)
	}
}

// uploadModules uploads each module of v that the topic lacks, once.
func (f *Fleet) uploadModules(ctx context.Context, v *version, module func(code) ([]byte, error)) error {
	codes, uploads := []*code{&v.Code}, map[string]upload{}
	for i := range v.Earlier {
		codes = append(codes, &v.Earlier[i])
	}
	for _, c := range slices.Backward(codes) {
		if c.Builtin != "" {
			continue
		}
		if c.Upload = cmp.Or(c.Upload, uploads[c.Digest]); c.Upload == (upload{}) {
			wasm, err := module(*c)
			if err == nil {
				c.Upload, err = f.versionLog.upload(ctx, wasm)
			}
			if err != nil {
				return err
			}
		}
		uploads[c.Digest] = c.Upload
	}
	return nil
}
