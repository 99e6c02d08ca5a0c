package csvfile

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

// read returns the rows, a line each.
func read(file string, o Options) (string, error) {
	table, err := Open(context.Background(), io.NewSectionReader(strings.NewReader(file), 0, int64(len(file))), o)
	if err != nil {
		return "", err
	}
	var rows []string
	err = table.Each(func(_ int, object []byte) error {
		rows = append(rows, string(object))
		return nil
	})
	return strings.Join(rows, "\n"), err
}

func TestFormsOfOneTable(t *testing.T) {
	const (
		clean = "id,name,amount\n007,Zoë,1234.50\n12,\"a, \"\"b\"\"\nc\",-3\n"
		want  = `{"id":"007","name":"Zoë","amount":1234.50}` + "\n" + `{"id":"12","name":"a, \"b\"\nc","amount":-3}`
	)
	with := func(separator, amount string) string {
		return strings.NewReplacer("^", separator, "#", amount).Replace("id^name^amount\n007^Zoë^#\n12^\"a, \"\"b\"\"\nc\"^-3\n")
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with("\t", "1234.50"))
	for name, file := range map[string]string{
		"clean":               clean,
		"no last newline":     strings.TrimSpace(clean),
		"semicolons":          with(";", "1234.50"),
		"tabs":                with("\t", "1234.50"),
		"pipes":               with("|", "1234.50"),
		"spaces":              with(", ", "1234.50"),
		"decimal commas":      with(";", "1234,50"),
		"German thousands":    with(";", "1.234,50"),
		"French thousands":    with(";", "1\u202f234,50"),
		"English thousands":   with(",", `"1,234.50"`),
		"sep line":            "sep=;\r\n" + with(";", "1234,50"),
		"byte-order mark":     "\ufeff" + clean,
		"UTF-16":              utf16,
		"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
		"empty rows":          "\n,,\n" + strings.Replace(clean, "50\n", "50\n\n , ,\n", 1) + ",,\n\n",
		"title":               "The \"Q1\" orders\n" + clean,
		"padded title":        "Orders,,\nby day,,\n,,\n" + clean,
		"title with a comma":  "Orders, March\n\n" + with(";", "1234,50"),
		"title of two cells":  "Orders,,\nExported:,2024-01-31,\n,,\n" + clean,
		"empty columns":       ",id,name,amount,,\n,007,Zoë,1234.50,,\n,12,\"a, \"\"b\"\"\nc\",-3\n",
		"padded names":        strings.Replace(clean, "id,name", " id ,name ", 1),
		"joined files":        strings.Replace(clean, "50\n", "50\n\ufeffid,name,amount\n", 1),
		"text as a formula":   strings.Replace(clean, "007", `"=""007"""`, 1),
		"text with its mark":  strings.Replace(clean, "007", "'007", 1),
		"every cell in quote": "\"id\",\"name\",\"amount\"\n\"007\",\"Zoë\",\"1234.50\"\n\"12\",\"a, \"\"b\"\"\nc\",\"-3\"\n",
	} {
		if got, err := read(file, Options{}); got != want || err != nil {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}

func TestAColumnHasOneType(t *testing.T) {
	for cells, want := range map[string]string{
		"10115 01067":               `"10115" "01067"`,
		"1 12345678901234567890":    `"1" "12345678901234567890"`,
		"+4930123456 112":           `"+4930123456" "112"`,
		"+0100 -0500 1200":          `"+0100" "-0500" "1200"`,
		"12E3 1234":                 `"12E3" "1234"`,
		"1 9007199254740993 0.10":   `1 9007199254740993 0.10`,
		"+5 \u22123 .5 1.5E-07 1.0": `5 -3 0.5 1.5e-07 1.0`,
		"1.234 5.678":               `1.234 5.678`,
		"TRUE false _":              `true false null`,
		"true maybe":                `"true" "maybe"`,
		"a 1 b _":                   `"a" "1" "b" null`,
		"NA NZ":                     `"NA" "NZ"`,
		"2024-01-31 01.02.2024":     `"2024-01-31" "01.02.2024"`,
		"'tis 'twas":                `"'tis" "'twas"`,
	} {
		got, err := read("key,v\nk,"+strings.NewReplacer(" ", "\nk,", "_", "").Replace(cells), Options{})
		if got = strings.NewReplacer(`{"key":"k","v":`, "", "}", "", "\n", " ").Replace(got); got != want || err != nil {
			t.Errorf("%s: got %s, want %s: %v", cells, got, want, err)
		}
	}
}

// Each file is refused with a line and a cause, and is read once the advice is followed.
func TestRefusalsAndTheirAdvice(t *testing.T) {
	for _, c := range []struct {
		file, cause, advice string
		options             Options
		want                string
	}{
		{"a,b\ncaf\xe9,\x80", "line 2, column 4: not valid UTF-8", "--encoding windows-1252", Options{Encoding: "windows-1252"}, `{"a":"café","b":"€"}`},
		{"a;b\nx;1.234", `line 2: column "b" has "1.234", whose mark`, `--decimal ","`, Options{Decimal: ","}, `{"a":"x","b":1234}`},
		{"a,b\nx,\"1,234\"", `line 2: column "b" has "1,234", whose mark`, `--decimal .`, Options{Decimal: "."}, `{"a":"x","b":1234}`},
		{"a,b\nx,\"1,2\"", `line 2: column "b" has "1,2", which could be`, "--text b", Options{Text: []string{"b"}}, `{"a":"x","b":"1,2"}`},
		{"a\nN/A\nN/A\n1", `line 2: column "a" holds numbers, and "N/A"`, "--missing N/A", Options{Missing: []string{"N/A"}}, "{\"a\":null}\n{\"a\":null}\n{\"a\":1}"},
		{"a\n12\n12a", `line 3: column "a" holds numbers, and "12a"`, "--text a", Options{Text: []string{"a"}}, "{\"a\":\"12\"}\n{\"a\":\"12a\"}"},
		{"a\n$5.00", `line 2: column "a" holds numbers, and "$5.00"`, "plain numbers", Options{Text: []string{"a"}}, `{"a":"$5.00"}`},
		{"a\n01.50", `line 2: column "a" holds numbers, and "01.50"`, "--numbers a", Options{Numbers: []string{"a"}}, `{"a":1.50}`},
		{"x,1\n", `line 1: this should be the header, but "1"`, "--columns", Options{Columns: []string{"a", "b"}}, `{"a":"x","b":1}`},
		{"ann,Oslo\nbob,Oslo", `line 1: this should be the header, but "Oslo"`, "--columns", Options{HeaderLine: 1}, `{"ann":"bob","Oslo":"Oslo"}`},
		{"o-1\no-22", `line 1: this should be the header, but "o-1"`, "--columns", Options{Columns: []string{"a"}}, "{\"a\":\"o-1\"}\n{\"a\":\"o-22\"}"},
		{"a@x.test\nb.c@y.test", `line 1: this should be the header`, "--columns", Options{Columns: []string{"a"}}, "{\"a\":\"a@x.test\"}\n{\"a\":\"b.c@y.test\"}"},
		{"ann,TRUE", `line 1: this should be the header, but "TRUE"`, "--columns", Options{Columns: []string{"a", "b"}}, `{"a":"ann","b":true}`},
		{"Guests\nof May\n\nname\nann", `line 1: "Guests" could be the header, or a title above "name"`, "--header-line 4", Options{HeaderLine: 4}, `{"name":"ann"}`},
		{"# Guests\n# of May\nname\nann", `line 1: "# Guests" could be the header`, "--header-line 3", Options{HeaderLine: 3}, `{"name":"ann"}`},
		{"Sales\namount\n5", `line 1: "Sales" could be the header, or a title above "amount"`, "--header-line 2", Options{HeaderLine: 2}, `{"amount":5}`},
		{"T\nx,2024\ny,1", `line 2: this should be the header`, "--header-line 2", Options{HeaderLine: 2}, `{"x":"y","2024":1}`},
		{"a,a\nx,y", `line 1: two columns have the name "a"`, "--columns", Options{HeaderLine: 1, Columns: []string{"a", "b"}}, `{"a":"x","b":"y"}`},
		{",b\nx,y", `line 1: column 1 has no name, and line 2`, "--columns", Options{HeaderLine: 1, Columns: []string{"a", "b"}}, `{"a":"x","b":"y"}`},
		{"a,b;c\nx,y;z", `line 1: the separator could be ',' or ';'`, "--separator", Options{Separator: ";"}, `{"a,b":"x,y","c":"z"}`},
		{"a,b\nx,1\nTotal,1", `line 3: "Total" looks like a total`, "--header-line 1", Options{HeaderLine: 1}, "{\"a\":\"x\",\"b\":1}\n{\"a\":\"Total\",\"b\":1}"},
	} {
		if _, err := read(c.file, Options{}); err == nil || !strings.HasPrefix(err.Error(), c.cause) || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%q: got %v, want %s and %s", c.file, err, c.cause, c.advice)
		}
		if got, err := read(c.file, c.options); got != c.want || err != nil {
			t.Errorf("%q with %+v: got %s, %v", c.file, c.options, got, err)
		}
	}
}

func TestAHeaderThatCouldBeARowOrATitleIsNamed(t *testing.T) {
	for _, c := range []struct {
		file    string
		options Options
		want    string
	}{
		{"ann,Oslo\nbob,Rome", Options{}, "line 1 is taken as the header, with the names ann, Oslo"},
		{"\nGuests\nname\nann", Options{}, "line 2 is taken as the header, with the names Guests"},
		{"name\nann\n\nbob\neve", Options{}, "line 1 is taken as the header, with the names name"},
		{"name,age\nann,7", Options{}, ""},
		{"name,born\nann,2001-02-03", Options{}, ""},
		{"name\nann", Options{HeaderLine: 1}, ""},
		{"name\nann", Options{Text: []string{"name"}}, ""},
	} {
		table, err := Open(t.Context(), io.NewSectionReader(strings.NewReader(c.file), 0, int64(len(c.file))), c.options)
		if err != nil {
			t.Fatalf("%q: %v", c.file, err)
		}
		if got, _, _ := strings.Cut(table.GuessedHeader(), ";"); got != c.want {
			t.Errorf("%q: got %q, want %q", c.file, got, c.want)
		}
	}
}

func TestBrokenFiles(t *testing.T) {
	for file, want := range map[string]string{
		"a,b\nx,\"y\nz\"\nx":           "line 4: the header on line 1 names 2 columns, and this row has 1",
		"T\n\na,b\nx,y\nx,y,z":         "line 5: the header on line 3 names 2 columns, and this row has 3",
		"a,b\nx,y\n\"x,y\nx,y":         "line 3: a quote is never closed",
		"T\na,b\nx,5\" disk":           "line 3: a cell has a quote in it",
		"a;b\nx;1,5\nx;2.5":            `line 3: column "b" holds numbers, and "2.5"`,
		"a,b\nx,1\n,\nSource: a bank,": `line 4: "Source: a bank" looks like a total or a note`,
		"PK\x03\x04\x14\x00":           "this is a workbook",
	} {
		if _, err := read(file, Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
	_, err := read("a\n1\nx", Options{InYAML: true})
	if want := "csv: {text: [a]}"; err == nil || !strings.HasSuffix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	if got, err := read("a\n\x81 ", Options{Encoding: "shift_jis"}); err == nil {
		t.Errorf("bytes of another encoding gave %s", got)
	}
	if _, err := read("a\n1", Options{Text: []string{"b"}}); err == nil {
		t.Error("an option may name a column that the file lacks")
	}
}

func TestOtherTables(t *testing.T) {
	format := Options{Format: Format{Columns: []string{"a", "b"}, Numbers: []string{"b"}}}
	for _, c := range []struct {
		file    string
		options Options
		want    string
	}{
		{"", Options{}, ""},
		{"a,b\n", Options{}, ""},
		{"a\nx;y\na\nz", Options{}, "{\"a\":\"x;y\"}\n{\"a\":\"a\"}\n{\"a\":\"z\"}"},
		{"a;b\n1.234;0,5", Options{}, `{"a":1234,"b":0.5}`},
		{"x,\ny,  z", Options{Columns: []string{"a", "b"}}, "{\"a\":\"x\",\"b\":null}\n{\"a\":\"y\",\"b\":\"  z\"}"},
		{"1,007", format, `{"a":"1","b":7}`},
		{"Title\nb;a\n1,5;2", format, `{"b":1.5,"a":"2"}`},
	} {
		if got, err := read(c.file, c.options); got != c.want || err != nil {
			t.Errorf("%q: got %s, want %s: %v", c.file, got, c.want, err)
		}
	}
}

func write(t rapid.TB, dir string, o Options, rows ...[]Cell) string {
	spool, err := os.Create(filepath.Join(dir, "spool"))
	if err != nil {
		t.Fatal(err)
	}
	defer spool.Close()
	w := NewWriter(spool, o)
	for _, cells := range rows {
		if err := w.Add(cells); err != nil {
			t.Fatal(err)
		}
	}
	var out bytes.Buffer
	if err := w.Finish(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for _, text := range []string{"=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1", "\x00=1", "\ufeff=1", "＝1", "007", "12", "1e5", "1-2", "3/4", "12%", "MAR1", "1-Mar", "TRUE", "'007"} {
		if got := mark(text); got != "'"+text {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{"", "a=1", "o-1", "2024-01-31", "2024-01-31T09:00:00Z", "'tis", "Market 1"} {
		if got := mark(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	got := write(t, t.TempDir(), Options{Separator: ";", Decimal: ","},
		[]Cell{{Column: "z", Rank: 1, Text: "é"}, {Column: "=n", Text: "-1.50", Literal: true}},
		[]Cell{{Column: "=n", Text: "1234567890123456", Literal: true}, {Column: "b", Text: "1.50"}})
	if want := "\ufeff'=n;b;z\n-1,50;;é\n'1234567890123456;'1.50;\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoSeparatorBeginsAFormula(t *testing.T) {
	for _, text := range []string{"a;=1+1", "a\t=1+1", "a,=1+1", "a|=1+1", "a =1+1", "a\n=1+1"} {
		for _, separator := range []string{",", ";"} {
			got := write(t, t.TempDir(), Options{Separator: separator}, []Cell{{Column: text, Text: text}})
			if want := strings.Repeat(`"`+text+"\"\n", 2); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	got := write(t, t.TempDir(), Options{Decimal: ","}, []Cell{{Column: "n", Text: "1.5", Literal: true}})
	if want := "n\n\"1,5\"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrittenTextIsReadBack(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-'="01.,;e a\n]{0,6}[1a]`).Draw(t, "text")
		got, err := read(write(t, dir, Options{}, []Cell{{Column: "key", Text: "k"}, {Column: "v", Text: text}}), Options{})
		var row struct{ V string }
		if err != nil || json.Unmarshal([]byte(got), &row) != nil || row.V != text {
			t.Fatalf("got %s: %v", got, err)
		}
	})
}

func TestLinesWithinAQuotedCellDoNotChooseTheSeparator(t *testing.T) {
	for _, cell := range []string{";\n;1", "a;b\nc;d\ne;f"} {
		got, err := read("key,v\nk,\""+cell+"\"\n", Options{})
		var row struct{ V string }
		if err != nil || json.Unmarshal([]byte(got), &row) != nil || row.V != cell {
			t.Errorf("%q gave %s: %v", cell, got, err)
		}
	}
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{"sep=;\nT;\n;\na;b\n'1;1.234,5", "a,b\n\"x\ny\",1e+5\nTotal,", "a\tb\n=\"1\"\t\u22121"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		rows, err := read(file, Options{})
		if err != nil && !strings.HasPrefix(err.Error(), "line ") && !strings.Contains(err.Error(), "workbook") {
			t.Fatalf("no line in %v", err)
		}
		for row := range strings.Lines(rows) {
			if !json.Valid([]byte(row)) {
				t.Fatalf("%s is not JSON", row)
			}
		}
	})
}
