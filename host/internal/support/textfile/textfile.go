// Package textfile turns text files, as people save them, into UTF-8 with LF
// line ends and no byte-order mark.
package textfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = '\ufeff'

// Error reports bytes that are not text. Line and Column count from 1.
type Error struct {
	Line, Column int
	Reason       string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Reason)
}

// Decode converts a whole file. See NewReader.
func Decode(data []byte) ([]byte, error) {
	text, err := io.ReadAll(NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, err
	}
	return text, nil
}

// NewReader converts UTF-8, or UTF-16 with a byte-order mark, whose lines end in LF, CRLF
// or CR. It guesses at no other encoding: after the text that precedes the fault, it returns
// an *Error. It hands over what has arrived without waiting for more, so it suits a pipe.
func NewReader(r io.Reader) io.Reader {
	return &reader{in: bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop))), line: 1}
}

// reader checks UTF-8, and gives it plain line ends.
type reader struct {
	in           *bufio.Reader
	line, column int
	afterCR      bool
	// pending is decoded text that the caller has yet to take.
	pending bytes.Buffer
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	for r.err == nil && r.pending.Len() < len(p) && (r.pending.Len() == 0 || r.hasCharacter()) {
		r.err = r.convertRune()
	}
	if r.pending.Len() == 0 {
		return 0, r.err
	}
	return r.pending.Read(p)
}

// hasCharacter reports that the next read cannot block.
func (r *reader) hasCharacter() bool { return r.in.Buffered() >= utf8.UTFMax }

func (r *reader) convertRune() error {
	c, size, err := r.in.ReadRune()
	if err != nil {
		return err
	}
	afterCR := r.afterCR
	r.afterCR = c == '\r'
	switch {
	case c == utf8.RuneError && size == 1:
		return r.fault("not valid UTF-8: the file may be in a legacy encoding such as Windows-1252; save it as UTF-8")
	case c == 0:
		return r.fault("a NUL character: this is not a text file, or it is in UTF-32, or in UTF-16 with no byte-order mark; save it as UTF-8")
	case c == '\n' && afterCR:
	case c == byteOrderMark && r.column == 0:
		// Files joined end to end have a mark at the start of each.
	case c == '\n', c == '\r':
		r.pending.WriteByte('\n')
		r.line, r.column = r.line+1, 0
	default:
		r.pending.WriteRune(c)
		r.column++
	}
	return nil
}

func (r *reader) fault(reason string) error {
	return &Error{Line: r.line, Column: r.column + 1, Reason: reason}
}
