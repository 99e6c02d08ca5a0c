package harness

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var (
	// buildDir holds this test binary's own copies of what it built.
	buildDir string
	// builds maps a package's folder to a func() (string, error) that builds it once.
	builds sync.Map
)

// Main runs the tests and then removes what they built. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "wasmstreams-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	// These tests spend much of their time waiting for processes, so more run at once than there are cores. The
	// command line is parsed later, and so can still override this.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

// Root returns the repository's folder.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	// The path of this file would not do: -trimpath removes it.
	manifest, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(err)
	}
	return filepath.Dir(strings.TrimSpace(string(manifest)))
})

// Binary returns the path of wasmstreams, built with the race detector if the test was.
func Binary(t testing.TB) string {
	t.Helper()
	if binary := os.Getenv("WASMSTREAMS_BINARY"); binary != "" {
		return binary
	}
	var flags []string
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = []string{"-race"}
	}
	return buildOnce(t, filepath.Join(Root(), "cmd", "wasmstreams"), "", nil, flags)
}

// GoPlugin returns the path of the module built from the Go package in dir,
// which is absolute or relative to the test's own folder.
func GoPlugin(t testing.TB, dir string) string {
	t.Helper()
	dir, err := filepath.Abs(dir)
	Check(t, err)
	return buildOnce(t, dir, ".wasm", []string{"GOOS=wasip1", "GOARCH=wasm"}, []string{"-buildmode=c-shared"})
}

// Builtin returns the path of a built-in plugin's module.
func Builtin(name string) string {
	return filepath.Join(Root(), "plugins", "builtin", "modules", name+".wasm")
}

func buildOnce(t testing.TB, dir, suffix string, env, flags []string) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("call harness.Main from TestMain")
	}
	once, _ := builds.LoadOrStore(dir, sync.OnceValues(func() (string, error) { return build(dir, suffix, env, flags) }))
	path, err := once.(func() (string, error))()
	Check(t, err)
	return path
}

// build keeps its output in the user's cache, where Go finds it up to date and
// spares the next test package the linking.
func build(dir, suffix string, env, flags []string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = buildDir
	}
	digest := sha256.Sum256(fmt.Append(nil, dir, flags))
	name := fmt.Sprintf("%s-%x%s", filepath.Base(dir), digest[:4], suffix)
	shared := filepath.Join(cache, "wasmstreams-tests", name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(shared), 0o755), touchSources()); err != nil {
		return "", err
	}
	lock := flock.New(shared + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", shared}, flags)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", dir, err, output)
	}
	// Another process does the copying: a file that this one had open for
	// writing while it forked could not be executed.
	own := filepath.Join(buildDir, name)
	return own, exec.Command("cp", shared, own).Run()
}

// touchSources reads every folder of the repository. `go test` then runs the
// tests again when a source changes, although they import none of it.
var touchSources = sync.OnceValue(func() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == Root() {
			return nil
		}
		if name := entry.Name(); name == "target" || name == "node_modules" || strings.HasPrefix(name, ".") {
			return filepath.SkipDir
		}
		return nil
	})
})
