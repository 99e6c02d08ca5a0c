package csvfile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// workbookMagic begins a zip archive, as .xlsx and .ods are, and an old .xls.
var workbookMagic = []string{"PK\x03\x04", "\xd0\xcf\x11\xe0"}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?$`)

// Table is a file that has been checked from end to end.
type Table struct {
	layout
	file    *io.SectionReader
	options Options
	// header is as the file has it, and columns has nil where that has no name.
	header  []string
	columns []*column
}

// Open reads all of file, to check it and to find the type of each column. An error names its line.
func Open(ctx context.Context, file *io.SectionReader, o Options) (*Table, error) {
	t := &Table{file: file, options: o}
	magic := make([]byte, len(workbookMagic[0]))
	if n, _ := file.ReadAt(magic, 0); slices.Contains(workbookMagic, string(magic[:n])) {
		return nil, errors.New("this is a workbook or an archive, and not CSV\n  in the spreadsheet, save the sheet as \"CSV UTF-8\"")
	}
	sample, err := io.ReadAll(io.LimitReader(t.text(), sampleBytes))
	if err != nil {
		return nil, t.explain(err)
	}
	if t.layout, err = findLayout(sample, o); err != nil {
		return nil, err
	}

	var last row
	rows, apart := 0, false
	err = t.eachData(func(r row) error {
		if err := t.checkWidth(r); err != nil {
			return err
		}
		if o.Encoding != "" && slices.ContainsFunc(r.cells, func(cell string) bool { return strings.Contains(cell, "\ufffd") }) {
			return fmt.Errorf("line %d: some bytes are no character in %s: name the file's real encoding, or save it as UTF-8", r.line, o.Encoding)
		}
		for i, c := range t.columns {
			if c != nil && !t.options.isNull(r.cells[i]) {
				c.observe(r.line, r.cells[i])
			}
		}
		rows, apart = rows+1, r.line > last.endLine()+1
		last = row{r.line, append(last.cells[:0], r.cells...)}
		return ctx.Err()
	})
	if err == nil && rows > 1 && t.hasHeader && o.HeaderLine == 0 {
		err = t.checkFooter(last, apart)
	}
	if err != nil {
		return nil, err
	}
	return t, decideTypes(t.named(), t.separator, o)
}

func (r row) endLine() int {
	line := r.line
	for _, cell := range r.cells {
		line += strings.Count(cell, "\n")
	}
	return line
}

func (t *Table) named() []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return c == nil })
}

func (o Options) isNull(cell string) bool {
	cell = strings.TrimSpace(cell)
	return cell == "" || slices.Contains(o.Missing, cell)
}

// eachData passes over the header, also where it repeats because files were joined.
func (t *Table) eachData(visit func(row) error) error {
	return t.eachRow(func(r row) error {
		if t.header == nil {
			if err := t.nameColumns(r); err != nil {
				return err
			}
		}
		// In a single column, a cell may well equal its header.
		mayRepeat := len(t.header) > 1 || r.line == t.firstLine
		if mayRepeat && slices.EqualFunc(r.cells[:r.width()], t.header, func(cell, name string) bool { return strings.TrimSpace(cell) == name }) {
			return nil
		}
		return visit(r)
	})
}

func (t *Table) nameColumns(first row) error {
	o := t.options
	switch {
	case t.hasHeader:
		for _, cell := range first.cells[:first.width()] {
			t.header = append(t.header, strings.TrimSpace(cell))
		}
	case o.Columns != nil:
		t.header = o.Columns
	default:
		t.header = o.Format.Columns
	}
	names := t.header
	if o.Columns != nil {
		names = o.Columns
	}

	seen := map[string]bool{}
	t.columns = make([]*column, len(names))
	for i, name := range names {
		if name == "" {
			continue
		}
		name, _ = unmark(name)
		if seen[name] {
			return fmt.Errorf("line %d: two columns have the name %.60q\n  %s", first.line, name, t.adviseOnNames())
		}
		seen[name], t.columns[i] = true, &column{name: name, kind: o.kindOf(name)}
	}
	for _, name := range slices.Concat(o.Text, o.Numbers) {
		if !seen[name] {
			return fmt.Errorf("line %d: there is no column %q among %.300s", first.line, name, strings.Join(names, ", "))
		}
	}
	return nil
}

func (o Options) kindOf(name string) kind {
	switch {
	case slices.Contains(o.Text, name):
		return text
	case slices.Contains(o.Numbers, name), slices.Contains(o.Format.Numbers, name):
		return number
	case o.Format.Columns != nil, o.Format.Numbers != nil:
		return text
	}
	return undecided
}

func (t *Table) adviseOnNames() string {
	return fmt.Sprintf("name each column in the file, or with %s and %s",
		t.options.advise("header-line", fmt.Sprint(t.firstLine)), t.options.advise("columns", "NAME,NAME"))
}

func (t *Table) checkWidth(r row) error {
	if len(r.cells) < len(t.columns) || r.width() > len(t.columns) {
		source := "the given names make"
		if t.hasHeader {
			source = fmt.Sprintf("the header on line %d names", t.firstLine)
		}
		return fmt.Errorf("line %d: %s %d columns, and this row has %d\n"+
			"  give each row a cell for each column, with quotes around any that holds the separator; if the header is elsewhere, give %s",
			r.line, source, len(t.columns), len(r.cells), t.options.advise("header-line", "N"))
	}
	for i, c := range t.columns {
		if c == nil && !isBlank(r.cells[i]) {
			return fmt.Errorf("line %d: column %d has no name, and line %d has a value in it\n  %s", t.firstLine, i+1, r.line, t.adviseOnNames())
		}
	}
	return nil
}

// checkFooter refuses a last row of totals, which would double every sum, or a note below the table.
func (t *Table) checkFooter(last row, apart bool) error {
	label := strings.TrimSpace(last.cells[slices.IndexFunc(last.cells, func(cell string) bool { return !isBlank(cell) })])
	isNote := apart && last.width() == 1 && !looksLikeData(label)
	if len(t.columns) == 1 || !isNote && !totalLabel.MatchString(label) {
		return nil
	}
	return fmt.Errorf("line %d: %.60q looks like a total or a note below the table\n  delete the row; or, to take every row below the header, give %s",
		last.line, label, t.options.advise("header-line", fmt.Sprint(t.firstLine)))
}

// Each visits each row as a JSON object, which visit may keep.
func (t *Table) Each(visit func(line int, object []byte) error) error {
	var object bytes.Buffer
	encoder := json.NewEncoder(&object)
	encoder.SetEscapeHTML(false)
	writeText := func(text string) {
		_ = encoder.Encode(text) // Text always encodes, and a newline follows it.
		object.Truncate(object.Len() - 1)
	}
	return t.eachData(func(r row) error {
		if err := t.checkWidth(r); err != nil {
			return err
		}
		object.Reset()
		before := byte('{')
		for i, c := range t.columns {
			if c == nil {
				continue
			}
			object.WriteByte(before)
			before = ','
			writeText(c.name)
			object.WriteByte(':')
			switch cell, _ := unmark(r.cells[i]); {
			case t.options.isNull(r.cells[i]):
				object.WriteString("null")
			case c.kind == number:
				value, _ := parseNumber(strings.TrimSpace(cell), c.decimal)
				object.WriteString(value)
			case c.kind == boolean:
				object.WriteString(strings.ToLower(strings.TrimSpace(cell)))
			default:
				writeText(cell)
			}
		}
		object.WriteByte('}')
		return visit(r.line, bytes.Clone(object.Bytes()))
	})
}

// Summary says how the file is read, as attributes for a log.
func (t *Table) Summary() []any {
	names := map[kind][]string{}
	for _, c := range t.named() {
		names[c.kind] = append(names[c.kind], c.name)
	}
	summary := []any{"text", strings.Join(names[text], ","), "numbers", strings.Join(names[number], ",")}
	if names[boolean] != nil {
		summary = append(summary, "booleans", strings.Join(names[boolean], ","))
	}
	if t.hasHeader {
		summary = append(summary, "header_line", t.firstLine)
	}
	return summary
}
