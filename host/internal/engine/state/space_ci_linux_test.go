//go:build ci

package state

import (
	"errors"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Badger writes tables through mapped files, so a compaction that finds no room ends the process with SIGBUS.
func TestWritesStopWhileTheCompactionOfALargeCacheStillHasRoom(t *testing.T) {
	dir := t.TempDir()
	err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=600m")
	if errors.Is(err, syscall.EPERM) {
		t.Skip("this user may not mount a tmpfs")
	}
	check(t, err)
	t.Cleanup(func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	d, err := openDisk(dir, 256<<20, quiet)
	check(t, err)

	for value := make([]byte, valueThreshold/2); err == nil; {
		batch := make([]change, 32)
		for i := range batch {
			batch[i] = change{key: keyspaceKey(prefixFiller, rand.Uint32()), value: value}
		}
		err = d.write(batch)
		for d.db.Levels()[0].NumTables >= maxLevelZeroTables {
			time.Sleep(10 * time.Millisecond)
		}
	}
	if !strings.Contains(err.Error(), "is full") {
		t.Errorf("got %v", err)
	}
	check(t, d.close())
}
