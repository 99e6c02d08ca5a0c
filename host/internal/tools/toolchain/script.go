package toolchain

import (
	"os"
	"path/filepath"

	"github.com/wasmstreams/wasmstreams/host/internal/support/script"
)

// A bundler gathers the script at an absolute path and all that it imports. Folder says that the
// user named the script's folder, and not the file.
type bundler func(entry string, folder bool) (script.Bundle, error)

// scriptLanguages need no toolchain.
var scriptLanguages = []struct {
	extension string
	bundle    bundler
}{
	{".ts", bundleJavaScript},
	{".js", bundleJavaScript},
	{".mts", bundleJavaScript},
	{".mjs", bundleJavaScript},
	{".py", bundlePython},
}

// scriptEntry, with a language's extension, is where a folder's script starts.
const scriptEntry = "main"

// IsScript reports whether source names a script's file or folder.
func IsScript(source string) bool {
	_, bundle := findScript(source)
	return bundle != nil
}

// Bundle gathers the script at source, of which IsScript holds. Unchanged source gives identical code.
func Bundle(source string) (script.Bundle, error) {
	source, err := filepath.Abs(source)
	if err != nil {
		return script.Bundle{}, err
	}
	entry, bundle := findScript(source)
	if _, err := os.Stat(entry); err != nil {
		return script.Bundle{}, err
	}
	return bundle(entry, entry != source)
}

func findScript(source string) (entry string, bundle bundler) {
	info, err := os.Stat(source)
	folder := err == nil && info.IsDir()
	if folder {
		// A compiled plugin may have scripts beside it, as its tools.
		if _, err := detect(source); err == nil {
			return "", nil
		}
	}
	for _, lang := range scriptLanguages {
		if !folder && filepath.Ext(source) == lang.extension {
			return source, lang.bundle
		}
		entry := filepath.Join(source, scriptEntry+lang.extension)
		if _, err := os.Stat(entry); err == nil {
			return entry, lang.bundle
		}
	}
	return "", nil
}
