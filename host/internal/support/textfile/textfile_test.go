package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func inUTF16(order binary.AppendByteOrder) func(string) []byte {
	return func(text string) (data []byte) {
		for _, unit := range utf16.Encode([]rune(text)) {
			data = order.AppendUint16(data, unit)
		}
		return data
	}
}

func TestEveryFormGivesTheSameText(t *testing.T) {
	encodings := []func(string) []byte{func(text string) []byte { return []byte(text) }, inUTF16(binary.LittleEndian), inUTF16(binary.BigEndian)}
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`[a{#\n][a \t\né水😀\x{fffd}]*`).Draw(t, "text")
		for i, encode := range encodings {
			// Only UTF-8 can do without a mark.
			for _, mark := range []string{"", "\ufeff"}[min(i, 1):] {
				for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
					data := encode(mark + strings.ReplaceAll(want, "\n", lineEnd))
					if got, err := Decode(data); string(got) != want || err != nil {
						t.Fatalf("Decode(%q) = %q, %v", data, got, err)
					}
					if err := iotest.TestReader(NewReader(iotest.OneByteReader(bytes.NewReader(data))), []byte(want)); err != nil {
						t.Fatalf("streaming %q: %v", data, err)
					}
				}
			}
		}
	})
}

func TestMarksAndEmptyFiles(t *testing.T) {
	for data, want := range map[string]string{
		"": "", "\ufeff": "", "\xff\xfe": "", "\ufeffa\n\ufeffb": "a\nb", "a\ufeffb": "a\ufeffb", "\xff\xfe\x34\x6c": "水",
	} {
		if got, err := Decode([]byte(data)); string(got) != want || err != nil {
			t.Errorf("Decode(%q) = %q, %v; want %q", data, got, err, want)
		}
	}
}

func TestWhatIsNotText(t *testing.T) {
	for _, c := range []struct{ data, before, want string }{
		{"a\r\nZo\xeb\n", "a\nZo", "line 2, column 3: not valid UTF-8"},
		{"ab\xc3", "ab", "line 1, column 3: not valid UTF-8"},
		{"\x00asm\x01\x00\x00\x00", "", "line 1, column 1: a NUL character"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "", "line 1, column 1: a NUL character"},
		{"a\x00b\x00", "a", "line 1, column 2: a NUL character: this is not a text file, or it is in UTF-32, or in UTF-16 with no byte-order mark"},
	} {
		got, err := io.ReadAll(NewReader(strings.NewReader(c.data)))
		if _, ok := errors.AsType[*Error](err); !ok || string(got) != c.before || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q gave %q, %v; want %q, %s", c.data, got, err, c.before, c.want)
		}
	}
}

func TestReadErrorsPassThrough(t *testing.T) {
	broken := errors.New("broken")
	for _, start := range []string{"", "abc", "\xff\xfea\x00"} {
		if _, err := io.ReadAll(NewReader(io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken)))); !errors.Is(err, broken) {
			t.Errorf("after %q: got %v", start, err)
		}
	}
}

// quietPipe has one line to give, and fails the test where a pipe would block.
type quietPipe struct {
	t    *testing.T
	line string
}

func (p *quietPipe) Read(into []byte) (int, error) {
	if p.line == "" {
		p.t.Fatal("waited for more input while holding a line")
	}
	n := copy(into, p.line)
	p.line = p.line[n:]
	return n, nil
}

func TestALineArrivesWithoutWaitingForTheNext(t *testing.T) {
	const want = "{\"a\":\"é\"}\n"
	for _, line := range []string{want, "{\"a\":\"é\"}\r\n"} {
		got := make([]byte, 100)
		n, err := io.ReadAtLeast(NewReader(&quietPipe{t, line}), got, len(want))
		if string(got[:n]) != want || err != nil {
			t.Errorf("got %q, %v", got[:n], err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xff\xfea\x00", "\x00a\xd8\x3d\xde\x00", "\xef\xbb\xbf\xff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err != nil {
			return
		}
		again, err := Decode(text)
		if !utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00") || err != nil || !bytes.Equal(again, text) {
			t.Fatalf("%q gave %q, then %q, %v", data, text, again, err)
		}
	})
}
