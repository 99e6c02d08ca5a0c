package yamlfile

import (
	"bytes"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// explain names the cause of a syntax error. It quotes nothing from the file,
// since the place at fault may be a password that wants quotes.
func (f *File) explain(err error, text []byte) *Error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return f.errorAt(0, 0, "invalid YAML: %v", err)
	}
	line, column := fault.Mark.Line, fault.Mark.Column
	if line == 0 {
		// The parser refuses a control character without giving its line.
		line, column = locate(text, bytes.IndexFunc(text, isForbidden))
	}
	before, after := splitLine(text, line, column)
	says := func(phrase string) bool { return strings.Contains(fault.Message, phrase) }
	// The parser may notice an odd space only on the next line.
	for suspect := max(1, line-1); suspect <= line; suspect++ {
		_, content := splitLine(text, suspect, 1)
		if space, at := findOddSpace([]byte(content)); at >= 0 {
			return f.oddSpaceError(suspect, 1+utf8.RuneCountInString(content[:at]), space)
		}
	}
	switch {
	case strings.HasPrefix(after, "```"):
		return f.errorAt(line, column, "a Markdown code fence is not YAML: remove the lines that begin with ```")
	case says("tab character") || strings.HasPrefix(after, "\t"):
		return f.errorAt(line, column, "a tab indents this line: YAML indents with spaces only")
	case strings.HasSuffix(before, "$") && strings.HasPrefix(after, "{"):
		return f.errorAt(line, column-1, `an unquoted ${…} cannot stand inside {…} or […]: quote it, as in "${NAME}"`)
	case says("unknown anchor"):
		return f.errorAt(line, column, "this alias names no anchor above it: define the anchor first, or quote a value that begins with *")
	case says("mapping values are not allowed"):
		return f.errorAt(line, column, `a ":" is out of place: check the indentation of this line and the one above, or quote a value that holds ": "`)
	case says("cannot start any token"):
		return f.errorAt(line, column, "a value cannot begin with this character: quote it")
	case says("expected key"), says("expected '-'"):
		return f.errorAt(line, column, "this does not fit the entries above it: check its indentation, or quote the whole value")
	case fault.ContextMark.Line > 0 && fault.ContextMark.Line != line:
		return f.errorAt(line, column, "invalid YAML: %s %s from line %d: look there for a missing quote, bracket, comma or colon",
			fault.Message, fault.ContextMsg, fault.ContextMark.Line)
	}
	return f.errorAt(line, column, "invalid YAML: %s: check the quotes and brackets on this line", fault.Message)
}

func isForbidden(c rune) bool { return unicode.IsControl(c) && c != '\n' && c != '\t' && c != '\u0085' }

// locate turns an offset into a place, and -1 into none.
func locate(text []byte, at int) (line, column int) {
	if at < 0 {
		return 0, 0
	}
	start := bytes.LastIndexByte(text[:at], '\n') + 1
	return 1 + bytes.Count(text[:at], []byte("\n")), 1 + utf8.RuneCount(text[start:at])
}

// splitLine returns a line's text before the column, and from it on.
func splitLine(text []byte, line, column int) (before, after string) {
	for content := range bytes.Lines(text) {
		line--
		if line == 0 {
			characters := bytes.Runes(content)
			at := min(max(column-1, 0), len(characters))
			return string(characters[:at]), string(characters[at:])
		}
	}
	return "", ""
}
