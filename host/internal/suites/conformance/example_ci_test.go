//go:build ci

package conformance

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheModulesFromTextAreCurrent(t *testing.T) {
	for _, module := range []string{exampleModule, cornersModule} {
		source, fresh := strings.TrimSuffix(module, ".wasm")+".wat", filepath.Join(t.TempDir(), "fresh.wasm")
		if output, err := exec.Command("wat2wasm", source, "-o", fresh).CombinedOutput(); err != nil {
			t.Fatalf("wat2wasm: %v\n%s", err, output)
		}
		if !bytes.Equal(must(os.ReadFile(fresh)), must(os.ReadFile(module))) {
			t.Errorf("%s is out of date: run wat2wasm on %s in its folder", module, filepath.Base(source))
		}
	}
}
