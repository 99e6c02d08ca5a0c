package conventions

import (
	"fmt"
	"go/types"
	"strings"
)

// describe gives a line for each exported name, field and method of pkg.
func describe(pkg *types.Package) []string {
	d := describer{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			d.object(object)
		}
	}
	return d.lines
}

type describer struct {
	pkg   *types.Package
	lines []string
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *describer) object(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		d.add("const %s %s = %s", object.Name(), d.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		d.add("var %s %s", object.Name(), d.spell(object.Type()))
	case *types.Func:
		d.add("func %s%s", object.Name(), d.signature(object))
	case *types.TypeName:
		d.namedType(object)
	}
}

func (d *describer) namedType(object *types.TypeName) {
	t := object.Type()
	head := "type " + d.spell(t)
	if object.IsAlias() {
		d.add("%s = %s", head, d.spell(types.Unalias(t)))
		head += " is"
	}
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		d.add("%s struct", head)
		for field := range fields.Fields() {
			if field.Exported() && field.Embedded() {
				d.add("embedded %s.%s %s", object.Name(), field.Name(), d.spell(field.Type()))
			} else if field.Exported() {
				d.add("field %s.%s %s", object.Name(), field.Name(), d.spell(field.Type()))
			}
		}
	} else {
		d.add("%s %s", head, d.spell(t.Underlying()))
	}

	ofValue := types.NewMethodSet(t)
	for selection := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		method, receiver := selection.Obj().(*types.Func), object.Name()
		if ofValue.Lookup(method.Pkg(), method.Name()) == nil {
			receiver = "*" + receiver
		}
		if method.Exported() {
			d.add("method (%s) %s%s", receiver, method.Name(), d.signature(method))
		}
	}
}

func (d *describer) signature(f *types.Func) string {
	return strings.TrimPrefix(d.spell(f.Signature()), "func")
}

func (d *describer) spell(t types.Type) string {
	return types.TypeString(t, func(other *types.Package) string {
		if other == d.pkg {
			return ""
		}
		return other.Name()
	})
}
