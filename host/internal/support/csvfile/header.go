package csvfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A column of numbers, dates or booleans below a name shows that the name is one. In a
// table that has only text, the header can be told from a row only by what is unlike the rest.

// maxTitleRows is how many rows of a single column are taken for a possible title.
const maxTitleRows = 3

var (
	letters = regexp.MustCompile(`\pL+`)
	digits  = regexp.MustCompile(`\d+`)
)

// shapeOf returns what is left of a code or an address without its letters and digits. It is empty for mere words.
func shapeOf(cell string) string {
	switch {
	case strings.Contains(cell, "://"):
		return "://"
	case strings.LastIndex(cell, "@") > 0:
		return "@"
	case !digits.MatchString(cell):
		return ""
	}
	return digits.ReplaceAllString(letters.ReplaceAllString(cell, "a"), "9")
}

// column returns the cells of the rows at index i that have a value.
func (o Options) column(rows []row, i int) (cells []string) {
	for _, r := range rows {
		if i < len(r.cells) && !o.isNull(r.cells[i]) {
			cells = append(cells, strings.TrimSpace(r.cells[i]))
		}
	}
	return cells
}

func most(cells []string, are func(string) bool) bool {
	return 2*len(slices.DeleteFunc(slices.Clone(cells), are)) < len(cells)
}

// judgeHeader refuses a header that is more likely a row or a title. Certain is false if nothing shows that it is none.
func judgeHeader(header row, below []row, o Options) (certain bool, err error) {
	if header.namesAny(o.Format.Columns) {
		return true, nil
	}
	isRow := func(cell string) error {
		return fmt.Errorf("line %d: this should be the header, but %.60q is no name for a column\n"+
			"  if the file has no header, give %s; otherwise give its line, as in %s",
			header.line, cell, o.advise("columns", "NAME,NAME"), o.advise("header-line", fmt.Sprint(header.line)))
	}
	if at := slices.IndexFunc(header.cells, func(cell string) bool { return looksLikeData(cell) || !isBlank(cell) && o.isNull(cell) }); at >= 0 {
		return false, isRow(header.cells[at])
	}
	if header.namesAny(slices.Concat(o.Text, o.Numbers, o.Format.Numbers)) {
		return true, nil
	}
	if other := otherHeader(header, below, o); other != nil {
		return false, fmt.Errorf("line %d: %.60q could be the header, or a title above %.60q\n  say which line is the header: %s or %s", header.line, header.cells[0], other.cells[0],
			o.advise("header-line", fmt.Sprint(header.line)), o.advise("header-line", fmt.Sprint(other.line)))
	}
	// Files that were joined repeat the header.
	below = slices.DeleteFunc(slices.Clone(below), func(r row) bool { return slices.Equal(r.cells, header.cells) })
	for i := range header.cells {
		if most(o.column(below, i), looksLikeData) {
			return true, nil
		}
	}
	for i, cell := range header.cells {
		cells, name := o.column(below, i), strings.TrimSpace(cell)
		if shape := shapeOf(name); slices.Contains(cells, name) || shape != "" && most(cells, func(other string) bool { return shapeOf(other) == shape }) {
			return false, isRow(cell)
		}
	}
	return false, nil
}

// otherHeader returns a row of a single column that may be its header, if first is a title. That is
// text below an empty line or a comment near the top, or the last text above numbers.
func otherHeader(first row, below []row, o Options) *row {
	if slices.ContainsFunc(append([]row{first}, below...), func(r row) bool { return len(r.cells) > 1 }) {
		return nil
	}
	above := first
	for i := 0; i < min(maxTitleRows, len(below)-1); i++ {
		r := &below[i]
		if looksLikeData(r.cells[0]) || o.isNull(r.cells[0]) || r.cells[0] == above.cells[0] {
			break
		}
		rest := o.column(below[i+1:], 0)
		isLastText := len(rest) > i && !slices.ContainsFunc(rest, func(cell string) bool { return !looksLikeData(cell) })
		isSetApart := r.line > above.endLine()+1 && (i == 0 || strings.Contains(above.cells[0], " "))
		endsComments := strings.HasPrefix(above.cells[0], "# ") && !strings.HasPrefix(r.cells[0], "#")
		if isSetApart || endsComments || isLastText {
			return r
		}
		above = *r
	}
	return nil
}

// GuessedHeader says which line was taken as the header, and what to do if it is none. It is empty if there was no doubt.
func (t *Table) GuessedHeader() string {
	if !t.headerIsGuess || t.header == nil {
		return ""
	}
	o := t.options
	return fmt.Sprintf("line %d is taken as the header, with the names %.200s; if it is a row, give %s; if it is a title, give %s",
		t.firstLine, strings.Join(t.header, ", "), o.advise("columns", "NAME,NAME"), o.advise("header-line", "N"))
}
