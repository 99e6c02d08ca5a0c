//go:build ci

package redpanda

import (
	"os/exec"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestFixtureMatchesItsSource(t *testing.T) {
	build := exec.Command("wat2wasm", "testdata/version1.wat", "--output=-")
	if harness.StartCommand(t, build).ExpectExit(0).Stdout() != harness.ReadFile(t, "testdata/version1.wasm") {
		t.Error("version1.wasm is stale; in testdata, run: wat2wasm version1.wat")
	}
}
