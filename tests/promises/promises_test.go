// Package promises holds today's binary against what earlier releases accepted
// and stored. README.md says how the fixtures are made.
package promises

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// checksums reads checksums.txt, which has a line for each folder of testdata. A line is never changed.
func checksums(t *testing.T) map[string]string {
	sums := map[string]string{}
	for line := range strings.Lines(harness.ReadFile(t, "checksums.txt")) {
		name, sum, _ := strings.Cut(strings.TrimSpace(line), " ")
		sums[name] = sum
	}
	return sums
}

// eachFixture gives test the absolute path of each folder of testdata that has this part.
func eachFixture(t *testing.T, part string, test func(t *testing.T, fixture string)) {
	t.Parallel()
	for _, path := range matching(t, harness.Root(), "tests/promises/testdata/*/"+part) {
		fixture := filepath.Dir(path)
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

func checksumOf(t *testing.T, fixture string) string {
	sum := sha256.New()
	harness.Check(t, fs.WalkDir(os.DirFS(fixture), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			fmt.Fprintf(sum, "%x %s\n", sha256.Sum256([]byte(harness.ReadFile(t, fixture, path))), path)
		}
		return err
	}))
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func TestFixturesAreUntouched(t *testing.T) {
	got := map[string]string{}
	for _, fixture := range matching(t, "testdata", "*") {
		got[filepath.Base(fixture)] = checksumOf(t, fixture)
	}
	if want := checksums(t); !maps.Equal(got, want) {
		t.Errorf("undo the change, and put what is new in a folder of its own\ngot  %v\nwant %v", got, want)
	}
}
