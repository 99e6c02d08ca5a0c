// Package toolchain builds a plugin's source into a Wasm module.
package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// language is one way to build a plugin.
type language struct {
	// marker is a pattern for the names of the files that reveal the language.
	marker string
	// build compiles dir and returns the path of the module. It keeps its
	// output in work, which is its own and usually survives between builds.
	build func(ctx context.Context, dir, work string) (module string, err error)
}

// languages lists manifests before source files, because a project may hold
// stray sources in another language.
var languages = []language{
	{"Cargo.toml", buildRust},
	{"*.go", buildGo},
	{assemblyScriptEntry, buildAssemblyScript},
	{zigEntry, buildZig},
	{cppEntry, buildCPP},
	{"*.c", buildC},
}

// Build compiles the plugin in dir with its language's toolchain and returns
// the module. Dir may also be a script. Unchanged source gives identical bytes.
func Build(ctx context.Context, dir string) ([]byte, error) {
	if IsScript(dir) {
		bundle, err := Bundle(dir)
		if err != nil {
			return nil, err
		}
		return bundle.Module()
	}
	module, err := build(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("cannot build %s: %w", dir, err)
	}
	return module, nil
}

func build(ctx context.Context, dir string) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	lang, err := detect(dir)
	if err != nil {
		return nil, err
	}
	work, release, err := acquireWorkDir(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer release()
	module, err := lang.build(ctx, dir, work)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(module)
}

func detect(dir string) (language, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return language{}, errors.New("it is neither a folder nor a script (.ts, .js or .py); a built module goes under module, and not under source")
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return language{}, err
	}
	var markers []string
	for _, lang := range languages {
		for _, entry := range entries {
			if ok, _ := filepath.Match(lang.marker, entry.Name()); ok && !entry.IsDir() {
				return lang, nil
			}
		}
		markers = append(markers, lang.marker)
	}
	return language{}, fmt.Errorf("it holds no plugin source (looked for %s, and a script named main); `wasmstreams plugin new` writes some",
		strings.Join(markers, ", "))
}
