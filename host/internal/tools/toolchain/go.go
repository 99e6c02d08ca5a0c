package toolchain

import (
	"context"
	"path/filepath"
)

var goTool = tool{"go", "install Go 1.24 or later from https://go.dev/dl/"}

// buildGo leaves out the version-control stamp, which would change the module
// with every commit. Go does not link again while its last output is current.
func buildGo(ctx context.Context, dir, work string) (string, error) {
	module := filepath.Join(work, "plugin.wasm")
	_, err := goTool.run(ctx, dir, []string{"GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"},
		"build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-o", module, ".")
	return module, err
}
