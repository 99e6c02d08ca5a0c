package swap

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Manager is one deployment on this instance. It keeps each of its plugins on the current version.
type Manager struct {
	*Fleet
	*Pipeline
	bundle Bundle
	digest string
	// values is the instance's file from which each ${…} was filled.
	values *config.Config
	// version is the deployment's version in the ledger. If the ledger has none, its sequence number is 0.
	version *version
	plugins map[string]*localPlugin
	// outline describes the pipeline when the deployment began, without later swaps.
	outline *plan.Outline
	// probation is nil for a deployment that has none.
	probation *probation

	// pause is the longest time that any thread was paused while this deployment took over.
	pause time.Duration

	stopFollowing context.CancelFunc
	followers     sync.WaitGroup
	closeOnce     sync.Once
}

// localPlugin is one plugin on this instance.
type localPlugin struct {
	name string
	// original is the version that the deployment's file has, and file its fingerprint.
	original     *plugin.Version
	originalCode code
	file         string
	configs      configs
	base         pluginBase
	// running is the version that this instance runs, and live is its compiled module.
	running *version
	live    *plugin.Version
	state   State
	// offers holds what this instance compiled in order to publish it, by version.
	offers map[string]offer

	// Only the goroutine that follows the plugin uses these two fields. The key of compiled is code.fingerprint.
	compiled   map[string]*plugin.Version
	probations []*plugin.Probation
}

type offer struct {
	sequence int64
	compiled *plugin.Version
}

func (f *Fleet) newManager(p *Pipeline, b Bundle, values *config.Config) *Manager {
	m := &Manager{Fleet: f, Pipeline: p, bundle: b, digest: b.digest(), values: values, version: &version{}, plugins: map[string]*localPlugin{}, stopFollowing: func() {}}
	for name, v := range p.Versions {
		own := configsOf(v.Plugin, p.Plan)
		c := own.code(v.Plugin, v.Digest)
		t := &localPlugin{name: name, original: v, originalCode: c, file: fileFingerprint(c, v.Plugin), configs: own, live: v, state: Live}
		t.running, t.offers, t.compiled = &version{Origin: FromFile, Code: c}, map[string]offer{}, map[string]*plugin.Version{}
		m.plugins[name] = t
	}
	return m
}

// swapped returns the plugin's current version in the ledger, or nil if that version is not based on this deployment.
// The caller must hold the lock.
func (m *Manager) swapped(t *localPlugin) *version {
	if v := m.ledger.of(t.name).current; v != nil && v.File == t.file && v.Sequence >= t.base.Sequence {
		return v
	}
	return nil
}

// resolve loads the version of each plugin that is to run: the one in bases, or a later swap.
func (m *Manager) resolve(ctx context.Context, bases map[string]pluginBase) (err error) {
	for _, name := range slices.Sorted(maps.Keys(m.plugins)) {
		t, base := m.plugins[name], bases[name]
		m.update(func() {
			t.base, t.running = base, &version{Sequence: base.Sequence, ID: base.ID, Origin: FromFile, Code: t.originalCode, File: t.file}
			if base.Swapped != nil {
				t.running.Code = *base.Swapped
			}
		})
		if err := m.resume(ctx, t); err != nil {
			return err
		}
	}
	m.outline, err = m.inForce().Outline(m.Plan)
	return err
}

func (m *Manager) resume(ctx context.Context, t *localPlugin) error {
	for {
		v := m.head(t)
		m.mu.Lock()
		unproven := m.ledger.of(t.name).unproven(v)
		m.mu.Unlock()
		live, err := m.load(ctx, t, v, unproven)
		if err == nil {
			m.install(t, v, live)
			if fileFingerprint(v.Code, t.original.Plugin) != t.file {
				m.cfg.Log.Info("Running the fleet's version of a plugin, not the file's", "plugin", t.name, "version", v.Sequence, "origin", string(v.Origin), "sha256", live.Digest)
			}
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if m.head(t).ID == v.ID {
			// Do not wrap err: a caller that found config.Errors in it would report a mistake in the local file.
			return fmt.Errorf("plugin %q: the fleet runs version %d, which does not load here: %s\n"+
				"  roll it back through another instance, or change the plugin's module or config; to run the file's version alone, set plugins.swap: false",
				t.name, v.Sequence, err.Error())
		}
	}
}

func (m *Manager) run(rollout task.Rollout) Run {
	run := Run{Pipeline: m.Pipeline, Manager: m, InForce: m.inForce(), Rollout: rollout}
	if m.probation != nil {
		run.Probation = m.probation.whole
	}
	return run
}

// change returns the deployment as a change.Change, so that it can be checked against the application's state.
func (m *Manager) change(consent change.Consent) *change.Change {
	return &change.Change{Cluster: m.cluster, Config: m.Config, Plan: m.Plan, Versions: m.inForce(), Outline: m.outline, Consent: consent}
}

// follow starts the goroutines that apply each plugin's swaps and that watch the deployment's probation.
func (m *Manager) follow(life context.Context) {
	ctx, stop := context.WithCancel(life)
	m.stopFollowing = stop
	for _, t := range m.plugins {
		m.followers.Go(func() { m.followPlugin(ctx, t) })
	}
	m.followers.Go(func() { m.serveProbation(ctx, life) })
}

func (m *Manager) unfollow() {
	m.stopFollowing()
	m.followers.Wait()
}

// close frees what the deployment compiled. Call it only when no thread runs the deployment. The receiver may be nil.
func (m *Manager) close() (err error) {
	if m == nil {
		return nil
	}
	m.closeOnce.Do(func() {
		m.unfollow()
		errs := []error{m.probation.end()}
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, t := range m.plugins {
			errs = append(errs, t.original.Close())
			for _, v := range t.compiled {
				errs = append(errs, v.Close())
			}
			for _, o := range t.offers {
				errs = append(errs, o.compiled.Close())
			}
			clear(t.offers)
		}
		err = errors.Join(errs...)
	})
	return err
}

func (f *Fleet) discard(m *Manager) {
	if err := m.close(); err != nil {
		f.cfg.Log.Warn("Freeing a deployment failed", "error", err)
	}
}

// inForce returns the version that each plugin runs.
func (m *Manager) inForce() plugin.Versions {
	versions := plugin.Versions{}
	for _, running := range m.Plugins() {
		versions[running.Name] = running.Version
	}
	return versions
}

// Plugins describes the version of each plugin that is in force, in order of name.
func (m *Manager) Plugins() (plugins []Running) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.plugins)) {
		t := m.plugins[name]
		swappable := m.shared() && t.original.Plugin.SHA256 == ""
		plugins = append(plugins, Running{
			Name: name, Sequence: t.running.Sequence, State: t.state, CanRollBack: swappable && len(t.running.Earlier) > 0, Version: t.live,
		})
	}
	return plugins
}

// Sequence returns the deployment's number, or 0 if the plugins topic does not have the deployment.
func (m *Manager) Sequence() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.version.Sequence
}
