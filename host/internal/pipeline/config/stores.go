package config

import (
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// resolveStores checks each use of a store or a global, and adds to Stores the
// stores that have no options.
func (c *Config) resolveStores(report *yamlfile.Report) {
	isGlobal := map[string]bool{}
	for _, global := range c.Globals {
		isGlobal[global.Name] = true
	}
	globals := slices.Sorted(maps.Keys(isGlobal))
	used := map[string]Ref{}
	for _, p := range c.Processors {
		node := label("processor", p.Name)
		for _, global := range p.Globals {
			if !isGlobal[global.Name] {
				report.Unknown(global.Pos, node+": unknown global", global.Name, globals)
			}
		}
		for _, store := range p.Stores {
			if isGlobal[store.Name] {
				report.Addf(store.Pos, "%s: %q is a global: list it under globals to read it, or give the store another name", node, store.Name)
			} else if _, seen := used[store.Name]; !seen {
				used[store.Name] = store
			}
		}
	}
	names := slices.Sorted(maps.Keys(used))
	for name, store := range c.Stores {
		if _, ok := used[name]; !ok {
			report.Unknown(store.Pos, "stores: no processor names the store", name, names)
		}
	}
	for name, ref := range used {
		if _, declared := c.Stores[name]; !declared {
			checkName(report, "store", ref)
			c.Stores[name] = Store{Ref: ref}
		}
	}
}
