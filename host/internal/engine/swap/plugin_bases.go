package swap

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// replacedPlugin is the version of a plugin that a deployment replaces.
type replacedPlugin struct {
	head *version
	// wasm is the module that this instance runs, in case the plugins topic lacks it.
	wasm []byte
}

// replacedPlugins returns the current version of each plugin that the deployment changes. Call it before the deployment
// goes live.
func (p *proposal) replacedPlugins() map[string]replacedPlugin {
	replaced := map[string]replacedPlugin{}
	for name, base := range p.v.Code.Plugins {
		if base.ID != p.v.ID {
			continue
		}
		var r replacedPlugin
		if p.running != nil && p.running.plugins[name] != nil {
			t := p.running.plugins[name]
			r.head = p.running.head(t)
			p.update(func() { r.wasm = t.live.Wasm })
		} else {
			p.update(func() { r.head = p.ledger.of(name).current })
		}
		replaced[name] = r
	}
	return replaced
}

// recordPlugins adds a version to the history of each plugin that the deployment has changed, so that each can be
// rolled back alone. The plugins run whether or not this succeeds.
func (p *proposal) recordPlugins(ctx context.Context, replaced map[string]replacedPlugin) {
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		if err := p.recordPlugin(ctx, p.next.plugins[name], replaced[name]); err != nil && ctx.Err() == nil {
			p.cfg.Log.Warn("A plugin's history lacks its deployed version", "plugin", name, "error", err)
		}
	}
}

func (p *proposal) recordPlugin(ctx context.Context, t *localPlugin, replaced replacedPlugin) (err error) {
	base, head := p.v.Code.Plugins[t.name], cmp.Or(replaced.head, &version{})
	next := &version{Sequence: base.Sequence, ID: base.ID, Time: p.v.Time, Origin: p.origin, Reason: p.reason, Code: t.originalCode, File: t.file}
	if base.Swapped != nil {
		next.Code = *base.Swapped
	}
	switch {
	case p.origin == FromRollback && len(head.Earlier) > 0:
		next.Earlier = slices.Clone(head.Earlier[1:])
	case p.origin != FromRollback && replaced.head != nil:
		next.Earlier = head.successor(p.origin, next.Code).Earlier
	}
	modules := map[string][]byte{t.original.Digest: t.original.Wasm, plugin.Digest(replaced.wasm): replaced.wasm}
	err = p.uploadModules(ctx, next, func(c code) ([]byte, error) {
		if modules[c.Digest] == nil {
			return nil, errModuleGone
		}
		return modules[c.Digest], nil
	})
	if err != nil {
		return err
	}
	return p.enter(ctx, t.name, head, next)
}
