package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wasmstreams/wasmstreams/plugins/sdk"
)

// ownSDK is where `plugin new` copies the SDK, within the plugin's folder.
const ownSDK = "sdk"

// stageSDK copies the plugin's own SDK, or else the one in this binary, to a
// folder named wasmstreams within work, and returns that folder.
func stageSDK(dir, work, language string) (string, error) {
	files, err := fs.Sub(sdk.Files, language)
	if err != nil {
		return "", err
	}
	if own := filepath.Join(dir, ownSDK); isDir(own) {
		files = os.DirFS(own)
	}
	staged := filepath.Join(work, "wasmstreams")
	if err := os.RemoveAll(staged); err != nil {
		return "", err
	}
	return staged, os.CopyFS(staged, files)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
