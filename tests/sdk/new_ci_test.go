//go:build ci

package sdk

import (
	"maps"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestNewPluginInEveryLanguageAndRole(t *testing.T) {
	// Rust's unit tests share their dependencies. Builds of modules ignore this.
	t.Setenv("CARGO_TARGET_DIR", t.TempDir())
	for language, unitTests := range map[string][]string{
		"go": {"go", "test", "."}, "rust": {"cargo", "test", "--quiet"}, "c": nil, "assemblyscript": nil,
	} {
		for _, role := range slices.Sorted(maps.Keys(newPluginOutput)) {
			t.Run(language+"/"+role, func(t *testing.T) {
				if dir := testNewPlugin(t, language, role); unitTests != nil {
					runTool(t, dir, unitTests...)
				}
			})
		}
	}
}

func TestAMissingRustTargetIsNamed(t *testing.T) {
	dir := t.TempDir()
	harness.Run(t, dir, "plugin", "new", ".", "--lang", "rust").ExpectExit(0)
	// An empty system root holds no target.
	t.Setenv("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUSTFLAGS", "--sysroot="+t.TempDir())
	harness.Run(t, dir, "plugin", "build", ".").
		ExpectExit(1, "is not installed: run `rustup target add wasm32-unknown-unknown`")
}
