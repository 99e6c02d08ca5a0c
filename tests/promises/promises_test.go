// Package promises holds today's binary against what earlier releases accepted
// and stored. README.md says how the fixtures are made.
package promises

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// checksums has a line for each folder of testdata. A line is never changed.
var checksums = map[string]string{
	"1": "6c50f74b112a5f7183bd5c1a654b112c8906f4eb868a60d93d1fd97eb4297ccf",
}

// fixtures returns the absolute path of each folder of testdata.
func fixtures(t *testing.T) []string {
	t.Helper()
	return matching(t, harness.Root(), "tests/promises/testdata/*")
}

func eachFixture(t *testing.T, test func(t *testing.T, fixture string)) {
	t.Parallel()
	for _, fixture := range fixtures(t) {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			t.Parallel()
			test(t, fixture)
		})
	}
}

// matching requires some file to match, so that no loop over them is empty.
func matching(t *testing.T, dir, pattern string) (paths []string) {
	t.Helper()
	names, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil || len(names) == 0 {
		t.Fatalf("%s has no %s: %v", dir, pattern, err)
	}
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

// start starts the binary in a folder of its own, with NAME=VALUE variables.
func start(t *testing.T, variables []string, args ...string) *harness.Process {
	t.Helper()
	cmd := harness.Command(t, t.TempDir(), args...)
	cmd.Env = append(cmd.Env, variables...)
	return harness.StartCommand(t, cmd)
}

func TestFixturesAreUntouched(t *testing.T) {
	if got := len(fixtures(t)); got != len(checksums) {
		t.Errorf("there are %d fixtures and %d checksums", got, len(checksums))
	}
	eachFixture(t, func(t *testing.T, fixture string) {
		sum := sha256.New()
		harness.Check(t, fs.WalkDir(os.DirFS(fixture), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				fmt.Fprintf(sum, "%x %s\n", sha256.Sum256([]byte(harness.ReadFile(t, fixture, path))), path)
			}
			return err
		}))
		if got := fmt.Sprintf("%x", sum.Sum(nil)); got != checksums[filepath.Base(fixture)] {
			t.Errorf("its checksum is %s: undo the change, and put what is new in a folder of its own", got)
		}
	})
}
