// Package textfile turns text files, as people save them, into UTF-8 with LF
// line ends and no byte-order mark.
package textfile

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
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

// NewReader converts UTF-8, or UTF-16 of either byte order, with or without a
// byte-order mark, whose lines end in LF, CRLF or CR. It guesses at no other
// encoding: after the text that precedes the fault, it returns an *Error. It
// hands over what has arrived without waiting for more, so it suits a pipe.
func NewReader(r io.Reader) io.Reader {
	return &reader{in: bufio.NewReaderSize(r, 64<<10), line: 1}
}

type reader struct {
	in *bufio.Reader
	// readRune is nil until the first bytes have told the encoding.
	readRune     func() (rune, error)
	line, column int
	afterCR      bool
	// pending is decoded text that the caller has yet to take.
	pending bytes.Buffer
	err     error
}

func (r *reader) Read(p []byte) (int, error) {
	if r.readRune == nil {
		r.detect()
	}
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

// detect relies on a mark, or else on the first character being ASCII, as it is
// in nearly all YAML and JSON.
func (r *reader) detect() {
	r.readRune = r.readUTF8
	start, err := r.in.Peek(2)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		r.err = err
	case err != nil:
	case string(start) == "\xfe\xff", start[0] == 0:
		r.readRune = func() (rune, error) { return r.readUTF16(binary.BigEndian) }
	case string(start) == "\xff\xfe", start[1] == 0:
		r.readRune = func() (rune, error) { return r.readUTF16(binary.LittleEndian) }
	}
}

func (r *reader) convertRune() error {
	c, err := r.readRune()
	if err != nil {
		return err
	}
	afterCR := r.afterCR
	r.afterCR = c == '\r'
	switch {
	case c == 0:
		return r.fault("a NUL character: this is not a text file, or it is in UTF-32; save it as UTF-8")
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

func (r *reader) readUTF8() (rune, error) {
	c, size, err := r.in.ReadRune()
	if c == utf8.RuneError && size == 1 {
		return 0, r.fault("not valid UTF-8: the file may be in a legacy encoding such as Windows-1252; save it as UTF-8")
	}
	return c, err
}

func (r *reader) readUTF16(order binary.ByteOrder) (rune, error) {
	first, err := r.readUnit(order)
	if err != nil || !utf16.IsSurrogate(first) {
		return first, err
	}
	second, err := r.readUnit(order)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if c := utf16.DecodeRune(first, second); c != utf8.RuneError {
		return c, nil
	}
	return 0, r.fault("not valid UTF-16: half of a surrogate pair; save the file as UTF-8")
}

func (r *reader) readUnit(order binary.ByteOrder) (rune, error) {
	unit, err := r.in.Peek(2)
	if len(unit) == 1 && errors.Is(err, io.EOF) {
		return 0, r.fault("not valid UTF-16: the file ends in the middle of a character; save it as UTF-8")
	}
	if err != nil {
		return 0, err
	}
	c := rune(order.Uint16(unit))
	_, err = r.in.Discard(2)
	return c, err
}
