package value

import "strings"

// Error is a fault at some place in a document.
type Error struct {
	// Path is dotted, as in "items.0.price", and empty for the whole document.
	Path    string
	Problem string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Problem
	}
	return e.Path + ": " + e.Problem
}

// under moves the error into the field or element called name.
func (e *Error) under(name string) *Error {
	name = strings.ReplaceAll(name, ".", `\.`)
	if e.Path != "" {
		name += "." + e.Path
	}
	return &Error{name, e.Problem}
}

func problem(text string) *Error { return &Error{Problem: text} }

func mismatch(want string, got Kind) *Error {
	text := "want " + want + ", got " + got.String()
	if got == KindRaw || got == KindMalformed {
		text += " (has the source a format, such as value: json?)"
	}
	return problem(text)
}

func broken() *Error  { return problem("malformed document") }
func notUTF8() *Error { return problem("text is not valid UTF-8") }
func tooDeep() *Error { return problem("nested more than 128 deep") }
