//go:build ci

package swap_test

import (
	"os/exec"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestFixtureMatchesItsSource(t *testing.T) {
	build := exec.Command("wat2wasm", "testdata/stamp.wat", "--output=-")
	if harness.StartCommand(t, build).ExpectExit(0).Stdout() != string(stampModule) {
		t.Error("stamp.wasm is stale; in testdata, run: wat2wasm stamp.wat")
	}
}
