package yamlfile

import (
	"fmt"
	"slices"
	"strings"
)

type kind uint8

const (
	null kind = iota
	scalar
	list
	mapping
)

// Value is one value of a file. A field that is absent is a Value too, which is
// not set and gives the zero of every type.
type Value struct {
	// Name is the value's key in its map, or its index in its list.
	Name         string
	NamePos, Pos Position

	file     *File
	dir      string
	parent   *Value
	label    string
	kind     kind
	children []*Value

	text                     string
	quoted, expanded, secret bool
	// written is the text before expansion, if that held ${.
	written string
	// substituted maps what came from a variable or a file to the ${…} that asked for it.
	substituted map[string]string
	references  References
	// failed keeps one mistake from being reported in several ways.
	failed bool
}

func (v *Value) child(name string, pos Position) *Value {
	return &Value{Name: name, NamePos: pos, Pos: pos, file: v.file, dir: v.dir, parent: v}
}

// Label names v in the messages about it and all within it, as in `sink "out"`.
func (v *Value) Label(label string) *Value {
	v.label = label
	return v
}

// subject names v from its nearest label, as in `plugin "score": limits.memory`.
func (v *Value) subject() string {
	switch {
	case v.label != "":
		return v.label
	case v.parent == nil && v.Name == "":
		return "the file"
	case v.parent == nil || v.parent == v.file.Root:
		return v.Name
	case v.parent.label != "":
		return v.parent.label + ": " + v.Name
	}
	return v.parent.subject() + "." + v.Name
}

// Errorf notes a mistake in v, unless one is noted already. The message follows
// v's name, so it reads like "must be a number".
func (v *Value) Errorf(format string, args ...any) {
	if !v.failed {
		v.failed = true
		v.file.Addf(v.Pos, "%s %s", v.subject(), fmt.Sprintf(format, args...))
	}
}

// Failed reports that a mistake in v has been noted.
func (v *Value) Failed() bool { return v.failed }

// IsSet is false for a value that is absent, null or empty text.
func (v *Value) IsSet() bool {
	if v.kind == scalar {
		return v.Text() != "" || v.failed
	}
	return v.kind != null || v.failed
}

// IsNull is true for a value that is absent or null.
func (v *Value) IsNull() bool { return v.kind == null }

// IsMap reports that v is a map.
func (v *Value) IsMap() bool { return v.kind == mapping }

// IsList reports that v is a list.
func (v *Value) IsList() bool { return v.kind == list }

// Required notes a mistake when v is not set. example is a value that would do.
func (v *Value) Required(example string) *Value {
	if !v.IsSet() && (v.parent == nil || !v.parent.failed) {
		v.Errorf("is required, as in %s: %s", v.Name, example)
	}
	return v
}

// List returns a list's items. Any other value that is set is a list of one.
func (v *Value) List() []*Value {
	switch {
	case v.kind == list:
		return v.children
	case v.IsSet():
		return []*Value{v}
	}
	return nil
}

// Entries returns a map's fields in order.
func (v *Value) Entries() []*Value {
	switch {
	case v.kind == mapping:
		return v.children
	case v.kind == list:
		v.Errorf(`must be a map, not a list: write NAME: VALUE with no "-" before it`)
	case v.IsSet():
		v.Errorf("must be a map: write NAME: VALUE, with a space after the colon")
	}
	return nil
}

// Lookup finds a map's field, or a list's item by its index.
func (v *Value) Lookup(name string) (field *Value, found bool) {
	for _, field := range v.children {
		if field.Name == name {
			return field, true
		}
	}
	return nil, false
}

// Get returns a map's field, which stands at v's name when it is absent.
func (v *Value) Get(name string) *Value {
	if field, found := v.Lookup(name); found {
		return field
	}
	return v.child(name, v.NamePos)
}

// Fields notes each field of the map v that is not among the known, and returns v.
func (v *Value) Fields(known ...string) *Value {
	for _, field := range v.Entries() {
		if !slices.Contains(known, field.Name) {
			field.Unknown("field", known)
		}
	}
	return v
}

// Unknown notes that the field v has none of the known names; noun says what
// they are. When v misspells one, that one is not also reported as missing.
func (v *Value) Unknown(noun string, known []string) {
	what := "unknown " + noun
	if v.parent != nil && v.parent != v.file.Root {
		what = v.parent.subject() + ": " + what
	}
	name := v.Name
	if at := strings.IndexAny(name, ":= "); at >= 0 && (name[at] != ' ' || slices.Contains(known, name[:at])) {
		// What follows is a value, and perhaps a secret.
		name = name[:at]
		v.file.Addf(v.NamePos, "%s: %q has run into its value: write NAME: VALUE in a file, or NAME=VALUE in a flag", what, name)
	} else {
		v.file.Unknown(v.NamePos, what, name, known)
	}
	if v.parent == nil || v.file.full() {
		return
	}
	if meant, ok := Suggest(name, known); ok {
		if _, taken := v.parent.Lookup(meant); !taken {
			// A scalar is dropped, lest a secret be quoted under a wrong guess.
			v.Name, v.text, v.failed = meant, "", len(v.children) == 0
		}
	}
}
