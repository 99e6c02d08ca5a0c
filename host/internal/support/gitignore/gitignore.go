// Package gitignore keeps the process's own folders out of Git. By default they
// lie beside the pipeline's file, and they hold the API token and users' data.
package gitignore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeDir creates a folder that Git passes over. One that exists is left as it
// is, since it may also hold files of the user's.
func MakeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o640)
}
