//go:build ci

package sandbox

import (
	"os/exec"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestFixtureMatchesItsSource(t *testing.T) {
	build := exec.Command("wat2wasm", "--debug-names", "testdata/unruly.wat", "--output=-")
	if harness.StartCommand(t, build).ExpectExit(0).Stdout() != unruly(t) {
		t.Error("unruly.wasm is stale; in testdata, run: wat2wasm --debug-names unruly.wat")
	}
}
