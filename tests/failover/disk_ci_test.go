//go:build ci && linux

package failover

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAFullDiskIsAClearErrorAndLosesNothing(t *testing.T) {
	a := newApp(t, v2, 1, noCache)
	dir := a.StateDir("a")
	harness.Check(t, os.Mkdir(dir, 0o755))
	err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=160m")
	if errors.Is(err, syscall.EPERM) {
		t.Skip("this user may not mount a tmpfs")
	}
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })

	process := a.start("a")
	a.round(100)
	ballast := filepath.Join(dir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 160<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	a.send(100)
	process.ExpectExit(1, "is full", "free some space")
	a.start("a").ExpectExit(1, "is full")

	harness.Check(t, os.Remove(ballast))
	a.start("a")
	a.round(100)
}
