package jsonlines

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func entriesOf(r io.Reader) (lines []int, texts []string, err error) {
	err = eachEntry(r, func(line int, text []byte) error {
		lines, texts = append(lines, line), append(texts, string(text))
		return nil
	})
	return lines, texts, err
}

func asUTF16(text string, bigEndian bool) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		if bigEndian {
			unit = unit<<8 | unit>>8
		}
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestFormsOfOneFile(t *testing.T) {
	const a, b = `{"name":"Zoë 🦊"}`, `{"n":12345678901234567890.10}`
	forms := map[string]struct {
		text  string
		lines []int
	}{
		"plain":               {a + "\n" + b + "\n", []int{1, 2}},
		"no last newline":     {a + "\n" + b, []int{1, 2}},
		"byte-order mark":     {"\ufeff" + a + "\n" + b + "\n", []int{1, 2}},
		"joined marked files": {"\ufeff" + a + "\n\ufeff" + b + "\n", []int{1, 2}},
		"CRLF":                {a + "\r\n" + b + "\r\n", []int{1, 2}},
		"CR":                  {a + "\r" + b + "\r", []int{1, 2}},
		"blank lines":         {"\n \t\n" + a + "\n\n" + b + "\n\n \n", []int{3, 5}},
		"UTF-16LE":            {asUTF16("\ufeff"+a+"\r\n"+b+"\r\n", false), []int{1, 2}},
		"UTF-16BE":            {asUTF16("\ufeff"+a+"\n"+b, true), []int{1, 2}},
		"array on one line":   {"[" + a + ", " + b + "]\n\n", []int{1, 1}},
		"array, one to line":  {"\n[" + a + ",\n" + b + "]", []int{2, 3}},
		"indented array":      {"[\n  {\n    \"name\": \"Zoë 🦊\"\n  },\n  " + b + "\n]\n", []int{2, 5}},
		"array from Windows":  {asUTF16("\ufeff[\r\n"+a+",\r\n"+b+"\r\n]\r\n", false), []int{2, 3}},
	}
	for name, form := range forms {
		for _, r := range []io.Reader{strings.NewReader(form.text), iotest.OneByteReader(strings.NewReader(form.text))} {
			lines, texts, err := entriesOf(r)
			if err != nil || !slices.Equal(texts, []string{a, b}) || !slices.Equal(lines, form.lines) {
				t.Errorf("%s: got %q at lines %v, want lines %v: %v", name, texts, lines, form.lines, err)
			}
		}
	}
}

func TestLinesThatStartWithABracket(t *testing.T) {
	for text, want := range map[string][]string{
		"[1,2]\n[3]\n":           {"[1,2]", "[3]"},
		"[INFO] up\n[WARN] down": {"[INFO] up", "[WARN] down"},
		"[12:00] up\n":           {"[12:00] up"},
		"[1] up\n":               {"[1] up"},
		"[[1,2]]":                {"[1,2]"},
		"[]":                     nil,
		"":                       nil,
	} {
		if _, got, err := entriesOf(strings.NewReader(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q: %v", text, got, want, err)
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"[\n1,\n\n{\"a\":}\n]":   "line 4: in the JSON array: invalid character '}'",
		"[\n{\n\"a\":\nNaN}\n]":  "line 4: in the JSON array: invalid character 'N'",
		`[{"a":1},]`:             "line 1: in the JSON array: invalid character ']'",
		"[\n1\n2\n]":             "line 3: in the JSON array: expected comma",
		"[\n1,\n]":               "line 3: in the JSON array: invalid character ']'",
		"[\n1,\n2":               "line 3: in the JSON array: the input ends before its closing bracket",
		"[\n1\n]\n{}":            "line 4: in the JSON array: more follows its closing bracket",
		"{}\n{\"a\":\"\xe9\"}":   "line 2, column 7: not valid UTF-8",
		"[\n{\"a\":\"\xe9\"}\n]": "line 2, column 7: not valid UTF-8",
	} {
		if _, _, err := entriesOf(strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestEndlessLineIsRefused(t *testing.T) {
	text := strings.NewReader("\n" + strings.Repeat("x", maxEntryBytes+1))
	err := eachLine(bufio.NewReaderSize(text, maxEntryBytes), nil)
	if want := "line 2: longer than the limit of 64 MiB"; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestRawRecordsRoundTrip(t *testing.T) {
	data := rapid.OneOf(
		rapid.Just([]byte(nil)),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) []byte { return append([]byte{}, b...) }),
		rapid.Map(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", `"a"`, `{ "a": 1 }`, `{"base64":"AA=="}`, "\u009b\ufeff\r"})),
			func(s string) []byte { return append([]byte{}, s...) }))
	rapid.Check(t, func(t *rapid.T) {
		want := &kgo.Record{Key: data.Draw(t, "key"), Value: data.Draw(t, "value"), Timestamp: time.UnixMilli(rapid.Int64Range(-1, 1<<50).Draw(t, "time"))}
		for range rapid.IntRange(0, 3).Draw(t, "headers") {
			want.Headers = append(want.Headers, kgo.RecordHeader{Key: string(data.Draw(t, "name")), Value: data.Draw(t, "header")})
		}
		line := marshalRecord(want, want.Key, BytesToJSON(want.Value))
		_, texts, err := entriesOf(bytes.NewReader(line))
		if err != nil || len(texts) != 1 || bytes.ContainsRune(line, '\u009b') {
			t.Fatalf("%q gave %q: %v", line, texts, err)
		}
		if got, err := unmarshalRecord([]byte(texts[0])); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gave %+v, want %+v: %v", line, got, want, err)
		}
	})
}

func TestLinesThatAreNotWholeRecords(t *testing.T) {
	for text, want := range map[string]string{
		`{"id":1}`:                        `unknown field "id"`,
		`{"key":"k"}`:                     `it has no "value"`,
		`7`:                               "a record cannot be this number",
		`{"value":null,"timestamp":"no"}`: "timestamp cannot be this string",
		`{"value":{"base64":"!"}}`:        "value: ",
		`{"value":"\ud800"}`:              "not JSON",
	} {
		if _, err := unmarshalRecord([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzInput(f *testing.F) {
	for _, seed := range []string{"[\n1,\n{\"a\": [2]}]", "[1]\n[2]", "\ufeff{}\r\n", `{"key":{"base64":"AA=="},"value":"v","headers":[{"key":"h"}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		lines, texts, err := entriesOf(bytes.NewReader(data))
		if !slices.IsSorted(lines) || err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Fatalf("lines %v: %v", lines, err)
		}
		for _, text := range texts {
			if record, err := unmarshalRecord([]byte(text)); err == nil {
				if line := marshalRecord(record, record.Key, ValueToJSON(record.Value)); !json.Valid(line) || bytes.Count(line, []byte("\n")) != 1 {
					t.Fatalf("%q is not one line of JSON", line)
				}
			}
		}
	})
}
