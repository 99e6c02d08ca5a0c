//go:build ci

package swap_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestWatchRebuildsSource(t *testing.T) {
	r := newRig(t, 1, strings.Replace(counting, "module: stamp.wasm", "source: mine", 1))
	r.Run("plugin", "new", "mine", "--lang", "go").ExpectExit(0)
	source := harness.ReadFile(t, "testdata/forward/main.go")
	write := func(key string) {
		r.WriteFile(filepath.Join("mine", "main.go"), strings.Replace(source, "c.Emit(r)", fmt.Sprintf("r.Key = []byte(%q)\nc.Emit(r)", key), 1))
	}
	write("before")
	a := r.start("a", "--watch")
	r.broadcast("v")
	equal(t, string(r.WaitForRecords("out", 1)[0].Key), "before")

	r.WriteFile(filepath.Join("mine", "main.go"), "package main\nfunc {")
	a.WaitForLog("Refused the changed files")
	write("after")
	a.WaitForLog("Deployed")
	r.broadcast("v")
	equal(t, string(r.WaitForRecords("out", 2)[1].Key), "after")
}
