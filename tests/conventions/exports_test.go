package conventions

import (
	"flag"
	"go/ast"
	"go/build"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var update = flag.Bool("update", false, "rewrite the list of exported names")

// isPublic reports whether the file is in a package that other modules are meant to import.
func (s source) isPublic() bool {
	return s.syntax.Name.Name != "main" && !matches("tests/...", s.pkg) && !strings.Contains("/"+s.pkg+"/", "/internal/")
}

func TestExportedNames(t *testing.T) {
	var paths, got []string
	for _, file := range readTree(t) {
		if file.isPublic() && !slices.Contains(paths, module+file.pkg) {
			paths = append(paths, module+file.pkg)
		}
	}
	slices.Sort(paths)
	for _, pkg := range compile(t, paths) {
		for _, line := range describe(pkg) {
			got = append(got, strings.TrimPrefix(pkg.Path(), module)+": "+line)
		}
	}
	harness.ExpectPromised(t, "testdata/exports.txt", got, *update)
}

// The golden list sees only the files that are compiled here.
func TestNoNameIsExportedOnlyElsewhere(t *testing.T) {
	for _, file := range readTree(t) {
		compiled, err := build.Default.MatchFile(path.Join(root, file.pkg), file.name)
		if err != nil {
			t.Fatal(err)
		}
		if file.isPublic() && !compiled && slices.ContainsFunc(file.syntax.Decls, exportsName) {
			t.Errorf("%s exports a name on some platforms only", file)
		}
	}
}

func exportsName(decl ast.Decl) bool { return ast.FilterDecl(decl, ast.IsExported) }

// compile returns the packages as the compiler sees them.
func compile(t *testing.T, paths []string) (packages []*types.Package) {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-export", "-f", "{{.Export}}"}, paths...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := strings.Split(string(out), "\n")
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[slices.Index(paths, path)])
	})
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}
