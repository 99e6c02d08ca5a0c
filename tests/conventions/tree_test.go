// Package conventions holds the project's Go code to its import direction and
// to its list of exported names.
package conventions

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

const (
	module = "github.com/wasmstreams/wasmstreams/"
	root   = "../.."
)

// source is a Go file that is not a test. Pkg is its folder, from the root.
type source struct {
	pkg, name string
	syntax    *ast.File
}

func (s source) String() string { return path.Join(s.pkg, s.name) }

// readTree parses the project's code for all platforms and build tags at once.
func readTree(t *testing.T) (sources []source) {
	t.Helper()
	tree := os.DirFS(root)
	err := fs.WalkDir(tree, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == "." {
			return err
		}
		if entry.IsDir() && isOutsideModule(tree, file) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), path.Join(root, file), nil, parser.SkipObjectResolution)
		sources = append(sources, source{path.Dir(file), entry.Name(), syntax})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return sources
}

// isOutsideModule is true of what ./... leaves out, and of other toolchains' folders.
func isOutsideModule(tree fs.FS, dir string) bool {
	switch name := path.Base(dir); {
	case name[0] == '.', name[0] == '_', name == "testdata", name == "target", name == "node_modules":
		return true
	}
	_, err := fs.Stat(tree, path.Join(dir, "go.mod"))
	return err == nil
}

// matches reports whether pkg is pattern or, when that ends in "/...", lies at or below it.
func matches(pattern, pkg string) bool {
	tree, wide := strings.CutSuffix(pattern, "/...")
	return pkg == tree || wide && strings.HasPrefix(pkg, tree+"/")
}
