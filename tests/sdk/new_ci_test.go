//go:build ci

package sdk

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestNewPluginInEveryLanguageAndRole(t *testing.T) {
	// Rust's unit tests share their dependencies. Builds of modules ignore this.
	t.Setenv("CARGO_TARGET_DIR", t.TempDir())
	// A role's test cases are the same in every language.
	casesIn := map[string]string{"processor": "rust", "deserializer": "c", "serializer": "assemblyscript", "handler": "go"}
	for language, unitTests := range map[string][]string{
		"go": {"go", "test", "."}, "rust": {"cargo", "test", "--quiet"}, "c": nil, "assemblyscript": nil,
		"cpp": nil, "zig": nil,
	} {
		// Builds are kept by the plugin's path, so with one path the roles share their dependencies too.
		parent := t.TempDir()
		for _, role := range slices.Sorted(maps.Keys(newPluginOutput)) {
			t.Run(language+"/"+role, func(t *testing.T) {
				dir := testNewPlugin(t, parent, language, role)
				if unitTests != nil {
					runTool(t, dir, unitTests...)
				}
				if casesIn[role] == language {
					harness.Run(t, dir, "test", ".").ExpectExit(0)
				}
			})
		}
	}
}

func TestTheStarterTakesAPluginAsItsCommentsSay(t *testing.T) {
	dir := t.TempDir()
	harness.Run(t, dir, "init", ".").ExpectExit(0)
	harness.Run(t, dir, "plugin", "new", "counter", "--lang", "go").ExpectExit(0)
	pipeline := filepath.Join(dir, "pipeline.yaml")
	harness.WriteFile(t, pipeline, strings.NewReplacer("\n#plugins", "\nplugins", "\n#  count", "\n  count").Replace(harness.ReadFile(t, pipeline)))
	expectRecords(t, latest(newProject(t, pipeline).drain("counts")), `US {"count":2}`, `DE {"count":1}`)
}

func TestAMissingRustTargetIsNamed(t *testing.T) {
	dir := t.TempDir()
	harness.Run(t, dir, "plugin", "new", ".", "--lang", "rust").ExpectExit(0)
	// An empty system root holds no target.
	t.Setenv("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS", "--sysroot="+t.TempDir())
	harness.Run(t, dir, "plugin", "build", ".").
		ExpectExit(1, "is not installed: run `rustup target add wasm32-unknown-unknown`")
}
