package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"strings"
)

// References holds what each ${…} of a file stood for, by the text between its braces.
type References map[string]resolved

type resolved struct {
	text        string
	substituted map[string]string
	secret      bool
}

var errUnknownReference = errors.New("has a ${…} that this instance's own file does not have; put it in the instances' files and reload those, or write $${ for a plain ${")

// References returns those that have been expanded within v.
func (v *Value) References() References {
	all := References{}
	maps.Copy(all, v.references)
	for _, child := range v.children {
		maps.Copy(all, child.References())
	}
	return all
}

// lookUp resolves a reference, and notes what it stood for.
func (v *Value) lookUp(reference string, depth int) (text string, err error) {
	if allowed := v.file.options.Only; allowed == nil {
		text, err = v.resolveReference(reference, depth)
	} else if known, found := allowed[reference]; found {
		text, v.secret = known.text, v.secret || known.secret
		for value, form := range known.substituted {
			v.substitute(form, value)
		}
	} else {
		v.file.Unresolved, err = true, errUnknownReference
	}
	if err == nil {
		if v.references == nil {
			v.references = References{}
		}
		v.references[reference] = resolved{text, v.substituted, v.secret}
	}
	return text, err
}

// plainTag marks a string that counts as unquoted, so that a ${…} in it may give a number.
const plainTag = "!plain"

// lineBreaks escapes what a JSON string may hold, and YAML takes for a line break or refuses.
var lineBreaks = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`, "\ufffe", `\ufffe`, "\uffff", `\uffff`, "\x7f", `\u007f`)

// EscapeBreaks makes JSON fit to be read as YAML.
func EscapeBreaks(json string) string { return lineBreaks.Replace(json) }

// Quote returns text as a YAML string on one line.
func Quote(text string) string { return lineBreaks.Replace(string(appendString(nil, text))) }

// AppendWritten appends v as YAML on one line, with each ${…} as it was written. Comments,
// anchors and layout leave no trace. The fields that omit accepts are left out.
func (v *Value) AppendWritten(dst []byte, omit func(field *Value) bool) []byte {
	text := cmp.Or(v.written, v.text)
	switch _, isLiteral := jsonLiteral(text); {
	case v.kind == null:
		return append(dst, "null"...)
	case v.kind == scalar && isLiteral && !v.quoted && text != "":
		return append(dst, text...)
	case v.kind == scalar && strings.Contains(text, "${") && !v.quoted:
		return append(dst, plainTag+" "+Quote(text)...)
	case v.kind == scalar:
		return append(dst, Quote(text)...)
	}
	brackets := "[]"
	if v.kind == mapping {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for _, child := range v.children {
		if omit(child) {
			continue
		}
		if v.kind == mapping {
			dst = append(append(append(dst, "? "...), Quote(child.Name)...), ": "...)
		}
		dst = append(child.AppendWritten(dst, omit), ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), brackets[1])
}
