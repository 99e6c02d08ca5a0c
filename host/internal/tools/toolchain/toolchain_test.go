package toolchain

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func goSource(body string) map[string]string {
	return map[string]string{"go.mod": "module example.com/p\n\ngo 1.24\n", "main.go": "package main\n\n" + body}
}

func TestTheSameSourceGivesTheSameModuleAnywhere(t *testing.T) {
	source := goSource("func main() {}\n")
	dir := folderWith(t, source)
	var modules [][]byte
	for _, dir := range []string{dir, dir, folderWith(t, source)} {
		module, err := Build(t.Context(), dir)
		if err != nil {
			t.Fatal(err)
		}
		modules = append(modules, module)
	}
	if !bytes.HasPrefix(modules[0], []byte("\x00asm")) || !bytes.Equal(modules[0], modules[1]) || !bytes.Equal(modules[0], modules[2]) {
		t.Error("the builds differ, or are not Wasm")
	}
	if entries, _ := os.ReadDir(dir); len(entries) != len(source) {
		t.Errorf("the source folder now holds %v", entries)
	}

	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte(goSource("func main() { oops }\n")["main.go"]), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := Build(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "main.go:3:15: undefined: oops") {
		t.Errorf("after a bad edit: got %v, want the compiler's message", err)
	}
}

func TestAFolderWithNoSourceIsRefused(t *testing.T) {
	_, err := Build(t.Context(), folderWith(t, map[string]string{"notes.txt": ""}))
	if err == nil || !strings.Contains(err.Error(), "holds no plugin source (looked for Cargo.toml") {
		t.Errorf("got %v", err)
	}
}

func TestAWrongWASISDKPathIsNamed(t *testing.T) {
	t.Setenv("WASI_SDK_PATH", t.TempDir())
	_, err := Build(t.Context(), folderWith(t, map[string]string{"plugin.c": ""}))
	if err == nil || !strings.Contains(err.Error(), "WASI_SDK_PATH must be the folder that holds bin/clang") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyUnusedWorkDirsArePruned(t *testing.T) {
	root := folderWith(t, map[string]string{"old": "", "recent": ""})
	longAgo := time.Now().Add(-2 * workDirLifetime)
	if err := os.Chtimes(filepath.Join(root, "old"), longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	prune(root, time.Now().Add(-workDirLifetime))
	if entries, _ := os.ReadDir(root); len(entries) != 1 || entries[0].Name() != "recent" {
		t.Errorf("left %v", entries)
	}
}
