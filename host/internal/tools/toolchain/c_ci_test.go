//go:build ci

package toolchain

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOurCHasNoWarnings(t *testing.T) {
	const root = "../../../../"
	args := []string{"--target=wasm32-wasi", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-I", root + "plugins/sdk/c"}
	for _, pattern := range []string{
		"plugins/sdk/c", "plugins/examples/*", "host/internal/tools/scaffold/templates/c/*", "host/internal/suites/conformance/testdata/c",
	} {
		files, _ := filepath.Glob(root + pattern + "/*.c")
		if len(files) == 0 {
			t.Errorf("%s holds no C", pattern)
		}
		args = append(args, files...)
	}
	if output, err := exec.Command("clang", args...).CombinedOutput(); err != nil {
		t.Errorf("clang: %v\n%s", err, output)
	}
}

func TestOurCPPHasNoWarnings(t *testing.T) {
	const sdks = "../../../../plugins/sdk/"
	files, _ := filepath.Glob("../scaffold/templates/cpp/*/*.cpp")
	if len(files) == 0 {
		t.Error("the templates hold no C++")
	}
	args := []string{"--target=wasm32-wasi", "-std=c++20", "-fno-exceptions", "-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-I", sdks + "c", "-I", sdks + "cpp"}
	if output, err := exec.Command("clang", append(args, files...)...).CombinedOutput(); err != nil {
		t.Errorf("clang: %v\n%s", err, output)
	}
}

func TestAMissingPartOfClangIsNamed(t *testing.T) {
	headers, err := exec.Command("clang", "-print-resource-dir").Output()
	if err != nil {
		t.Fatal(err)
	}
	for part, flags := range map[string]string{
		"wasi-libc":                      "-nostdlibinc",
		"its runtime library for wasm32": "-resource-dir=. -isystem " + strings.TrimSpace(string(headers)) + "/include",
	} {
		// This SDK is the real clang, with one part hidden from it.
		bin := filepath.Join(t.TempDir(), "bin")
		if err := os.Mkdir(bin, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(bin, "clang"), []byte("#!/bin/sh\nexec clang "+flags+` "$@"`), 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("WASI_SDK_PATH", filepath.Dir(bin))
		_, err := Build(t.Context(), folderWith(t, map[string]string{"plugin.c": ""}))
		if err == nil || !strings.Contains(err.Error(), "clang lacks "+part+": "+installClang) {
			t.Errorf("without %s: got %v", part, err)
		}
	}
}

func TestCompilersSayWhereTheMistakeIs(t *testing.T) {
	for name, test := range map[string]struct{ source, want string }{
		"plugin.c": {"int x = oops;", "plugin.c:1:9: error: use of undeclared identifier 'oops'"},
		"index.ts": {"export const x: i32 = oops;", "in index.ts(1,23)"},
	} {
		_, err := Build(t.Context(), folderWith(t, map[string]string{name: test.source}))
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "lacks") {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
