package swap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// swappable lists, by section, the fields of an entry that can change without a restart.
var swappable = map[string][]string{
	"plugins":    {"module", "source", "builtin", "config"},
	"processors": {"config"},
	"globals":    {"config"},
}

// restartOnly names the fields that differ between two files, and cannot be swapped.
func restartOnly(path []string, before, after *yamlfile.Value) (names []string) {
	if len(path) == 3 && slices.Contains(swappable[path[0]], path[2]) || len(path) == 1 && strings.HasPrefix(path[0], "x-") {
		return nil
	}
	var fields []string
	var documents [2][]byte
	for i, v := range []*yamlfile.Value{before, after} {
		if v.IsMap() {
			for _, field := range v.Entries() {
				fields = append(fields, field.Name)
			}
		} else if !v.IsNull() {
			documents[i] = v.Document()
		}
	}
	nodeCameOrWent := len(path) == 2 && path[0] != "plugins" && before.IsMap() != after.IsMap()
	if nodeCameOrWent || !bytes.Equal(documents[0], documents[1]) {
		return []string{strings.Join(path, ".")}
	}
	slices.Sort(fields)
	for _, field := range slices.Compact(fields) {
		names = append(names, restartOnly(append(slices.Clip(path), field), before.Get(field), after.Get(field))...)
	}
	return names
}

// revision is a plugin whose files have changed.
type revision struct {
	local   *localPlugin
	code    code
	wasm    []byte
	configs configs
	// refill says that a ${…} has another value than before.
	refill bool
	// compiled is nil once it has been handed on.
	compiled *plugin.Version
}

// reload swaps the plugins whose module or config differs in cfg. It changes
// nothing unless all of them load, and the files were still while it read them.
func (m *Manager) reload(ctx context.Context, cfg *config.Config, still func() bool) error {
	topo, err := m.cfg.Plan.Revise(cfg)
	if err != nil {
		return err
	}
	var revisions []*revision
	defer func() {
		for _, r := range revisions {
			if r.compiled != nil {
				m.closeAll(r.compiled)
			}
		}
	}()
	for _, name := range slices.Sorted(maps.Keys(cfg.Plugins)) {
		r, err := m.revise(ctx, cfg.Plugins[name], topo)
		if err != nil {
			return fmt.Errorf("plugin %q: %w", name, err)
		}
		if r != nil {
			revisions = append(revisions, r)
		}
	}
	if !still() {
		return errFilesMoved
	}
	if len(revisions) == 0 {
		m.cfg.Log.Info("Reread the files, and no plugin has changed")
		return nil
	}

	if err := m.versionLog.sync(ctx, true); err != nil {
		return err
	}
	defer m.saveFiles()
	for _, r := range revisions {
		if err := m.publishRevision(ctx, r); err != nil {
			return fmt.Errorf("plugin %q: %w", r.local.name, err)
		}
	}
	return nil
}

// revise returns nil for a plugin that is as it was.
func (m *Manager) revise(ctx context.Context, p config.Plugin, topo *plan.Plan) (*revision, error) {
	t := m.plugins[p.Name]
	if t == nil {
		return nil, errors.New("adding a plugin needs a restart")
	}
	wasm, err := m.cfg.Loader.Read(ctx, p)
	if err != nil {
		return nil, err
	}
	r := &revision{local: t, wasm: wasm, configs: configsOf(p, topo)}
	r.code = r.configs.code(p, plugin.Digest(wasm))
	before, err := m.fill(t, r.code)
	r.refill = err == nil && !before.equal(r.configs)
	if !r.refill && fileFingerprint(r.code, p) == t.file {
		return nil, nil
	}
	if p.SHA256 != "" {
		return nil, errors.New("it is pinned by sha256, so a change needs a restart")
	}
	// The file's own configs know their lines, for the errors.
	r.compiled, err = m.compileChecked(p, wasm, r.configs, topo)
	return r, err
}

func (m *Manager) publishRevision(ctx context.Context, r *revision) (err error) {
	t, earlier := r.local, r.local.configs
	m.update(func() { t.configs = append([]configs{r.configs}, earlier[:min(len(earlier), keptCode)]...) })
	defer func() {
		// The next reload must still see what has changed.
		if err != nil {
			m.update(func() { t.configs = earlier })
		}
	}()
	base := m.head(t)
	if r.refill {
		r.code.Refill = base.Sequence + 1
	}
	// Others must know the old file before they hear of the new.
	if err := m.append(ctx, record{Plugin: t.name, File: t.file}); err != nil {
		return err
	}
	next, err := m.deploy(ctx, t, FromReload, r.code, t.file, func() (compiled *plugin.Version, err error) {
		compiled, r.compiled = r.compiled, nil
		if compiled == nil {
			return m.compile(ctx, t, r.code, r.wasm)
		}
		return compiled, nil
	})
	if err == nil && next == nil && r.refill {
		next, err = m.refill(ctx, t)
	}
	if err != nil {
		return err
	}
	m.update(func() { t.file = fileFingerprint(r.code, t.original.Plugin) })
	if next == nil {
		m.cfg.Log.Info("The fleet has seen this file's version of a plugin before, and stays on its own", "plugin", t.name, "version", m.head(t).Sequence)
		return nil
	}
	for _, warning := range m.warnings(t, base, next) {
		m.cfg.Log.Warn(warning)
	}
	return nil
}

// refill publishes the current code again, so that it starts anew with the values that each instance has now.
func (m *Manager) refill(ctx context.Context, t *localPlugin) (*version, error) {
	for {
		base := m.head(t)
		c := base.Code
		c.Refill = base.Sequence + 1
		compiled, err := m.compile(ctx, t, c, nil)
		if err != nil {
			return nil, err
		}
		next := m.successor(t, base, FromReload, c)
		if err := m.publish(ctx, t, base, next, compiled); !errors.Is(err, errOvertaken) {
			return next, err
		}
	}
}
