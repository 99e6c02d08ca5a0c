// Package sandbox runs plugins that misbehave through the binary.
package sandbox

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// unruly returns testdata/unruly.wasm.
func unruly(t *testing.T) string {
	t.Helper()
	return harness.ReadFile(t, "testdata/unruly.wasm")
}

// unrulyWith is unruly with the first old replaced by text of the same length.
func unrulyWith(t *testing.T, old, text string) string {
	t.Helper()
	wasm := unruly(t)
	if len(old) != len(text) || !strings.Contains(wasm, old) {
		t.Fatalf("cannot replace %q with %q", old, text)
	}
	return strings.Replace(wasm, old, text, 1)
}
