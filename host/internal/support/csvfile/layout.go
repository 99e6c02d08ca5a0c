package csvfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	sampleBytes = 1 << 20
	sampleRows  = 200
	// noSeparator is that of a table with one column.
	noSeparator = '\x1f'
)

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([,;|\t])"?[,;|\t]*\n`)

var startsWithDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4})`)

// layout is where a table lies in its file.
type layout struct {
	separator rune
	// spaced says that a space follows each separator.
	spaced bool
	// firstLine is that of the header, or of the first row if there is none.
	firstLine int
	// headerIsGuess says that the header could as well be a row or a title.
	hasHeader, headerIsGuess bool
}

type row struct {
	line  int
	cells []string
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func (r row) filled() (count int) {
	for _, cell := range r.cells {
		if !isBlank(cell) {
			count++
		}
	}
	return count
}

// width leaves out the empty cells at the end.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && isBlank(r.cells[width-1]) {
		width--
	}
	return width
}

// findLayout looks at the start of a file. A mistake here shows when the rows are checked.
func findLayout(sample []byte, o Options) (l layout, err error) {
	from := max(1, o.HeaderLine)
	l.separator = separators[o.Separator]
	if named := separatorLine.FindSubmatch(sample); named != nil {
		l.separator, from = cmp.Or(l.separator, rune(named[1][0])), max(2, from)
	}
	if l.separator == 0 {
		if l.separator, err = findSeparator(sample, from, o); err != nil {
			return l, err
		}
	}
	rows := sampleOf(sample, l.separator, from)
	if o.HeaderLine > 0 && (len(rows) == 0 || rows[0].line != o.HeaderLine) {
		return l, fmt.Errorf("line %d: there is no header on this line", o.HeaderLine)
	}
	if len(rows) == 0 {
		return layout{separator: l.separator, firstLine: from}, nil
	}

	first, titles := rows[0], countTitles(rows)
	switch header := rows[titles]; {
	case o.HeaderLine > 0:
		l.hasHeader = true
	case o.Columns != nil:
	case o.Format.Columns != nil && !header.namesAny(o.Format.Columns):
	default:
		certain, err := judgeHeader(header, rows[titles+1:], o)
		if err != nil {
			return l, err
		}
		first, l.hasHeader, l.headerIsGuess = header, true, !certain
	}
	l.firstLine = first.line
	l.spaced = l.separator != '\t' && first.width() > 1 &&
		!slices.ContainsFunc(first.cells[1:], func(cell string) bool { return cell != "" && cell[0] != ' ' })
	return l, nil
}

func (r row) namesAny(columns []string) bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool {
		return slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
	})
}

func looksLikeData(cell string) bool {
	cell = strings.TrimSpace(cell)
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return withPoint || withComma || startsWithDate.MatchString(cell) || strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
}

// sampleOf returns the first rows that are not empty. It takes any quotes, since a title may have odd ones.
func sampleOf(sample []byte, separator rune, fromLine int) (rows []row) {
	for range fromLine - 1 {
		_, sample, _ = bytes.Cut(sample, []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(sample))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord = separator, true, -1
	for len(rows) < sampleRows {
		cells, err := reader.Read()
		if err != nil {
			break
		}
		line, _ := reader.FieldPos(0)
		if r := (row{line + fromLine - 1, cells}); r.filled() > 0 {
			rows = append(rows, r)
		}
	}
	return rows
}

// commonest returns the size that most rows have, and how many do. The greater size wins a tie.
func commonest(rows []row, sizeOf func(row) int) (size, count int) {
	counts := map[int]int{}
	for _, r := range rows {
		s := sizeOf(r)
		counts[s]++
		if cmp.Or(cmp.Compare(counts[s], count), cmp.Compare(s, size)) > 0 {
			size, count = s, counts[s]
		}
	}
	return size, count
}

// findSeparator takes the one that cuts the most rows into the same number of cells.
func findSeparator(sample []byte, fromLine int, o Options) (rune, error) {
	best, rival, bestCells, bestCount := rune(noSeparator), rune(0), 0, 0
	for _, separator := range ",;\t|" {
		rows := sampleOf(sample, separator, fromLine)
		cut := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return len(r.cells) == 1 })
		if len(cut) == 0 {
			continue
		}
		// Otherwise it is only a character in some cells of a single column.
		if titles := slices.IndexFunc(rows, func(r row) bool { return len(r.cells) > 1 }); titles > 0 && 2*len(cut) <= max(2, len(rows)-titles) {
			continue
		}
		cells, count := commonest(cut, func(r row) int { return len(r.cells) })
		// To any other separator, the lines within a quoted cell look like rows, and could outvote the real ones.
		if count > 1 && count == len(rows) && slices.ContainsFunc(rows, func(r row) bool { return r.endLine() > r.line }) {
			return separator, nil
		}
		switch order := cmp.Or(cmp.Compare(count, bestCount), cmp.Compare(cells, bestCells)); {
		case order > 0:
			best, rival, bestCells, bestCount = separator, 0, cells, count
		case order == 0:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, fmt.Errorf("line %d: the separator could be %q or %q\n  say which, as in %s", fromLine, best, rival, o.advise("separator", ";"))
	}
	return best, nil
}

// countTitles returns how many rows lie above the header. A title is a lone
// cell at the left, or narrow rows that an empty line sets apart.
func countTitles(rows []row) int {
	width, _ := commonest(rows, row.width)
	titles := 0
	for i, r := range rows[:len(rows)-1] {
		if width == 1 || r.width() >= width && 2*r.filled() > width {
			break
		}
		if i == titles && r.width() == 1 || rows[i+1].line > r.line+1 {
			titles = i + 1
		}
	}
	return titles
}
