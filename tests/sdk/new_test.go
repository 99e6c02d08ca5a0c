package sdk

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// newPluginOutput is what a new plugin's pipeline prints, in every language.
var newPluginOutput = map[string][]string{
	"processor":    {`/home {"count":1}`, `/about {"count":1}`, `/home {"count":2}`},
	"deserializer": {`{"level":"INFO","message":"service started"}`, `{"level":"WARN","message":"disk almost full"}`},
	"serializer":   {`"INFO service started"`, `"WARN disk almost full"`},
	"handler":      {`{"id":1}`, `{"id":3}`},
}

// testNewPlugin takes a plugin from nothing to a running pipeline, and returns
// its folder, which lies in parent until the test ends.
func testNewPlugin(t *testing.T, parent, language, role string) string {
	const name = "My plugin"
	dir := filepath.Join(parent, name)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	harness.Run(t, parent, "plugin", "new", name, "--lang", language, "--role", role).
		ExpectExit(0, "wasmstreams run 'My plugin/pipeline.yaml' --drain --tail output", "wasmstreams test 'My plugin'")
	built := strings.TrimSpace(harness.Run(t, parent, "plugin", "build", name).ExpectExit(0).Stdout())
	module := harness.ReadFile(t, filepath.Join(parent, built))

	var report struct {
		ABIVersion int `json:"abi_version"`
		Roles      []string
		SHA256     string
	}
	inspected := harness.Run(t, parent, "plugin", "inspect", built, "--json").ExpectExit(0).Stdout()
	harness.Check(t, json.Unmarshal([]byte(inspected), &report))
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(module)))
	if report.ABIVersion != 1 || !slices.Equal(report.Roles, []string{role}) || report.SHA256 != digest {
		t.Errorf("inspect reported %s", inspected)
	}

	harness.Run(t, dir, "plugin", "build", ".", "-o", "../again/module.wasm").ExpectExit(0)
	if harness.ReadFile(t, filepath.Join(parent, "again", "module.wasm")) != module {
		t.Error("a second build gave other bytes")
	}

	expectRecords(t, newProject(t, filepath.Join(dir, "pipeline.yaml")).drain("output"), newPluginOutput[role]...)
	return dir
}

func TestNewGoProcessor(t *testing.T) {
	// The copied SDK must be all that the plugin needs.
	harness.Binary(t)
	t.Setenv("GOPROXY", "off")
	runTool(t, testNewPlugin(t, t.TempDir(), "go", "processor"), "go", "test", ".")
}

func TestAMissingToolchainIsNamed(t *testing.T) {
	for language, advice := range map[string][]string{
		"go":             {"go is not on PATH", "https://go.dev/dl/"},
		"rust":           {"cargo is not on PATH", "rustup target add wasm32-unknown-unknown"},
		"c":              {"clang is not on PATH", "wasi-libc"},
		"cpp":            {"clang is not on PATH", "libc++-dev-wasm32"},
		"zig":            {"zig is not on PATH", "https://ziglang.org/download/"},
		"assemblyscript": {"is not on PATH", "Node"},
	} {
		dir := t.TempDir()
		runWithoutTools(t, dir, "plugin", "new", ".", "--lang", language).ExpectExit(0)
		runWithoutTools(t, dir, "plugin", "build", ".").ExpectExit(1, advice...)
	}
}

func TestInitNeedsOnlyTheBinary(t *testing.T) {
	dir := t.TempDir()
	runWithoutTools(t, dir, "init", "shop").ExpectExit(0, "wasmstreams run shop/pipeline.yaml --drain --tail revenue")
	run := runWithoutTools(t, dir, "run", "shop/pipeline.yaml", "--drain", "--tail", "revenue").ExpectExit(0)
	expectRecords(t, latest(parseRecords(t, run.Stdout())), `US {"orders":2,"revenue":165}`, `DE {"orders":1,"revenue":80}`)
}

func TestNothingIsOverwritten(t *testing.T) {
	for _, command := range [][]string{{"init", "."}, {"plugin", "new", ".", "--lang", "go"}} {
		dir := t.TempDir()
		ignore := harness.WriteFile(t, filepath.Join(dir, ".gitignore"), "mine")
		pipeline := harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), "mine")
		harness.Run(t, dir, command...).ExpectExit(1, "pipeline.yaml exists, so nothing was written")
		if entries, _ := os.ReadDir(dir); len(entries) != 2 || harness.ReadFile(t, pipeline) != "mine" {
			t.Errorf("%s changed the folder, which holds %v", command, entries)
		}

		harness.Check(t, os.Remove(pipeline))
		harness.Run(t, dir, command...).ExpectExit(0)
		if harness.ReadFile(t, ignore) != "mine" {
			t.Errorf("%s replaced .gitignore", command)
		}
	}
}

func TestStateKeepsItselfOutOfGit(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	harness.Run(t, "", "init", dir).ExpectExit(0)
	harness.Run(t, dir, "run", "pipeline.yaml", "--drain", "--set", "state.dir=new").ExpectExit(0)
	for _, folder := range []string{"shop-app", "broker"} {
		if got := harness.ReadFile(t, filepath.Join(dir, "new", folder, ".gitignore")); got != "*\n" {
			t.Errorf("%s ignores %q, want everything", folder, got)
		}
	}

	harness.WriteFile(t, filepath.Join(dir, "old", "shop-app", "notes.txt"), "mine")
	harness.Run(t, dir, "run", "pipeline.yaml", "--drain", "--set", "state.dir=old").ExpectExit(0)
	if _, err := os.Stat(filepath.Join(dir, "old", "shop-app", ".gitignore")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a folder of the user's was hidden from Git: %v", err)
	}
}

func TestBadUsage(t *testing.T) {
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "notes.txt"), "no module")
	harness.Run(t, dir, "plugin", "new", "p").ExpectExit(2, "--lang must be one of assemblyscript, c, cpp, go, javascript, python, rust, typescript, zig")
	harness.Run(t, dir, "plugin", "new", "p", "--lang", "go", "--role", "sink").ExpectExit(2, "--role must be one of processor,")
	harness.Run(t, dir, "plugin", "build", ".").ExpectExit(1, "holds no plugin source")
	harness.Run(t, dir, "plugin", "build", "notes.txt").ExpectExit(2, "is not a folder")
	harness.Run(t, dir, "plugin", "inspect", "absent.wasm").ExpectExit(2, "absent.wasm")
	harness.Run(t, dir, "plugin", "inspect", ".").ExpectExit(2, "is a folder")
	harness.Run(t, dir, "plugin", "inspect", "notes.txt").ExpectExit(1, "notes.txt: ", "WebAssembly")
}
