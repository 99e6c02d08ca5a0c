//go:build release

package sdk

import (
	"maps"
	"os"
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
	testEveryRoleWith(t, oldest, "go", "go", "test", ".")
}

func TestTheOldestRustBuildsEveryRole(t *testing.T) {
	const oldest = "1.88.0"
	prefix := filepath.Join(t.TempDir(), "rust")
	runTool(t, "", "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge",
		"rust="+oldest, "rust-std-wasm32-unknown-unknown="+oldest)
	t.Setenv("PATH", filepath.Join(prefix, "bin")+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("CARGO_TARGET_DIR", t.TempDir())
	testEveryRoleWith(t, oldest, "rust", "cargo", "test", "--quiet")
}

// testEveryRoleWith relies on compilers' writing their version into a module.
func testEveryRoleWith(t *testing.T, version, language string, unitTests ...string) {
	parent := t.TempDir()
	for _, role := range slices.Sorted(maps.Keys(newPluginOutput)) {
		t.Run(role, func(t *testing.T) {
			dir := testNewPlugin(t, parent, language, role)
			if !strings.Contains(harness.ReadFile(t, filepath.Join(dir, "plugin.wasm")), version) {
				t.Errorf("the module was not built by %s", version)
			}
			runTool(t, dir, unitTests...)
		})
	}
}
