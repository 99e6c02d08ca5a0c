package promises

import (
	"cmp"
	"go/ast"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// This reads the types that commands print, since no one run shows the fields
// that are left out when empty. A command's file is named after it.
func TestFieldsOfReports(t *testing.T) {
	t.Parallel()
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: harness.Root()}, "./host/internal/tools/cli")
	harness.Check(t, err)
	cli := loaded[0]
	var got []string
	for i, file := range cli.Syntax {
		command := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(cli.CompiledGoFiles[i]), ".go"), "_", " ")
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "printJSON" {
				got = append(got, jsonFields(command+": ", cli.TypesInfo.TypeOf(call.Args[1]))...)
			}
		}
	}
	expectPromised(t, "reports.txt", got)
}

// jsonFields lists the paths in a type's JSON, each with its kind.
func jsonFields(path string, of types.Type) (lines []string) {
	if method, _, _ := types.LookupFieldOrMethod(of, true, nil, "MarshalText"); method != nil {
		return []string{path + " string"}
	}
	switch of := of.Underlying().(type) {
	case *types.Pointer:
		return jsonFields(path, of.Elem())
	case *types.Slice:
		return jsonFields(path+"[]", of.Elem())
	case *types.Map:
		return jsonFields(path+".*", of.Elem())
	case *types.Struct:
		for i := range of.NumFields() {
			name, _, _ := strings.Cut(reflect.StructTag(of.Tag(i)).Get("json"), ",")
			switch field := of.Field(i); {
			case field.Embedded() && name == "":
				lines = append(lines, jsonFields(path, field.Type())...)
			case field.Exported() && name != "-":
				lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name()), field.Type())...)
			}
		}
		return lines
	case *types.Basic:
		if of.Info()&types.IsInteger != 0 {
			return []string{path + " integer"}
		}
	}
	return []string{path + " " + of.Underlying().String()}
}
