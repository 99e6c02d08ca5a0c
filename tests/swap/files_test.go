package swap_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestWatchFollowsWritesRenamesAndLinks(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, counting)
	path := filepath.Join(r.Dir, "stamp.wasm")
	link := func(target, name string) {
		harness.Check(t, os.Symlink(target, filepath.Join(r.Dir, "link")))
		harness.Check(t, os.Rename(filepath.Join(r.Dir, "link"), filepath.Join(r.Dir, name)))
	}
	a := r.start("a", "--watch")
	expect := func(stamp string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if history := a.history(); history[len(history)-1].SHA256 != digest(stamping(stamp)) || history[len(history)-1].Outcome != "live" {
				return fmt.Errorf("the history is %+v", history)
			}
			return nil
		})
		r.probe("v", stamp)
	}

	r.WriteFile("stamp.wasm", string(stamping("half")[:200]))
	a.WaitForLog("Refused the changed files")
	r.probe("v", "file")
	r.WriteFile("stamp.wasm", string(stamping("full")))
	expect("full")
	harness.Check(t, os.Rename(r.file(stamping("move")), path))
	expect("move")

	// This is how Kubernetes updates a volume.
	r.WriteFile("..1/stamp.wasm", string(stamping("vol1")))
	r.WriteFile("..2/stamp.wasm", string(stamping("vol2")))
	link("..1", "..data")
	link("..data/stamp.wasm", "stamp.wasm")
	expect("vol1")
	link("..2", "..data")
	expect("vol2")
}

func TestHangupRereadsTheFile(t *testing.T) {
	t.Parallel()
	for _, remote := range []string{"true", "false"} {
		t.Run("plugins.swap="+remote, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, counting)
			a := r.start("a", "--set", "plugins.swap="+remote)
			changed := strings.Replace(counting, "stamp.wasm", r.file(stamping("next")), 1)

			r.Pipeline(settings + "  poll.ms: 7\n" + changed)
			a.Signal(syscall.SIGHUP)
			a.WaitForLog("a change to settings.poll.ms needs a restart")
			r.probe("v", "file")

			r.Pipeline(settings + changed)
			a.Signal(syscall.SIGHUP)
			a.WaitForLog("Deployed")
			r.probe("v", "next")

			if remote == "false" {
				a.swap(stamping("nope")).ExpectExit(1, "plugins.swap: false")
				topics, err := r.Admin.ListTopics(t.Context())
				harness.Check(t, err)
				equal(t, topics.Has(r.Topic("plugins")), false)
			}
		})
	}
}
