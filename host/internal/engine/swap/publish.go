package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

var errOvertaken = errors.New("another change to the plugin came first, so this one was dropped")

// head is the version that a new one follows. Before the first swap that is the
// one running here, whose module the topic does not have.
func (m *Manager) head(t *localPlugin) *version {
	m.mu.Lock()
	defer m.mu.Unlock()
	if current := m.ledger.of(t.name).current; current != nil {
		return current
	}
	head := &version{Sequence: t.running.Sequence, Origin: FromFile, Code: t.running.Code, File: t.file}
	head.Code.Upload = upload{}
	return head
}

// successor is the version after base. It passes over a base that is still on
// probation, so that one bad version is never judged against another, or rolled back to it.
func (m *Manager) successor(t *localPlugin, base *version, origin Origin, c code) *version {
	next := base.successor(origin, c)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.ledger.of(t.name).passed(base) {
		next.Earlier = slices.Clone(base.Earlier)
	}
	return next
}

// publish makes next the version after base, or returns errOvertaken. It takes
// over compiled, which is next's code, or nil for code that is uploaded already.
func (m *Manager) publish(ctx context.Context, t *localPlugin, base, next *version, compiled *plugin.Version) error {
	if next.reversible() {
		next.ProbationMillis = m.cfg.Pipeline.Settings.PluginProbation.Milliseconds()
	}
	if compiled != nil && compiled != t.original {
		m.update(func() { t.offers[next.ID] = offer{next.Sequence, compiled} })
	}
	err := m.uploadModules(ctx, t, next, compiled)
	if err == nil {
		err = m.append(ctx, record{Plugin: t.name, Sequence: next.Sequence, Version: next})
	}

	var unused []*plugin.Version
	var tombstones []message
	m.update(func() {
		b := m.ledger.of(t.name)
		if winner := b.version(next.Sequence); err == nil && (winner == nil || winner.ID != next.ID) {
			err = errOvertaken
		}
		if o, left := t.offers[next.ID]; left && err != nil {
			delete(t.offers, next.ID)
			unused = append(unused, o.compiled)
		}
		for _, key := range b.expiredKeys() {
			tombstones = append(tombstones, message{key: key})
		}
	})
	m.closeAll(unused...)

	// Every later version derives from the winner, so what that does not name is garbage.
	garbage := base.uploadsNotIn(next)
	if errors.Is(err, errOvertaken) {
		garbage, tombstones = next.uploadsNotIn(base), nil
	} else if err != nil {
		return err
	}
	failure := m.versionLog.discard(ctx, garbage)
	if failure == nil && len(tombstones) > 0 {
		failure = m.versionLog.append(ctx, tombstones)
	}
	if failure != nil && ctx.Err() == nil {
		m.cfg.Log.Warn("Deleting old versions failed", "plugin", t.name, "error", failure)
	}
	return err
}

func (m *Manager) uploadModules(ctx context.Context, t *localPlugin, v *version, compiled *plugin.Version) (err error) {
	missing := func(c code) bool { return c.Builtin == "" && c.Upload == upload{} }
	for i := range v.Earlier {
		c := &v.Earlier[i]
		if missing(*c) {
			wasm, err := m.module(ctx, t, *c)
			if err == nil {
				c.Upload, err = m.versionLog.upload(ctx, wasm)
			}
			if err != nil {
				return err
			}
		}
		if missing(v.Code) && c.Digest == v.Code.Digest {
			v.Code.Upload = c.Upload
		}
	}
	if missing(v.Code) {
		v.Code.Upload, err = m.versionLog.upload(ctx, compiled.Wasm)
	}
	return err
}

// deploy publishes the code of an instance's files, unless that ranks below the
// current version. It returns what it published. Compile is as for publish.
func (m *Manager) deploy(ctx context.Context, t *localPlugin, origin Origin, c code, last string, compile func() (*plugin.Version, error)) (*version, error) {
	file := fileFingerprint(c, t.original.Plugin)
	for {
		base := m.head(t)
		m.mu.Lock()
		b := m.ledger.of(t.name)
		wanted := b.current == nil && origin == FromReload || b.current != nil && b.outrankedBy(file, last)
		m.mu.Unlock()
		if !wanted {
			return nil, nil
		}
		compiled, err := compile()
		if err != nil {
			return nil, err
		}
		c.LastRebuild, c.Refill = base.Code.LastRebuild, max(c.Refill, base.Code.Refill)
		next := m.successor(t, base, origin, c)
		next.File = file
		if err := m.publish(ctx, t, base, next, compiled); !errors.Is(err, errOvertaken) {
			return next, err
		}
	}
}

// Start returns the versions to start on: for each plugin the fleet's, unless
// the file is newer.
func (m *Manager) Start(ctx context.Context) (plugin.Versions, error) {
	if err := <-m.firstSync; errors.Is(err, kerr.TopicAuthorizationFailed) {
		// A task that has run a swapped version refuses to open.
		m.cfg.Log.Warn("Running the plugins of the file, since the fleet's versions cannot be read", "error", err)
		return m.inForce(), nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the plugins' versions: %w", err)
	}
	last, err := m.lastFiles()
	if err != nil {
		return nil, err
	}
	for _, t := range m.plugins {
		_, err := m.deploy(ctx, t, FromDeployment, t.originalCode, last[t.name], func() (*plugin.Version, error) { return t.original, nil })
		if err == nil {
			err = m.resume(ctx, t)
		}
		if err != nil {
			return nil, err
		}
	}
	m.saveFiles()
	return m.inForce(), nil
}

func (m *Manager) resume(ctx context.Context, t *localPlugin) error {
	for {
		v := m.head(t)
		if v.Origin == FromFile {
			return nil
		}
		m.mu.Lock()
		unproven := m.ledger.of(t.name).unproven(v)
		m.mu.Unlock()
		live, err := m.load(ctx, t, v, unproven)
		if err == nil {
			m.install(t, v, live)
			message := "Running the fleet's version of a plugin, not the file's"
			if fileFingerprint(v.Code, t.original.Plugin) == t.file {
				message = "Running the file's version of a plugin, which is the fleet's"
			}
			m.cfg.Log.Info(message, "plugin", t.name, "version", v.Sequence, "origin", string(v.Origin), "sha256", live.Digest)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if m.head(t).ID == v.ID {
			// Not wrapped: as config.Errors it would pass for a mistake in the file.
			return fmt.Errorf("plugin %q: the fleet runs version %d, which does not load here: %s\n"+
				"  roll it back through another instance, or change the plugin's module or config; to run the file's version alone, set plugins.swap: false",
				t.name, v.Sequence, err.Error())
		}
	}
}
