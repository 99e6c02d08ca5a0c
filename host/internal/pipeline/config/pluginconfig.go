package config

import (
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// PluginConfig is a plugin's free-form config, which remembers where each part
// was written. It never changes, and its zero value is empty.
type PluginConfig struct {
	fields []*yamlfile.Value
	pos    Position
}

func readPluginConfig(v *yamlfile.Value) PluginConfig {
	fields := v.Entries()
	if len(fields) == 0 {
		return PluginConfig{}
	}
	// This expands every value and reports its mistakes, so later reads are pure.
	v.Document()
	return PluginConfig{fields: fields, pos: v.NamePos}
}

// ParsePluginConfig reads a config that stands alone, in YAML or JSON. name is
// its file, or whatever else errors should call it. It expands nothing, since
// the text may come from a caller who must not read this process's secrets.
func ParsePluginConfig(name string, text []byte) (PluginConfig, error) {
	file, err := yamlfile.Parse(name, text, yamlfile.Options{})
	if err != nil {
		return PluginConfig{}, err
	}
	config := readPluginConfig(file.Root.Label("config"))
	return config, file.Err()
}

// Over returns base with c laid over it, field by field at the top level.
func (c PluginConfig) Over(base PluginConfig) PluginConfig {
	if len(c.fields) == 0 {
		return base
	}
	fields := slices.Clone(base.fields)
	index := map[string]int{}
	for at, field := range fields {
		index[field.Name] = at
	}
	for _, field := range c.fields {
		if at, replaces := index[field.Name]; replaces {
			fields[at] = field
		} else {
			fields = append(fields, field)
		}
	}
	return PluginConfig{fields: fields, pos: c.pos}
}

// Document returns the config as a map, with fields in order and numbers exact.
func (c PluginConfig) Document() []byte { return yamlfile.NewMap(c.fields).Document() }

// Locate returns the place of the field at dottedPath, in which a number picks
// from a list. For a field that is absent it returns the nearest place that
// would hold it. It returns false only for an empty config.
func (c PluginConfig) Locate(dottedPath string) (Position, bool) {
	pos, value := c.pos, yamlfile.NewMap(c.fields)
	path, _ := document.ParsePath(dottedPath)
	for _, name := range path {
		var found bool
		value, found = value.Lookup(name)
		if !found {
			break
		}
		pos = value.NamePos
	}
	return pos, len(c.fields) > 0
}

// Text returns a top-level field that is a single value and not empty.
func (c PluginConfig) Text(field string) (string, bool) {
	return c.scalar(field, (*yamlfile.Value).Text)
}

// Path is Text for a path, made absolute from the folder of the field's file.
func (c PluginConfig) Path(field string) (string, bool) {
	return c.scalar(field, (*yamlfile.Value).Path)
}

func (c PluginConfig) scalar(field string, read func(*yamlfile.Value) string) (string, bool) {
	value, found := yamlfile.NewMap(c.fields).Lookup(field)
	if !found || value.IsNull() || value.IsMap() || value.IsList() {
		return "", false
	}
	text := read(value)
	return text, text != ""
}

// Fields names the top-level fields, in order.
func (c PluginConfig) Fields() (names []string) {
	for _, field := range c.fields {
		names = append(names, field.Name)
	}
	return names
}

// Variable returns a top-level field as it was written, and false for a map or a list. Null is empty.
func (c PluginConfig) Variable(field string) (text string, single bool) {
	value, found := yamlfile.NewMap(c.fields).Lookup(field)
	text, _ = c.Text(field)
	return text, found && !value.IsMap() && !value.IsList()
}

// IsEmpty reports that nothing is set.
func (c PluginConfig) IsEmpty() bool { return len(c.fields) == 0 }
