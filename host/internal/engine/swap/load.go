package swap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// errDownload marks a failure to download a version, for which the version is not to blame.
var errDownload = errors.New("cannot fetch the version")

// fileFingerprint identifies what the pipeline file says about a plugin. Pinning the module by sha256 changes the
// fingerprint. A new value for a ${…}, such as a rotated secret, does not.
func fileFingerprint(c code, p config.Plugin) string {
	if p.SHA256 != "" {
		return c.fingerprint() + "-pinned"
	}
	return c.fingerprint()
}

// module returns the module of c, and downloads it only if this instance does not have it.
func (m *Manager) module(ctx context.Context, t *localPlugin, c code) ([]byte, error) {
	if c.Builtin != "" {
		return m.cfg.Loader.Read(ctx, config.Plugin{Builtin: c.Builtin})
	}
	m.mu.Lock()
	live := t.live
	m.mu.Unlock()
	for _, v := range []*plugin.Version{live, t.original} {
		if v.Digest == c.Digest {
			return v.Wasm, nil
		}
	}
	wasm, err := m.versionLog.download(ctx, c.Upload)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDownload, err)
	}
	if digest := plugin.Digest(wasm); digest != c.Digest {
		return nil, fmt.Errorf("the module in the topic has the digest %s, not %s", digest, c.Digest)
	}
	return wasm, nil
}

// compile compiles c under this instance's limits and sha256 pin, and checks that it starts wherever the pipeline names
// the plugin. If wasm is nil, compile fetches the module.
func (m *Manager) compile(ctx context.Context, t *localPlugin, c code, wasm []byte) (v *plugin.Version, err error) {
	if wasm == nil {
		if wasm, err = m.module(ctx, t, c); err != nil {
			return nil, err
		}
	}
	filled, err := m.fill(t, c)
	if err != nil {
		return nil, err
	}
	spec := t.original.Plugin
	spec.Builtin = c.Builtin
	return m.compileChecked(spec, wasm, filled)
}

// compileChecked returns a version only if it starts everywhere, and fits the plan.
func (m *Manager) compileChecked(p config.Plugin, wasm []byte, c configs) (*plugin.Version, error) {
	t := m.Plan
	p.Config = c.plugin
	v, err := m.cfg.Loader.Compile(p, wasm)
	if err != nil {
		return nil, err
	}
	v.NodeConfigs = c.nodes
	set, err := startEverywhere(v, t)
	if err == nil {
		err = t.Admit(set.Manifests(t))
	}
	set.Close()
	if err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

func startEverywhere(v *plugin.Version, t *plan.Plan) (plugin.Set, error) {
	return plugin.Versions{v.Plugin.Name: v}.Start(t, slices.Concat(t.Globals, t.Subtopologies)...)
}

// compiled is compile with a cache: it reuses code that t has compiled already. The result belongs to t.
func (m *Manager) compiled(ctx context.Context, t *localPlugin, c code) (*plugin.Version, error) {
	fingerprint := c.fingerprint()
	if fingerprint == t.originalCode.fingerprint() {
		return t.original, nil
	}
	if t.compiled[fingerprint] == nil {
		v, err := m.compile(ctx, t, c, nil)
		if err != nil {
			return nil, err
		}
		t.compiled[fingerprint] = v
	}
	return t.compiled[fingerprint], nil
}

// load returns v compiled and ready for the threads to run.
func (m *Manager) load(ctx context.Context, t *localPlugin, v *version, onProbation bool) (*plugin.Version, error) {
	m.takeOffers(t, v)
	compiled, err := m.compiled(ctx, t, v.Code)
	if err != nil {
		return nil, err
	}
	// The copy shares the compiled code, which may serve as several versions in turn.
	loaded := *compiled
	loaded.LastRebuild = v.Code.LastRebuild
	if m.shared() {
		loaded.Sequence = v.Sequence
	}
	if onProbation {
		previous, err := m.compiled(ctx, t, v.Earlier[0])
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			m.cfg.Log.Warn("A version runs without probation, since the one before does not load", "plugin", t.name, "version", v.Sequence, "error", err)
			return &loaded, nil
		}
		loaded.Probation = plugin.NewProbation(previous)
		t.probations = append(t.probations, loaded.Probation)
	}
	return &loaded, nil
}

// takeOffers keeps the code that this instance compiled in order to publish v. It closes the code of all other offers,
// except those with a higher sequence number.
func (m *Manager) takeOffers(t *localPlugin, v *version) {
	var unused []*plugin.Version
	fingerprint := v.Code.fingerprint()
	m.update(func() {
		for id, o := range t.offers {
			switch {
			case o.sequence > v.Sequence:
				continue
			case id == v.ID && t.compiled[fingerprint] == nil:
				t.compiled[fingerprint] = o.compiled
			default:
				unused = append(unused, o.compiled)
			}
			delete(t.offers, id)
		}
	})
	m.closeAll(unused...)
}

// sweep frees the plugin's compiled versions, except v, which every thread now runs, and the previous version while the
// probation of v needs it.
func (m *Manager) sweep(t *localPlugin, v *version, probation *plugin.Probation) {
	needed := []string{v.Code.fingerprint()}
	if probation != nil {
		needed = append(needed, v.Earlier[0].fingerprint())
	}
	t.probations = slices.DeleteFunc(t.probations, func(p *plugin.Probation) bool {
		if p != probation {
			p.End()
		}
		return p != probation
	})
	for fingerprint, compiled := range t.compiled {
		if !slices.Contains(needed, fingerprint) {
			delete(t.compiled, fingerprint)
			m.closeAll(compiled)
		}
	}
}

func (m *Manager) closeAll(versions ...*plugin.Version) {
	for _, v := range versions {
		if err := v.Close(); err != nil {
			m.cfg.Log.Warn("Freeing a version failed", "plugin", v.Plugin.Name, "error", err)
		}
	}
}
