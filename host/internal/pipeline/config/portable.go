package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// ErrAhead is among the causes when a pipeline has a ${…} that the instance's own file lacks.
var ErrAhead = errors.New("the pipeline is ahead of this instance's file")

// travelling lists the sections that a deployment carries. The settings belong to each process.
var travelling = sections[1:]

// Portable returns the pipeline as it goes to other instances: with no settings, no
// seeds and no paths of modules, and with each ${…} as it was written.
func (c *Config) Portable() (text []byte) {
	var seeds []*yamlfile.Value
	for _, topic := range c.root.Get("topics").Entries() {
		seeds = append(seeds, topic.Get("seed"))
	}
	for _, section := range travelling {
		if entries := c.root.Get(section).Entries(); len(entries) > 0 {
			text = append(text, section+":\n"...)
		}
		for _, entry := range c.root.Get(section).Entries() {
			hasModule := section == "plugins" && c.Plugins[entry.Name].Builtin == ""
			written := entry.AppendWritten(nil, func(field *yamlfile.Value) bool {
				return slices.Contains(seeds, field) || hasModule && (field == entry.Get("module") || field == entry.Get("source"))
			})
			if hasModule {
				written = append([]byte("{module: sent.wasm,"), written[1:]...)
			}
			text = fmt.Appendf(text, "  %s: %s\n", yamlfile.Quote(entry.Name), written)
		}
	}
	return text
}

// Adopt reads a pipeline that has come from elsewhere, under c's settings. Its text may
// come from a caller who must not read this process's secrets, so a ${…} can only
// repeat one that c has outside its settings. Name is what errors call the text.
func (c *Config) Adopt(name string, text []byte) (*Config, error) {
	known := yamlfile.References{}
	for _, section := range travelling {
		maps.Copy(known, c.root.Get(section).References())
	}
	file, err := yamlfile.Parse(name, text, yamlfile.Options{Expand: true, Only: known})
	if err != nil {
		return nil, err
	}
	for _, topic := range file.Root.Get("topics").Entries() {
		if seed, found := topic.Lookup("seed"); found {
			seed.Errorf("cannot be deployed: remove it, and write the records with `wasmstreams produce`")
		}
	}
	adopted, err := read(file, c.Path, func() Settings { return c.Settings })
	if file.Unresolved {
		return nil, fmt.Errorf("%w:\n%s", ErrAhead, err.Error())
	}
	return adopted, err
}

// SettingDigests stands for each setting that the file has, as it is written. The digests are too short to give a secret away.
func (c *Config) SettingDigests() map[string]string {
	digests := map[string]string{}
	for _, setting := range c.root.Get("settings").Entries() {
		sum := sha256.Sum256(setting.AppendWritten(nil, func(*yamlfile.Value) bool { return false }))
		digests[setting.Name] = fmt.Sprintf("%x", sum[:2])
	}
	return digests
}

// ChangedSettings names those that differ between two results of SettingDigests.
func ChangedSettings(before, after map[string]string) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return before[name] == after[name] })
}

// SameValues reports whether each ${…} outside the settings stands for the same in both files.
func (c *Config) SameValues(other *Config) bool {
	return !slices.ContainsFunc(travelling, func(section string) bool {
		return !maps.Equal(c.root.Get(section).Substitutions(), other.root.Get(section).Substitutions())
	})
}
