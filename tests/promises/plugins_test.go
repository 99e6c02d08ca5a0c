package promises

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func openZip(t *testing.T, path ...string) fs.FS {
	t.Helper()
	archive, err := zip.OpenReader(filepath.Join(path...))
	harness.Check(t, err)
	t.Cleanup(func() { archive.Close() })
	return archive
}

// newProject lays the fixture's source over a new plugin, which has today's SDK.
func newProject(t *testing.T, fixture, language string) string {
	t.Helper()
	project, source := filepath.Join(t.TempDir(), "guest"), filepath.Join(fixture, "plugins", language)
	harness.Run(t, "", "plugin", "new", project, "--lang", language).ExpectExit(0)
	harness.Check(t, fs.WalkDir(os.DirFS(source), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			harness.WriteFile(t, filepath.Join(project, path), harness.ReadFile(t, source, path))
		}
		return err
	}))
	return project
}

func build(t *testing.T, project string) string {
	t.Helper()
	module := filepath.Join(t.TempDir(), "guest.wasm")
	harness.Run(t, "", "plugin", "build", project, "-o", module).ExpectExit(0)
	return module
}

func expectToPass(t *testing.T, fixture, module string) {
	t.Helper()
	p := start(t, []string{"MODULE=" + module}, "test", filepath.Join(fixture, "plugins", "pipeline.test.yaml"))
	if p.Wait() != 0 {
		t.Errorf("%s:\n%s", module, p.Stdout())
	}
}

func TestBuiltModulesStillWork(t *testing.T) {
	eachFixture(t, "plugins", func(t *testing.T, fixture string) {
		for _, module := range matching(t, fixture, "plugins/*.wasm") {
			expectToPass(t, fixture, module)
		}
	})
}

// A Go module has megabytes, so its project is kept instead.
func TestGoProjectStillWorksWithItsOwnSDK(t *testing.T) {
	eachFixture(t, "plugins", func(t *testing.T, fixture string) {
		project := t.TempDir()
		harness.Check(t, os.CopyFS(project, openZip(t, fixture, "plugins", "go-project.zip")))
		expectToPass(t, fixture, build(t, project))
	})
}

func TestGoSourceStillWorksWithTodaysSDK(t *testing.T) {
	eachFixture(t, "plugins", func(t *testing.T, fixture string) {
		expectToPass(t, fixture, build(t, newProject(t, fixture, "go")))
	})
}
