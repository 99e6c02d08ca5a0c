package promises

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var update = flag.Bool("update", false, "add what is new to the lists in outputs")

func expectPromised(t *testing.T, file string, got []string) {
	t.Helper()
	slices.Sort(got)
	harness.ExpectPromised(t, filepath.Join("outputs", file), slices.Compact(got), *update)
}

// tests/api holds every answer against the file that this reads.
func TestParametersAndAnswersOfRoutes(t *testing.T) {
	t.Parallel()
	var api struct{ Paths, Components map[string]any }
	harness.Check(t, yaml.Unmarshal([]byte(harness.ReadFile(t, harness.Root(), "docs", "openapi.yaml")), &api))
	expectPromised(t, "routes.txt", append(leaves("", api.Paths), leaves("", api.Components)...))
}

// leaves lists the values in a part of openapi.yaml, but for its prose, each
// after its path. The order of a list does not count.
func leaves(path string, node any) (lines []string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			lines = append(lines, leaves(path, item)...)
		}
	case map[string]any:
		if name, isParameter := node["name"].(string); isParameter {
			path += name + " "
		}
		for key, child := range node {
			switch _, isText := child.(string); {
			case key == "examples", isText && slices.Contains([]string{"description", "summary", "name"}, key):
			case key == "properties":
				lines = append(lines, leaves(path, child)...)
			default:
				lines = append(lines, leaves(path+key+" ", child)...)
			}
		}
	default:
		return []string{fmt.Sprint(path, "= ", node)}
	}
	return lines
}
