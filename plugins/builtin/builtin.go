// Package builtin holds the built-in plugins as WebAssembly modules. Their
// source is the Rust workspace in this folder, and build.sh rebuilds them.
package builtin

import (
	"embed"
	"slices"
	"strings"
)

//go:embed modules/*.wasm
var modules embed.FS

// Module returns a copy of the named plugin's module, and whether there is one.
func Module(name string) ([]byte, bool) {
	module, err := modules.ReadFile("modules/" + name + ".wasm")
	return module, err == nil
}

// Names returns the names of all built-in plugins, sorted.
func Names() []string {
	// The folder is embedded, so reading it cannot fail.
	files, _ := modules.ReadDir("modules")
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.TrimSuffix(file.Name(), ".wasm")
	}
	slices.Sort(names)
	return names
}
