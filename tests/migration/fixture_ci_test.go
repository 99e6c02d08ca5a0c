//go:build ci

package migration_test

import (
	"os/exec"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestFixtureMatchesItsSource(t *testing.T) {
	build := exec.Command("wat2wasm", "testdata/million.wat", "--output=-")
	if harness.StartCommand(t, build).ExpectExit(0).Stdout() != harness.ReadFile(t, "testdata/million.wasm") {
		t.Error("million.wasm is stale; in testdata, run: wat2wasm million.wat")
	}
}
