package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/plugins/builtin"
)

// job is what a pipeline names a plugin for.
type job = builtin.Job

const formatJob, handlerJob, processorJob = builtin.Format, builtin.Handler, builtin.Processor

// builtins lets a file be checked without loading any module.
var builtins = builtin.Jobs()

// DefaultLimits returns the limits of a plugin that sets none.
func DefaultLimits() Limits {
	return Limits{
		MemoryBytes:   256 << 20,
		Time:          time.Second,
		EmitBytes:     16 << 20,
		WriteBytes:    16 << 20,
		LogsPerSecond: 100,
		ModuleBytes:   64 << 20,
	}
}

// PluginNamed returns the plugin that the file declares or uses under name, or
// else the built-in one, as for a format named on the command line.
func (c *Config) PluginNamed(name string) (Plugin, bool) {
	if plugin, ok := c.Plugins[name]; ok {
		return plugin, true
	}
	if _, ok := builtins[name]; ok {
		return Plugin{Ref: Ref{Name: name}, Builtin: name, Limits: DefaultLimits()}, true
	}
	return Plugin{}, false
}

var sha256Digest = regexp.MustCompile(`^[0-9a-f]{64}$`)

func readPlugin(name Ref, v *yamlfile.Value) Plugin {
	plugin := Plugin{
		Ref:     name,
		Builtin: v.Get("builtin").OneOf(slices.Sorted(maps.Keys(builtins))...),
		Module:  v.Get("module").Path(),
		Source:  v.Get("source").Path(),
		SHA256:  strings.ToLower(v.Get("sha256").Text()),
		Limits:  readLimits(v.Get("limits").Fields(fields["limits"]...)),
		Config:  readPluginConfig(v.Get("config")),
	}
	origins := slices.DeleteFunc([]string{"builtin", "module", "source"}, func(field string) bool { return !v.Get(field).IsSet() })
	if len(origins) != 1 {
		v.Errorf("needs exactly one of module: FILE.wasm, source: SCRIPT or FOLDER, and builtin: NAME")
	}
	if plugin.SHA256 != "" && !sha256Digest.MatchString(plugin.SHA256) {
		v.Get("sha256").Expected("the 64 hexadecimal digits that `wasmstreams plugin inspect` shows")
	}
	return plugin
}

func readLimits(v *yamlfile.Value) Limits {
	const wasmPage = 64 << 10
	limits := DefaultLimits()
	limits.MemoryBytes = cmp.Or(v.Get("memory").Size(wasmPage, 4<<30), limits.MemoryBytes)
	limits.Time = cmp.Or(v.Get("time").Span(time.Millisecond), limits.Time)
	limits.EmitBytes = cmp.Or(v.Get("emit").Size(1, 1<<30), limits.EmitBytes)
	limits.WriteBytes = cmp.Or(v.Get("write").Size(1, 1<<30), limits.WriteBytes)
	limits.LogsPerSecond = cmp.Or(int(v.Get("logs").Int(1, 1_000_000)), limits.LogsPerSecond)
	limits.ModuleBytes = cmp.Or(v.Get("module").Size(1, 1<<30), limits.ModuleBytes)
	return limits
}

// resolvePlugins checks each use of a plugin, and adds the built-in ones to Plugins.
func (c *Config) resolvePlugins(report *yamlfile.Report) {
	candidates := c.pluginsByJob()
	use := func(node string, job job, refs ...Ref) {
		for _, ref := range refs {
			plugin, known := c.PluginNamed(ref.Name)
			switch actual := builtins[plugin.Builtin]; {
			case ref.Name == "":
			case !known && strings.ContainsAny(ref.Name, "./"):
				report.Addf(ref.Pos, "%s: %q is not a plugin's name: declare it under plugins, as in NAME: {module: FILE.wasm}, and write NAME here", node, ref.Name)
			case !known:
				report.Unknown(ref.Pos, node+": unknown plugin", ref.Name, candidates[job])
			case actual != "" && actual != job:
				report.Addf(ref.Pos, "%s: plugin %q is a %s, but a %s belongs here, such as %s",
					node, ref.Name, actual, job, strings.Join(candidates[job][:min(len(candidates[job]), 8)], ", "))
			default:
				plugin.Pos = cmp.Or(plugin.Pos, ref.Pos)
				c.Plugins[ref.Name] = plugin
			}
		}
	}
	for _, g := range c.Globals {
		node := label("global", g.Name)
		use(node, formatJob, g.Key, g.Value)
		use(node, processorJob, g.Plugin)
		use(node, handlerJob, g.OnError)
		if c.Plugins[g.OnError.Name].Builtin == "dead-letter" {
			report.Addf(g.OnError.Pos, "%s: a global cannot dead-letter, since every instance would send a copy: use skip or fail", node)
		}
	}
	for _, s := range c.Sources {
		use(label("source", s.Name), formatJob, s.Key, s.Value)
		use(label("source", s.Name), handlerJob, s.OnError)
	}
	for _, p := range c.Processors {
		node := label("processor", p.Name)
		use(node, processorJob, p.Plugin)
		use(node, handlerJob, p.OnError)
		if p.Repartition != nil {
			use(node, formatJob, p.Repartition.Key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Stores)) {
		if migration := c.Stores[name].Migration; migration.Name != MigrateKeep && migration.Name != MigrateEmpty {
			use(label("store", name), processorJob, migration)
		}
	}
	for _, s := range c.Sinks {
		use(label("sink", s.Name), formatJob, s.Key, s.Value)
		use(label("sink", s.Name), handlerJob, s.OnError)
	}
}

// WrapsKeys reports whether a format finds each key inside bytes that say more, such as its
// schema. Equal keys of two topics may then lie in different partitions.
func (c *Config) WrapsKeys(format Ref) bool { return c.Plugins[format.Name].Builtin == "debezium" }

// defaultKeyFormats has a format that wraps keys read them too, since their bytes would match no other key.
func (c *Config) defaultKeyFormats() {
	for i, g := range c.Globals {
		if g.Key.Name == "" && c.WrapsKeys(g.Value) {
			c.Globals[i].Key = g.Value
		}
	}
	for i, s := range c.Sources {
		if s.Key.Name == "" && c.WrapsKeys(s.Value) {
			c.Sources[i].Key = s.Value
		}
	}
}

// pluginsByJob lists the names that could do each job, the user's own first. Only
// its module tells what a user's plugin can do, so it stands under every job.
func (c *Config) pluginsByJob() map[job][]string {
	names := slices.Sorted(maps.Keys(c.Plugins))
	for _, name := range slices.Sorted(maps.Keys(builtins)) {
		if _, declared := c.Plugins[name]; !declared {
			names = append(names, name)
		}
	}
	byJob := map[job][]string{}
	for _, name := range names {
		plugin, _ := c.PluginNamed(name)
		for _, job := range []job{formatJob, handlerJob, processorJob} {
			if plugin.Builtin == "" || builtins[plugin.Builtin] == job {
				byJob[job] = append(byJob[job], name)
			}
		}
	}
	return byJob
}
