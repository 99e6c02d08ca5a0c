//go:build ci

package upgrade

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// lastRelease is the commit from which CHANGELOG.md's steps start.
const lastRelease = "d656a6dad95a4e46a429f838f260c5596864fb93"

// release holds the paths of what was built from lastRelease.
type release struct {
	binary string
	// original and swapped are builds of testdata/numberer.
	original, swapped string
}

func buildLastRelease(t *testing.T) release {
	source, out := t.TempDir(), t.TempDir()
	run := func(dir string, variables []string, args ...string) {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), variables...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}
	if exec.Command("git", "cat-file", "-e", lastRelease).Run() != nil {
		t.Fatalf("this clone lacks the commit %s; run `git fetch --unshallow`", lastRelease)
	}
	archive := filepath.Join(out, "source.tar")
	run(harness.Root(), nil, "git", "archive", "-o", archive, lastRelease)
	run(source, nil, "tar", "-xf", archive)
	harness.Check(t, os.CopyFS(filepath.Join(source, "numberer"), os.DirFS("testdata/numberer")))

	r := release{filepath.Join(out, "wasmstreams"), filepath.Join(out, original), filepath.Join(out, swapped)}
	// With -trimpath, Go's cache serves a source in any folder.
	run(source, nil, "go", "build", "-trimpath", "-buildvcs=false", "-o", r.binary, "./cmd/wasmstreams")
	for _, module := range []string{r.original, r.swapped} {
		run(source, []string{"GOOS=wasip1", "GOARCH=wasm"}, "go", "build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared",
			"-ldflags=-X main.build="+filepath.Base(module), "-o", module, "./numberer")
	}
	return r
}
