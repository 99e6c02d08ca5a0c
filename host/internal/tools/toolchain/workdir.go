package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	workDirLifetime = 7 * 24 * time.Hour
	lockRetry       = 50 * time.Millisecond
)

// acquireWorkDir returns a folder for the build output of source, which nobody
// else uses until release. It lies in the user's cache, so that builds are
// incremental and the source may be read-only.
func acquireWorkDir(ctx context.Context, source string) (work string, release func(), err error) {
	work, err = cachedWorkDir(source)
	if err != nil {
		work, err = os.MkdirTemp("", "wasmstreams-build-")
		return work, func() { os.RemoveAll(work) }, err
	}
	lock := flock.New(filepath.Join(work, "lock"))
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return "", nil, fmt.Errorf("locking %s: %w", work, err)
	}
	return work, func() { lock.Close() }, nil
}

func cachedWorkDir(source string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "wasmstreams", "build")
	sum := sha256.Sum256([]byte(source))
	work := filepath.Join(root, hex.EncodeToString(sum[:12]))
	if err := os.MkdirAll(work, 0o700); err != nil {
		return "", err
	}
	now := time.Now()
	if err := os.Chtimes(work, now, now); err != nil {
		return "", err
	}
	prune(root, now.Add(-workDirLifetime))
	return work, nil
}

// prune removes the folders last used before cutoff. A failure only costs disk.
func prune(root string, cutoff time.Time) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().Before(cutoff) {
			os.RemoveAll(filepath.Join(root, entry.Name()))
		}
	}
}
