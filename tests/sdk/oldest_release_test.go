//go:build release

package sdk

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestTheOldestGoBuildsEveryRole(t *testing.T) {
	const oldest = "go1.24.0"
	// The binary itself needs a newer one.
	harness.Binary(t)
	t.Setenv("GOTOOLCHAIN", oldest)
	for _, role := range slices.Sorted(maps.Keys(newPluginOutput)) {
		t.Run(role, func(t *testing.T) {
			dir := testNewPlugin(t, t.TempDir(), "go", role)
			if !strings.Contains(readFile(t, filepath.Join(dir, "plugin.wasm")), oldest) {
				t.Errorf("the module was not built by %s", oldest)
			}
			runTool(t, dir, "go", "test", ".")
		})
	}
}
