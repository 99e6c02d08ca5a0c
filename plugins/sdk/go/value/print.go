package value

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// JSON returns the document v as compact JSON, with bytes in base64.
func (v Value) JSON() ([]byte, error) {
	return v.print(false)
}

// Key returns v as the key of a record or store: text and bytes as they are,
// nil for nothing or null, and anything else as JSON with sorted fields.
func (v Value) Key() ([]byte, error) {
	switch kind := v.Kind(); kind {
	case KindNone:
		return nil, nil
	case KindRaw:
		if v.data == nil {
			return []byte{}, nil
		}
		return v.data, nil
	case KindNull:
		if _, _, end := v.item(); end != len(v.data) {
			return nil, broken()
		}
		return nil, nil
	case KindText, KindBytes:
		_, size, at := v.item()
		if at+int(size) != len(v.data) {
			return nil, broken()
		}
		if kind == KindText && !isText(v.data[at:]) {
			return nil, notUTF8()
		}
		return v.Bytes()
	}
	return v.print(true)
}

// String shows v for logs and tests: a document as JSON, and raw bytes as they are.
func (v Value) String() string {
	switch v.form {
	case formNone:
		return "<none>"
	case formRaw:
		return string(v.data)
	}
	text, err := v.JSON()
	if err != nil {
		return "<" + err.Error() + ">"
	}
	return string(text)
}

func (v Value) print(sorted bool) ([]byte, error) {
	if v.form != formDocument {
		return nil, mismatch("a document", v.Kind())
	}
	p := printer{data: v.data, out: slab.Take(2 * len(v.data)), sorted: sorted}
	end, fault := p.item(0, 0)
	text := slab.Keep(p.out)
	switch {
	case fault != nil:
		return nil, fault
	case end != len(v.data):
		return nil, broken()
	}
	return text, nil
}

// printer writes a document as JSON.
type printer struct {
	data, out []byte
	sorted    bool
}

func (p *printer) item(at, depth int) (int, *Error) {
	first, arg, next := readItem(p.data, at)
	var fault *Error
	switch kind := kindOf(first, arg); kind {
	case KindMalformed:
		return -1, broken()
	case KindNull:
		p.out = append(p.out, "null"...)
	case KindBool:
		p.out = strconv.AppendBool(p.out, first == cborTrue)
	case KindText:
		return next + int(arg), p.text(p.data[next : next+int(arg)])
	case KindBytes:
		p.out = append(base64.StdEncoding.AppendEncode(append(p.out, '"'), p.data[next:next+int(arg)]), '"')
		next += int(arg)
	case KindArray, KindMap:
		if depth == maxDepth {
			return -1, tooDeep()
		}
		if kind == KindArray {
			return p.array(next, int(arg), depth+1)
		}
		return p.object(next, int(arg), depth+1)
	default:
		p.out, next, fault = printNumber(p.out, p.data, at)
	}
	return next, fault
}

func (p *printer) array(at, count, depth int) (_ int, fault *Error) {
	p.out = append(p.out, '[')
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		if at, fault = p.item(at, depth); fault != nil {
			return -1, fault
		}
	}
	p.out = append(p.out, ']')
	return at, nil
}

func (p *printer) object(at, count, depth int) (_ int, fault *Error) {
	var room [8]int
	order, end := room[:0], at
	if p.sorted {
		if order, end = sortFields(order, p.data, at, count); end < 0 {
			return -1, broken()
		}
	}
	p.out = append(p.out, '{')
	for i := range count {
		if i > 0 {
			p.out = append(p.out, ',')
		}
		if p.sorted {
			at = order[i]
		}
		name, start := readName(p.data, at)
		if fault = p.text(name); fault != nil {
			return -1, fault
		}
		p.out = append(p.out, ':')
		if at, fault = p.item(start, depth); fault != nil {
			return -1, fault
		}
	}
	p.out = append(p.out, '}')
	return max(at, end), nil
}

// sortFields appends the positions of a map's fields in the order of their names.
func sortFields(order []int, data []byte, at, count int) (_ []int, end int) {
	for ; count > 0 && at >= 0; count-- {
		order = append(order, at)
		at = skip(data, skip(data, at))
	}
	slices.SortFunc(order, func(a, b int) int {
		first, _ := readName(data, a)
		second, _ := readName(data, b)
		if sign := bytes.Compare(first, second); sign != 0 {
			return sign
		}
		return a - b
	})
	return order, at
}

// The characters with a short escape in JSON, and their letters. Only a reader
// needs the last.
const (
	escapedChars  = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
	hexDigits     = "0123456789abcdef"
)

func (p *printer) text(text []byte) *Error {
	if !isText(text) {
		return notUTF8()
	}
	out, plain := append(p.out, '"'), 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, plain = append(out, text[plain:i]...), i+1
		if short := strings.IndexByte(escapedChars, c); short >= 0 {
			out = append(out, '\\', escapeLetters[short])
		} else {
			out = append(out, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
	}
	p.out = append(append(out, text[plain:]...), '"')
	return nil
}
