package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wasmstreams/wasmstreams/plugins/sdk"
)

// ownSDK is where `plugin new` copies the SDK, within the plugin's folder.
const ownSDK = "sdk"

// stageSDK copies the plugin's own SDK, or else those in this binary, to a
// folder named wasmstreams within work, and returns that folder.
func stageSDK(dir, work string, folders ...string) (string, error) {
	staged := filepath.Join(work, "wasmstreams")
	if err := os.RemoveAll(staged); err != nil {
		return "", err
	}
	if own := filepath.Join(dir, ownSDK); isDir(own) {
		return staged, os.CopyFS(staged, os.DirFS(own))
	}
	for _, folder := range folders {
		files, err := fs.Sub(sdk.Files, folder)
		if err == nil {
			err = os.CopyFS(staged, files)
		}
		if err != nil {
			return "", err
		}
	}
	return staged, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
