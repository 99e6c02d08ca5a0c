package toolchain

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

const (
	zigEntry = "plugin.zig"
	// zigVersion is the release that the SDK is written for. Each changes the language.
	zigVersion = "0.15"
	installZig = "install Zig " + zigVersion + " from https://ziglang.org/download/"
)

var zig = tool{"zig", installZig}

// buildZig compiles plugin.zig and what it imports. Zig compiles the C SDK itself, and brings its own C library.
func buildZig(ctx context.Context, dir, work string) (string, error) {
	sdk, err := stageSDK(dir, work, "c", "zig")
	if err != nil {
		return "", err
	}
	module := filepath.Join(work, "plugin.wasm")
	args := []string{
		"build-exe", "-target", "wasm32-wasi", "-mexec-model=reactor", "-O", "ReleaseSafe", "-lc", "--stack", "1048576",
		"-rdynamic", "-femit-bin=" + module, "--cache-dir", filepath.Join(work, "cache"),
		"--dep", "wasmstreams", "-Mroot=" + zigEntry,
		// Hidden, the SDK's functions stay out of the module's exports.
		"-O", "ReleaseSafe", "-I", sdk, "-cflags", "-fvisibility=hidden", "-fno-sanitize=undefined", "--",
	}
	args = append(append(args, filesLike("*.c", sdk, sdk)...), "-Mwasmstreams="+filepath.Join(sdk, "wasmstreams.zig"))
	if _, err = zig.run(ctx, dir, nil, args...); err != nil {
		if version, _ := zig.run(ctx, dir, nil, "version"); len(version) > 0 && !strings.HasPrefix(string(version), zigVersion+".") {
			err = fmt.Errorf("this is Zig %s: %s\n%w", strings.TrimSpace(string(version)), installZig, err)
		}
	}
	return module, err
}
