package yamlfile

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// Document returns free-form YAML as a document, with fields in order and
// numbers exact. An unquoted scalar is typed after expansion, as in YAML 1.2,
// except that digits with a leading zero, such as a postcode, stay text.
func (v *Value) Document() []byte {
	doc, err := document.FromJSON(v.appendJSON(nil))
	if err != nil {
		v.Errorf("cannot be a document: %v of its JSON form; quote the number", err)
	}
	return doc
}

// NewMap returns a map that holds fields, which stay where they are.
func NewMap(fields []*Value) *Value {
	return &Value{kind: mapping, children: fields, file: &File{}}
}

func (v *Value) appendJSON(dst []byte) []byte {
	if v.kind == null {
		return append(dst, "null"...)
	}
	if v.kind == scalar {
		text := v.Text()
		if literal, ok := jsonLiteral(text); ok && !v.quoted {
			return append(dst, literal...)
		}
		return appendString(dst, text)
	}
	brackets := "[]"
	if v.kind == mapping {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for _, child := range v.children {
		if v.kind == mapping {
			dst = append(appendString(dst, child.Name), ':')
		}
		dst = append(child.appendJSON(dst), ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), brackets[1])
}

func appendString(dst []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always marshals.
	return append(dst, quoted...)
}

var (
	decimalNumber = regexp.MustCompile(`^(?:\+|(-))?(0|[1-9][0-9]*)?(?:\.([0-9]*))?([eE][-+]?[0-9]+)?$`)
	basedNumber   = regexp.MustCompile(`^0(x[0-9a-fA-F]+|o[0-7]+)$`)
)

// jsonLiteral returns the JSON for an unquoted scalar that is not text.
func jsonLiteral(text string) (literal string, ok bool) {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "null", true
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return strings.ToLower(text), true
	}
	if basedNumber.MatchString(text) {
		n, err := strconv.ParseUint(text, 0, 64)
		return strconv.FormatUint(n, 10), err == nil
	}
	match := decimalNumber.FindStringSubmatch(text)
	if match == nil || match[2]+match[3] == "" {
		return "", false
	}
	sign, whole, fraction, exponent := match[1], match[2], match[3], match[4]
	if whole == "" {
		whole = "0"
	}
	if fraction != "" {
		fraction = "." + fraction
	}
	return sign + whole + fraction + exponent, true
}
