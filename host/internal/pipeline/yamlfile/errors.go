package yamlfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxErrors bounds the cost of a file that is wrong throughout.
const maxErrors = 100

// Position is a place in a file. Line and Column count from 1, and are 0 when
// the place is the whole file or a command-line flag.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is one mistake. It prints as file:line:col: message.
type Error struct {
	Pos     Position
	Message string
}

func (e Error) Error() string {
	if e.Pos.File == "" {
		return e.Message
	}
	return e.Pos.String() + ": " + e.Message
}

// Errors is a list of mistakes. It prints one a line.
type Errors []Error

func (list Errors) Error() string {
	lines := make([]string, len(list))
	for i, e := range list {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Report collects mistakes. The zero Report is ready to use.
type Report struct {
	errors Errors
}

// Addf notes a mistake.
func (r *Report) Addf(pos Position, format string, args ...any) {
	if !r.full() {
		r.errors = append(r.errors, Error{Pos: pos, Message: fmt.Sprintf(format, args...)})
	}
}

// Unknown notes that name is not among the known names, with the best advice
// that it has. what is the start of the message, as in `sink "out": unknown plugin`.
func (r *Report) Unknown(pos Position, what, name string, known []string) {
	if !r.full() {
		r.Addf(pos, "%s %q (%s)", what, name, advise(name, known))
	}
}

func (r *Report) full() bool { return len(r.errors) >= maxErrors }

// Err returns nil, or Errors in the order of the file.
func (r *Report) Err() error {
	if len(r.errors) == 0 {
		return nil
	}
	list := slices.Clone(r.errors)
	slices.SortFunc(list, func(a, b Error) int {
		return cmp.Or(cmp.Compare(a.Pos.File, b.Pos.File), cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Column, b.Pos.Column), cmp.Compare(a.Message, b.Message))
	})
	list = slices.Compact(list)
	if r.full() {
		list = append(list, Error{Message: fmt.Sprintf("stopped after %d mistakes: there may be more", maxErrors)})
	}
	return list
}
