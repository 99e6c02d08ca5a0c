package promises

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestConfigurationsAreStillAccepted(t *testing.T) {
	eachFixture(t, "settings", func(t *testing.T, fixture string) {
		for _, file := range matching(t, fixture, "settings/*.yaml") {
			start(t, []string{"SECRET=example"}, "check", file).ExpectExit(0)
		}
	})
}

// schema is a part of the JSON Schema, which another test holds against the loader.
type schema struct {
	Properties map[string]schema
	// AdditionalProperties is the schema of a section's entries, or false.
	AdditionalProperties json.RawMessage
	Examples             []string
}

func readSchema(t *testing.T) (root schema) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(harness.ReadFile(t, harness.Root(), "docs", "pipeline.schema.json")), &root))
	return root
}

// unused lists the settings and fields of s that none of values has.
func (s schema) unused(path string, values []any) (missing []string) {
	var entries []any
	fields := map[string][]any{}
	for _, value := range values {
		children, _ := value.(map[string]any)
		for name, child := range children {
			entries, fields[name] = append(entries, child), append(fields[name], child)
		}
	}
	for name, property := range s.Properties {
		if fields[name] == nil {
			missing = append(missing, path+name)
		}
		missing = append(missing, property.unused(path+name+"/", fields[name])...)
	}
	if entry := (schema{}); json.Unmarshal(s.AdditionalProperties, &entry) == nil {
		missing = append(missing, entry.unused(path, entries)...)
	}
	return missing
}

// unreleasedSettings lists the pipelines with settings that the next release's fixture will take over.
func unreleasedSettings(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(harness.Root(), "tests", "promises", "unreleased", "settings", "*.yaml"))
	harness.Check(t, err)
	return files
}

func TestUnreleasedSettingsAreAccepted(t *testing.T) {
	for _, file := range unreleasedSettings(t) {
		start(t, nil, "check", file).ExpectExit(0)
	}
}

func TestEverySettingIsPinned(t *testing.T) {
	root := readSchema(t)
	if all := root.unused("", nil); !slices.Contains(all, "settings/poll.ms") || !slices.Contains(all, "plugins/limits/memory") {
		t.Fatalf("with no files, only these are missing: %v", all)
	}
	var files []any
	for _, file := range append(matching(t, "testdata", "*/settings/*.yaml"), unreleasedSettings(t)...) {
		var content any
		harness.Check(t, yaml.Unmarshal([]byte(harness.ReadFile(t, file)), &content))
		files = append(files, content)
	}
	for _, name := range root.unused("", files) {
		t.Errorf("no fixture has %s: use it in unreleased/settings", name)
	}
}
