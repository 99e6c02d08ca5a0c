package cli

import (
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestNullIsNotTakenForNoBytes(t *testing.T) {
	t.Parallel()
	dir := embeddedProject(t)
	harness.WriteFile(t, filepath.Join(dir, "p.test.yaml"),
		"pipeline: p.yaml\ntests: [{name: a, steps: [{send: {in: [{raw: null}]}, expect: {out: [{base64: null}]}}]}]")
	harness.Run(t, dir, "test").ExpectExit(2, "raw is null", "base64 is null", "value: null for a tombstone")
}

func TestFoldersAreSearchedForCases(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, project := range []string{".", "a/b", ".hidden", "node_modules/c", "a/target"} {
		harness.WriteFile(t, filepath.Join(dir, project, "pipeline.yaml"), embeddedPipeline)
		harness.WriteFile(t, filepath.Join(dir, project, "p.test.yaml"),
			"tests: [{name: copies, steps: [{send: {in: [{raw: x}]}, expect: {out: [{raw: x}]}}]}]")
	}
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"test"}, "ok    a/b/p.test.yaml: copies\nok    p.test.yaml: copies\n2 passed, 0 failed\n"},
		{[]string{"test", ".hidden", "a"}, "ok    .hidden/p.test.yaml: copies\nok    a/b/p.test.yaml: copies\n2 passed, 0 failed\n"},
	} {
		if got := harness.Run(t, dir, test.args...).ExpectExit(0).Stdout(); got != test.want {
			t.Errorf("%s printed\n%s\nwant\n%s", test.args, got, test.want)
		}
	}
}
