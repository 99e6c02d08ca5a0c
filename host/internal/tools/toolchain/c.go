package toolchain

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

const installClang = "on Debian or Ubuntu, run `apt install clang lld wasi-libc libclang-rt-dev-wasm32`, with libc++-dev-wasm32 for C++; " +
	"elsewhere, unpack https://github.com/WebAssembly/wasi-sdk/releases and set WASI_SDK_PATH to its folder"

// missingFromClang tells, from what clang says, which part of the toolchain it lacks.
var missingFromClang = []struct {
	symptom *regexp.Regexp
	part    string
}{
	{regexp.MustCompile(`(?i)no available targets|unknown target triple`), "the wasm32 target"},
	{regexp.MustCompile(`'(bits/.*|assert|stdio|stdlib|string)\.h' file not found|cannot open \S*crt1`), "wasi-libc"},
	{regexp.MustCompile(`wasm-ld\S* doesn't exist|unable to execute command: posix_spawn`), "the linker wasm-ld"},
	{regexp.MustCompile(`cannot open \S*libclang_rt`), "its runtime library for wasm32"},
	{regexp.MustCompile(`'(string_view|string|vector|cstdint|cassert)' file not found|unable to find library -lc\+\+`), "the C++ library for wasm32"},
}

var clangFlags = []string{"--target=wasm32-wasi", "-mbulk-memory", "-O2", "-Wall"}

func buildC(ctx context.Context, dir, work string) (string, error) {
	clang, err := findClang()
	if err != nil {
		return "", err
	}
	sdk, err := stageSDK(dir, work, "c")
	if err != nil {
		return "", err
	}
	return linkC(ctx, clang, dir, work, sdk)
}

func findClang() (tool, error) {
	clang := tool{"clang", installClang}
	if root := os.Getenv("WASI_SDK_PATH"); root != "" {
		clang.name = filepath.Join(root, "bin", "clang")
		if _, err := exec.LookPath(clang.name); err != nil {
			return clang, fmt.Errorf("WASI_SDK_PATH must be the folder that holds bin/clang: %w", err)
		}
	}
	return clang, nil
}

// linkC compiles every C file at the top of dir, and links them with the SDK and more.
func linkC(ctx context.Context, clang tool, dir, work, sdk string, more ...string) (string, error) {
	module := filepath.Join(work, "plugin.wasm")
	// With the stack first, an overflow traps rather than overwrite data.
	link := []string{"-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576", "-I", sdk, "-o", module}
	_, err := clang.run(ctx, dir, nil, slices.Concat(clangFlags, link, filesLike("*.c", dir, "."), filesLike("*.c", sdk, sdk), more)...)
	return module, explainClang(err)
}

// filesLike lists files of dir under prefix, which keeps a name from being taken for an option.
func filesLike(pattern, dir, prefix string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range names {
		names[i] = prefix + string(filepath.Separator) + name
	}
	return names
}

func explainClang(err error) error {
	for _, missing := range missingFromClang {
		if err != nil && missing.symptom.MatchString(err.Error()) {
			return fmt.Errorf("clang lacks %s: %s\n%w", missing.part, installClang, err)
		}
	}
	return err
}
