package value

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

const byteOrderMark = "\ufeff"

// ParseJSON returns the document that text holds. No number changes.
func ParseJSON(text []byte) (Value, error) {
	if !utf8.Valid(text) {
		return Value{}, notUTF8()
	}
	p := parser{text: text, out: slab.Take(len(text) + 64)}
	if bytes.HasPrefix(text, []byte(byteOrderMark)) {
		p.at = len(byteOrderMark)
	}
	fault := p.item(0)
	if p.skipSpace(); fault == nil && p.at < len(text) {
		fault = p.unexpected()
	}
	return finish(p.out, fault)
}

// parser turns JSON into a document.
type parser struct {
	text, out []byte
	at        int
}

func (p *parser) unexpected() *Error {
	what := "end of JSON"
	if p.at < len(p.text) {
		r, _ := utf8.DecodeRune(p.text[p.at:])
		what = strconv.QuoteRune(r) + " in JSON"
	}
	return problem("unexpected " + what + " at byte " + strconv.Itoa(p.at))
}

// skipSpace returns the next byte that is not space, or 0 at the end.
func (p *parser) skipSpace() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (p *parser) accept(c byte) bool {
	if p.skipSpace() != c {
		return false
	}
	p.at++
	return true
}

func (p *parser) item(depth int) *Error {
	switch p.skipSpace() {
	case '"':
		return p.string()
	case '{':
		return p.container(majorMap, '}', depth)
	case '[':
		return p.container(majorArray, ']', depth)
	case 't':
		return p.word("true", cborTrue)
	case 'f':
		return p.word("false", cborFalse)
	case 'n':
		return p.word("null", cborNull)
	}
	out, size, fault := appendLiteral(p.out, p.text[p.at:])
	if size == 0 {
		return p.unexpected()
	}
	p.out, p.at = out, p.at+size
	return fault
}

func (p *parser) word(word string, cbor byte) *Error {
	for i := range len(word) {
		if p.at == len(p.text) || p.text[p.at] != word[i] {
			return p.unexpected()
		}
		p.at++
	}
	p.out = append(p.out, cbor)
	return nil
}

func (p *parser) container(major, closer byte, depth int) *Error {
	if depth == maxDepth {
		return tooDeep()
	}
	p.at++
	head, count := len(p.out), 0
	p.out = append(p.out, major)
	for ; !p.accept(closer); count++ {
		if count > 0 && !p.accept(',') {
			return p.unexpected()
		}
		if major == majorMap {
			if fault := p.name(); fault != nil {
				return fault
			}
		}
		if fault := p.item(depth + 1); fault != nil {
			return fault
		}
	}
	p.out = setCount(p.out, head, count)
	return nil
}

func (p *parser) name() *Error {
	if p.skipSpace() != '"' {
		return p.unexpected()
	}
	if fault := p.string(); fault != nil {
		return fault
	}
	if !p.accept(':') {
		return p.unexpected()
	}
	return nil
}

func (p *parser) string() *Error {
	head := len(p.out)
	p.out = append(p.out, majorText)
	for p.at++; ; {
		text, end := p.text, p.at
		for end < len(text) && text[end] >= ' ' && text[end] != '"' && text[end] != '\\' {
			end++
		}
		p.out, p.at = append(p.out, text[p.at:end]...), end
		if end < len(text) && text[end] == '"' {
			p.out, p.at = setCount(p.out, head, len(p.out)-head-1), end+1
			return nil
		}
		if !p.escape() {
			return p.unexpected()
		}
	}
}

// escape reads one escape sequence, or a pair that makes one character.
func (p *parser) escape() bool {
	rest := p.text[p.at:]
	if len(rest) < 2 || rest[0] != '\\' {
		return false
	}
	if short := strings.IndexByte(escapeLetters, rest[1]); short >= 0 {
		p.out, p.at = append(p.out, escapedChars[short]), p.at+2
		return true
	}
	r, size := codeUnit(rest), 6
	if utf16.IsSurrogate(r) {
		if r, size = utf16.DecodeRune(r, codeUnit(rest[6:])), 12; r == utf8.RuneError {
			return false
		}
	}
	if r < 0 {
		return false
	}
	p.out, p.at = utf8.AppendRune(p.out, r), p.at+size
	return true
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) < 6 || string(text[:2]) != `\u` {
		return -1
	}
	unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
