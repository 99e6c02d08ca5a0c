package main

import (
	"errors"
	"strings"
)

// split appends the cells of a line, quoted as in RFC 4180. encoding/csv would
// need a new reader, with its buffer, for every record.
func split(cells []string, line string) (_ []string, err error) {
	for more := true; more; {
		var cell string
		if quoted, ok := strings.CutPrefix(line, `"`); !ok {
			cell, line, more = strings.Cut(line, ",")
		} else if cell, line, err = unquote(quoted); err != nil {
			return cells, err
		} else if line, more = strings.CutPrefix(line, ","); !more && line != "" {
			return cells, errors.New("text follows a closing quote")
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// unquote reads up to the closing quote. Two quotes stand for one.
func unquote(text string) (cell, rest string, err error) {
	for {
		part, after, closed := strings.Cut(text, `"`)
		if !closed {
			return "", "", errors.New("a quote is never closed")
		}
		if !strings.HasPrefix(after, `"`) {
			return cell + part, after, nil
		}
		cell, text = cell+part+`"`, after[1:]
	}
}
