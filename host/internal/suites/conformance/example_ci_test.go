//go:build ci

package conformance

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheExampleModuleIsCurrent(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "example.wasm")
	if output, err := exec.Command("wat2wasm", "../../../../abi/example.wat", "-o", fresh).CombinedOutput(); err != nil {
		t.Fatalf("wat2wasm: %v\n%s", err, output)
	}
	if !bytes.Equal(must(os.ReadFile(fresh)), must(os.ReadFile(exampleModule))) {
		t.Error("abi/example.wasm is out of date: run `wat2wasm example.wat` in abi")
	}
}
