// Package state implements stores: sorted maps, kept in a cache in front of one Badger database in the state directory.
//
// A write is uncommitted until Kafka has it, then pending until a checkpoint puts it on disk, then clean. Only clean
// entries leave the cache, and only committed data reaches the disk. So a crash or an abort costs no more than reading
// the changelog from the last checkpoint.
//
// [Dir] is the locked state directory, and [DB] is the database of one process. Each goroutine that writes stores has a
// [Cache], from which it opens each [Store].
//
// Start with store.go and values.go, for reads and writes. Then follow a write through undo.go (failed attempts and
// commits), changelog.go (commits and restores), flush.go (checkpoints) and writer.go (the disk). hashtable.go has the
// layout of the cache, and janitor.go the work in the background. "State" in docs/design.md gives the reasons.
package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/wasmstreams/wasmstreams/host/internal/support/gitignore"
)

const (
	// formatVersion is the format of the state directory. Format 2 adds the value log, and needs no conversion from 1.
	formatVersion = 2

	lockFile     = ".lock"
	identityFile = "process.json"
	databaseDir  = "db"

	// FatalFile holds the last error that stopped the instance, with the start of the record at fault.
	FatalFile = "fatal.json"
	// CrashFile gets what the Go runtime prints as the process crashes.
	CrashFile = "crash.txt"
)

// identity is the content of identityFile. With the same ProcessID, a restarted process resumes its place in the group.
type identity struct {
	Format    int    `json:"format"`
	ProcessID string `json:"process_id"`
}

// Dir is the locked state directory of one application.
type Dir struct {
	Path      string
	ProcessID string
	lock      *flock.Flock
	// hasOlderFormat says that an older release can still use the directory.
	hasOlderFormat bool
}

// OpenDir creates and locks the directory of app under stateDir.
func OpenDir(stateDir, app string) (*Dir, error) {
	path := filepath.Join(stateDir, app)
	if err := gitignore.MakeDir(path); err != nil {
		return nil, fmt.Errorf("cannot create the state directory: %w\n  set state.dir to a folder that this user may write", err)
	}
	lock, err := lockDir(path)
	if err != nil {
		return nil, err
	}
	id, err := loadIdentity(path)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return &Dir{Path: path, ProcessID: id.ProcessID, lock: lock, hasOlderFormat: id.Format < formatVersion}, nil
}

// raiseFormat shuts older releases out. OpenDir leaves this to Open, so that a process which stops before it has
// opened the database, as while it waits for older instances, can be replaced by the older release again.
func (d *Dir) raiseFormat() error {
	if !d.hasOlderFormat {
		return nil
	}
	return writeIdentity(d.Path, identity{Format: formatVersion, ProcessID: d.ProcessID})
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Unlock() }

// Wipe deletes the local stores of app, and its last fatal error. It refuses while a process holds them.
func Wipe(stateDir, app string) error {
	path := filepath.Join(stateDir, app)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lock, err := lockDir(path)
	if err != nil {
		return err
	}
	for _, name := range []string{databaseDir, FatalFile, CrashFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(path, name)))
	}
	return errors.Join(err, lock.Unlock())
}

func lockDir(path string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(path, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the state directory %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("the state directory %s is in use by another process\n  stop that process, or give this one its own with --set state.dir=DIR", path)
	}
	return lock, nil
}

func loadIdentity(dir string) (id identity, err error) {
	text, err := os.ReadFile(filepath.Join(dir, identityFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	if json.Unmarshal(text, &id) == nil && id.Format > formatVersion {
		return id, fmt.Errorf("the state directory %s has format %d, and this release reads format %d\n  run a newer wasmstreams, or delete the directory to rebuild it from Kafka", dir, id.Format, formatVersion)
	}
	if uuid.Validate(id.ProcessID) == nil {
		return id, nil
	}
	// Without a readable identity file, the format of the database is unknown.
	if err := os.RemoveAll(filepath.Join(dir, databaseDir)); err != nil {
		return id, err
	}
	id = identity{Format: formatVersion, ProcessID: uuid.NewString()}
	return id, writeIdentity(dir, id)
}

func writeIdentity(dir string, id identity) error {
	text, err := json.Marshal(id)
	if err != nil {
		return err
	}
	if err := writeDurably(filepath.Join(dir, identityFile), text); err != nil {
		return fmt.Errorf("cannot write to the state directory: %w", err)
	}
	return nil
}

// writeDurably replaces the file at path whole, or not at all.
func writeDurably(path string, text []byte) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	defer syncFolder(filepath.Dir(path))
	return os.Rename(file.Name(), path)
}

// syncFolder reports no error, since Windows cannot sync a folder.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}
