// Package long keeps the tests that take longest out of a plain `go test ./...`. They run if WASMSTREAMS_TEST_LONG is
// set, as it always is in CI.
package long

import (
	"os"
	"testing"
)

const variable = "WASMSTREAMS_TEST_LONG"

func isWanted() bool { return os.Getenv(variable) != "" }

// Only skips the test unless the long tests are wanted.
func Only(t *testing.T) {
	t.Helper()
	if !isWanted() {
		t.Skip("a long test: set " + variable + "=1 to run it")
	}
}

// Count returns how many random cases a test is to try: many if the long tests are wanted, and otherwise few.
func Count(few, many uint64) uint64 {
	if isWanted() {
		return many
	}
	return few
}
