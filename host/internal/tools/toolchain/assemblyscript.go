package toolchain

import (
	"context"
	"path/filepath"
)

const (
	assemblyScriptEntry   = "index.ts"
	assemblyScriptPackage = "assemblyscript@0.28.20"
)

var npm = tool{"npm", "install Node.js 20 or later from https://nodejs.org/"}

// buildAssemblyScript uses the compiler that the plugin has installed, or else
// has npm fetch the pinned one into its cache.
func buildAssemblyScript(ctx context.Context, dir, work string) (string, error) {
	sdk, err := stageSDK(dir, work, "assemblyscript")
	if err != nil {
		return "", err
	}
	args := []string{"exec", "--prefer-offline", "--no-update-notifier", "--ignore-scripts"}
	if isDir(filepath.Join(dir, "node_modules", "assemblyscript")) {
		// The package is not named asc, so npm must never fetch by that name.
		args = append(args, "--yes=false")
	} else {
		args = append(args, "--yes", "--package", assemblyScriptPackage)
	}
	module := filepath.Join(work, "plugin.wasm")
	_, err = npm.run(ctx, dir, nil, append(args, "--", "asc", assemblyScriptEntry, "--noColors",
		"--config", filepath.Join(sdk, "asconfig.json"), "--path", work, "--outFile", module)...)
	return module, err
}
