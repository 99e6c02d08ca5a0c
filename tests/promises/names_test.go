package promises

import (
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// todaysNames maps a command, a route or a setting to its flags, methods or
// choices. Other tests hold the two files that it reads against the code.
func todaysNames(t *testing.T) map[string][]string {
	names := map[string][]string{}
	for command, flags := range harness.Commands(t) {
		names[strings.TrimSpace("wasmstreams "+command)] = flags
	}
	var api struct{ Paths map[string]map[string]any }
	harness.Check(t, yaml.Unmarshal([]byte(harness.ReadFile(t, harness.Root(), "docs", "openapi.yaml")), &api))
	for route, methods := range api.Paths {
		for method := range methods {
			names[route] = append(names[route], strings.ToUpper(method))
		}
	}
	for name, setting := range readSchema(t).Properties["settings"].Properties {
		names[name] = setting.Examples
	}
	return names
}

func TestNamesStillExist(t *testing.T) {
	eachFixture(t, "names.txt", func(t *testing.T, fixture string) {
		today := todaysNames(t)
		for line := range strings.Lines(harness.ReadFile(t, fixture, "names.txt")) {
			owner, names, _ := strings.Cut(line, ":")
			if _, exists := today[owner]; !exists {
				t.Errorf("%s is gone", owner)
			}
			for name := range strings.FieldsSeq(names) {
				if !slices.Contains(today[owner], name) {
					t.Errorf("%s has lost %s", owner, name)
				}
			}
		}
	})
}
