package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wasmstreams/wasmstreams/abi"
)

// FromJSON turns one JSON text (RFC 8259) into a document, keeping the order of
// fields and the value of every number. It accepts a leading byte-order mark.
// An error names the byte at fault, counting from 1.
func FromJSON(text []byte) ([]byte, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if !json.Valid(text) {
		return nil, syntaxError(text)
	}
	c := converter{text: text, out: make([]byte, 0, len(text))}
	if err := c.value(0); err != nil {
		return nil, fmt.Errorf("%w at byte %d", err, c.at+1)
	}
	return c.out, nil
}

func syntaxError(text []byte) error {
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%w at byte %d", err, syntax.Offset)
	}
	return err
}

// converter walks text whose syntax is known to be valid. encoding/json's own
// decoder would replace broken text without a word.
type converter struct {
	text, out []byte
	at        int
}

// next passes over spaces and separators.
func (c *converter) next() byte {
	for c.text[c.at] <= ' ' || c.text[c.at] == ',' || c.text[c.at] == ':' {
		c.at++
	}
	return c.text[c.at]
}

func (c *converter) value(depth int) error {
	switch c.next() {
	case '[':
		return c.container(majorArray, depth+1)
	case '{':
		return c.container(majorMap, depth+1)
	case '"':
		return c.string()
	case 'f':
		c.literal("false", simpleFalse)
	case 't':
		c.literal("true", simpleTrue)
	case 'n':
		c.literal("null", simpleNull)
	default:
		return c.number()
	}
	return nil
}

func (c *converter) literal(word string, simple uint64) {
	c.out = appendHead(c.out, majorSimple, simple)
	c.at += len(word)
}

func (c *converter) number() (err error) {
	text := c.text[c.at:]
	if end := bytes.IndexAny(text, ",]} \t\r\n"); end >= 0 {
		text = text[:end]
	}
	if c.out, err = encodeNumber(c.out, text); err == nil {
		c.at += len(text)
	}
	return err
}

func (c *converter) container(major byte, depth int) error {
	if depth > abi.MaxDocumentDepth {
		return fmt.Errorf("nested more than %d deep", abi.MaxDocumentDepth)
	}
	start := c.reserveHead()
	count := 0
	for c.at++; c.next() != ']' && c.next() != '}'; count++ {
		if err := c.value(depth); err != nil {
			return err
		}
	}
	c.at++
	if major == majorMap {
		count /= 2
	}
	c.fillHead(start, major, count)
	return nil
}

func (c *converter) string() error {
	start := c.reserveHead()
	for c.at++; c.text[c.at] != '"'; {
		r, size := utf8.DecodeRune(c.text[c.at:])
		if r == utf8.RuneError && size == 1 {
			return errors.New("invalid UTF-8")
		}
		if r == '\\' {
			r, size = unescape(c.text[c.at:])
			if size == 0 {
				return errors.New("half of a surrogate pair")
			}
		}
		c.out = utf8.AppendRune(c.out, r)
		c.at += size
	}
	c.at++
	c.fillHead(start, majorText, len(c.out)-start-1)
	return nil
}

// unescape reads the escape that text begins with. Its size is 0 for a
// surrogate without its partner.
func unescape(text []byte) (r rune, size int) {
	switch text[1] {
	case '/':
		return '/', 2
	case 'u':
	default:
		return rune(bytes.IndexByte(shortEscapes[:], text[1])), 2
	}
	r = hexRune(text[2:6])
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if bytes.HasPrefix(text[6:], []byte(`\u`)) {
		r = utf16.DecodeRune(r, hexRune(text[8:12]))
		if r != utf8.RuneError {
			return r, 12
		}
	}
	return 0, 0
}

func hexRune(digits []byte) rune {
	n, _ := strconv.ParseUint(string(digits), 16, 16)
	return rune(n)
}

// reserveHead leaves one byte for a head whose length is not yet known.
func (c *converter) reserveHead() int {
	c.out = append(c.out, 0)
	return len(c.out) - 1
}

func (c *converter) fillHead(at int, major byte, length int) {
	var scratch [9]byte
	c.out = slices.Replace(c.out, at, at+1, appendHead(scratch[:0], major, uint64(length))...)
}
