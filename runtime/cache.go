package runtime

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

const (
	maxCacheBytes   = 512 << 20
	maxCacheEntries = 128
	maxCacheAge     = 30 * 24 * time.Hour

	checksumSuffix = ".crc"
)

// entryName matches the only folders that pruning may delete.
var entryName = regexp.MustCompile(`^code-[0-9a-f]{64}$`)

// A diskCache gives each guarded module a folder for wazero's compiled files. It takes no lock, because wazero renames
// whole files into place, and any other failure, such as pruning by another process, costs only a compile. For the same
// reason it ignores errors.
type diskCache struct {
	dir        string
	maxBytes   int64
	maxEntries int
}

// with calls compile with the module's cache folder. If that fails, it calls compile again with "", for no cache.
func (c diskCache) with(guarded []byte, compile func(dir string) error) error {
	if c.dir == "" {
		return compile("")
	}
	digest := sha256.Sum256(guarded)
	entry := filepath.Join(c.dir, "code-"+hex.EncodeToString(digest[:]))
	used := time.Now()
	_ = os.Chtimes(entry, used, used)
	sound := dropDamaged(entry)
	if !sound || compile(entry) != nil {
		_ = os.RemoveAll(entry)
		return compile("")
	}
	if seal(entry) {
		c.prune()
	}
	return nil
}

// codeFiles lists wazero's finished files in an entry.
func codeFiles(entry string) (paths []string) {
	eachFile(entry, func(path string, _ fs.FileInfo) {
		if filepath.Ext(path) == "" {
			paths = append(paths, path)
		}
	})
	return paths
}

func eachFile(dir string, visit func(string, fs.FileInfo)) {
	_ = filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			if info, err := file.Info(); err == nil {
				visit(path, info)
			}
		}
		return nil
	})
}

// dropDamaged deletes the files that do not match their checksums, and returns false if it cannot delete one. wazero's
// own checksum is not enough, since it leaves out the sizes and the offsets that wazero jumps to.
func dropDamaged(entry string) bool {
	for _, path := range codeFiles(entry) {
		want, _ := os.ReadFile(path + checksumSuffix)
		if got, err := checksum(path); err != nil || got != string(want) {
			_ = os.Remove(path + checksumSuffix)
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return false
			}
		}
	}
	return true
}

// seal gives new files their checksums, and reports whether there were any.
func seal(entry string) (added bool) {
	for _, path := range codeFiles(entry) {
		if _, err := os.Stat(path + checksumSuffix); err == nil {
			continue
		}
		if sum, err := checksum(path); err == nil {
			_ = os.WriteFile(path+checksumSuffix, []byte(sum), 0o600)
		}
		added = true
	}
	return added
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := crc32.NewIEEE()
	size, err := io.Copy(hash, file)
	return fmt.Sprintf("%d %08x\n", size, hash.Sum32()), err
}

// prune keeps the most recently used entries that fit the bounds.
func (c diskCache) prune() {
	files, _ := os.ReadDir(c.dir)
	var entries []fs.FileInfo
	for _, file := range files {
		if info, err := file.Info(); err == nil && entryName.MatchString(file.Name()) {
			entries = append(entries, info)
		}
	}
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for i, entry := range entries {
		path := filepath.Join(c.dir, entry.Name())
		eachFile(path, func(_ string, info fs.FileInfo) { total += info.Size() })
		if i >= c.maxEntries || (i > 0 && total > c.maxBytes) || time.Since(entry.ModTime()) > maxCacheAge {
			_ = os.RemoveAll(path)
		}
	}
}
