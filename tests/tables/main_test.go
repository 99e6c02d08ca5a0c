// Package tables tests table joins, the changes that follow a table's rows, and instalments, as a user runs them.
package tables

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// These need no broker.
func TestCases(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.Check(t, os.CopyFS(dir, os.DirFS("testdata/cases")))
	harness.WriteFile(t, filepath.Join(dir, "probe.wasm"), harness.ReadFile(t, harness.GoPlugin(t, "testdata/probe")))
	if p := harness.Run(t, dir, "test", "."); p.Wait() != 0 {
		t.Error(p.Stdout(), p.Log())
	}
}
