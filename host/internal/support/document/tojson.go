package document

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/wasmstreams/wasmstreams/abi"
)

// AppendJSON appends doc as compact JSON, with fields in their order. On an
// error it returns dst as it was.
func AppendJSON(dst, doc []byte) ([]byte, error) {
	return printer{}.document(dst, doc)
}

// AppendKeyText appends the text form of the key doc: text and bytes as they
// are, anything else as JSON with sorted fields. The document null is the null
// key, for which it appends nothing. Text and integers cost no allocation.
func AppendKeyText(dst, doc []byte) (text []byte, null bool, err error) {
	h, rest, err := readItemHead(doc)
	if err != nil {
		return dst, false, err
	}
	switch {
	case h.major == majorSimple && h.info == simpleNull && len(rest) == 0:
		return dst, true, nil
	case !h.isString():
		text, err = printer{sortFields: true}.document(dst, doc)
		return text, false, err
	case h.arg != uint64(len(rest)):
		return dst, false, errTrailing
	case h.major == majorText && !utf8.Valid(rest):
		return dst, false, errUTF8
	}
	return append(dst, rest...), false, nil
}

// IsText reports whether doc is a text string.
func IsText(doc []byte) bool { return len(doc) > 0 && doc[0]>>5 == majorText }

// Text returns the text that an item is, if it is that.
func Text(item []byte) ([]byte, bool) {
	h, rest, err := readItemHead(item)
	if err != nil || h.major != majorText {
		return nil, false
	}
	return rest[:h.arg], true
}

// Int returns the integer that an item is, if it is one that fits.
func Int(item []byte) (int64, bool) {
	switch h, _, err := readItemHead(item); {
	case err != nil || h.arg > math.MaxInt64:
	case h.major == majorUnsigned:
		return int64(h.arg), true
	case h.major == majorNegative:
		return ^int64(h.arg), true
	}
	return 0, false
}

// printer's methods take the output so far and the unread input, and return both.
type printer struct {
	sortFields bool
	depth      int
}

func (p printer) document(dst, doc []byte) ([]byte, error) {
	out, rest, err := p.item(dst, doc)
	if err != nil {
		return dst, err
	}
	if len(rest) > 0 {
		return dst, errTrailing
	}
	return out, nil
}

func (p printer) item(dst, b []byte) (out, rest []byte, err error) {
	h, b, err := readItemHead(b)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case h.major == majorBytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b[:h.arg]), '"'), b[h.arg:], nil
	case h.major == majorText:
		dst, err = printText(dst, b[:h.arg])
		return dst, b[h.arg:], err
	case h.major == majorArray || h.major == majorMap:
		return p.container(dst, h, b)
	case h.major == majorSimple:
		dst, err = printSimple(dst, h)
		return dst, b, err
	case h.major == majorTag && h.arg == tagDecimal:
		return printDecimal(dst, b)
	}
	return printInteger(dst, h, b)
}

func (p printer) container(dst []byte, h head, b []byte) (out, rest []byte, err error) {
	p.depth++
	if p.depth > abi.MaxDocumentDepth {
		return nil, nil, errTooDeep
	}
	if h.major == majorMap && p.sortFields {
		return p.sortedMap(dst, h.arg, b)
	}
	brackets := "[]"
	if h.major == majorMap {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	for i := range h.arg {
		if i > 0 {
			dst = append(dst, ',')
		}
		if h.major == majorMap {
			dst, b, err = p.field(dst, b)
		} else {
			dst, b, err = p.item(dst, b)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return append(dst, brackets[1]), b, nil
}

func (p printer) field(dst, b []byte) (out, rest []byte, err error) {
	key, b, err := readMapKey(b)
	if err != nil {
		return nil, nil, err
	}
	if dst, err = printText(dst, key); err != nil {
		return nil, nil, err
	}
	return p.item(append(dst, ':'), b)
}

func (p printer) sortedMap(dst []byte, count uint64, b []byte) (out, rest []byte, err error) {
	type field struct{ key, encoded []byte }
	fields := make([]field, 0, 8)
	for range count {
		key, value, err := readMapKey(b)
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, field{key, b})
		if b, err = skip(value); err != nil {
			return nil, nil, err
		}
	}
	slices.SortStableFunc(fields, func(x, y field) int { return bytes.Compare(x.key, y.key) })
	dst = append(dst, '{')
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, _, err = p.field(dst, f.encoded); err != nil {
			return nil, nil, err
		}
	}
	return append(dst, '}'), b, nil
}

func printSimple(dst []byte, h head) ([]byte, error) {
	switch h.info {
	case simpleFalse:
		return append(dst, "false"...), nil
	case simpleTrue:
		return append(dst, "true"...), nil
	case simpleNull:
		return append(dst, "null"...), nil
	}
	f, ok := h.float()
	if !ok {
		return nil, errSimple
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return nil, errNotFinite
	}
	return printFloat(dst, f), nil
}

// shortEscapes maps a byte to the letter that follows its backslash.
var shortEscapes = [...]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '"': '"', '\\': '\\'}

func printText(dst, text []byte) ([]byte, error) {
	if !utf8.Valid(text) {
		return nil, errUTF8
	}
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[plain:i]...)
		plain = i + 1
		if letter := shortEscapes[c]; letter != 0 {
			dst = append(dst, '\\', letter)
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[plain:]...), '"'), nil
}
