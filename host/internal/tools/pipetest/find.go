package pipetest

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Find returns paths with each folder replaced by the files of test cases in
// it, at any depth. No paths means the working directory.
func Find(paths []string) (files []string, err error) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, path := range paths {
		// Read says what is wrong with a file.
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, err := findIn(path)
		if err != nil {
			return nil, fmt.Errorf("searching %s: %w", path, err)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("there is no file named *.test.yaml in the folder %q", path)
		}
		files = append(files, found...)
	}
	return files, nil
}

// findIn passes over what is hidden, such as state, and what toolchains write.
func findIn(dir string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := entry.Name()
		hidden := strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || name == "node_modules" || name == "target") {
			return fs.SkipDir
		}
		if !entry.IsDir() && !hidden && (strings.HasSuffix(name, ".test.yaml") || strings.HasSuffix(name, ".test.yml")) {
			files = append(files, filepath.Join(dir, path))
		}
		return nil
	})
	return files, err
}
