package document

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestFromJSONSaysWhatAndWhere(t *testing.T) {
	for text, want := range map[string]string{
		``:                        "unexpected end of JSON input at byte 0",
		`{"a":1,}`:                "at byte 8",
		`1 2`:                     "after top-level value at byte 3",
		`01`:                      "at byte 2",
		"[\"a\xff\"]":             "invalid UTF-8 at byte 4",
		`"\ud83d"`:                "half of a surrogate pair at byte 2",
		`"\ude00\ud83d"`:          "half of a surrogate pair at byte 2",
		`"\ud83d\u0041"`:          "half of a surrogate pair at byte 2",
		`[1e1000000000000000000]`: "exponent has more than 18 digits at byte 2",
		strings.Repeat("[", 1e5):  "at byte",
		strings.Repeat("[", 129) + strings.Repeat("]", 129): "nested more than 128 deep at byte 129",
		strings.Repeat("9", maxNumberDigits+1):              "more than 10000 digits at byte 1",
		"0." + strings.Repeat("9", 1e6):                     "more than 10000 digits at byte 1",
	} {
		if _, err := FromJSON([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("FromJSON(%.20q): %v; want %q", text, err, want)
		}
	}
}

func TestNumberLimit(t *testing.T) {
	largest := strings.Repeat("9", maxNumberDigits)
	if got, err := AppendJSON(nil, fromJSON(t, largest)); err != nil || string(got) != largest {
		t.Errorf("the largest number did not survive: %v", err)
	}
	const size = 1 << 20
	huge := append(appendHead([]byte{0xc2}, majorBytes, size), bytes.Repeat([]byte{0xff}, size)...)
	if _, err := AppendJSON(nil, huge); !errors.Is(err, errNumberTooBig) {
		t.Errorf("got %v, want %v", err, errNumberTooBig)
	}
}

func TestParsePath(t *testing.T) {
	for text, want := range map[string][]string{
		"a": {"a"}, "airport.state": {"airport", "state"}, `a\.b.c`: {"a.b", "c"}, `\.`: {"."}, `a\b`: {`a\b`}, `a\\.\$b\`: {`a\`, `$b\`}, "é.水": {"é", "水"},
		"": nil, ".a": nil, "a.": nil, "a..b": nil,
	} {
		if got, err := ParsePath(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("ParsePath(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

const order = `{"id":7,"tags":["a",{"id":1}],"price":1.50,"customer":{"name":"Zoë","none":null},"id":8,"at":"2025-01-31T09:30:00.123Z"}`

func TestFind(t *testing.T) {
	doc := fromJSON(t, order)
	for path, want := range map[string]string{
		"": order, "id": "7", "price": "1.50", "customer name": `"Zoë"`, "customer none": "null", "tags": `["a",{"id":1}]`,
		"name": "", "customer id": "", "id id": "", "tags id": "", "tags 0": `"a"`, "tags 1 id": "1", "tags 2": "", "tags -1": "", "customer none x": "",
	} {
		item, found, err := Find(doc, strings.Fields(path))
		got, _ := AppendJSON(nil, item)
		if err != nil || found != (want != "") || string(got) != want {
			t.Errorf("Find(%q) = %s, %v, %v; want %s", path, got, found, err, want)
		}
	}
	for size := range len(doc) {
		if _, _, err := Find(doc[:size], []string{"at"}); !errors.Is(err, errMalformed) {
			t.Errorf("cut at %d: got %v", size, err)
		}
	}
}

func TestMarshal(t *testing.T) {
	type detail struct {
		Role    string   `cbor:"role"`
		Config  Raw      `cbor:"config"`
		Parents []string `cbor:"parents"`
		Bytes   []byte   `cbor:"bytes"`
		ID      int      `cbor:"id,omitempty"`
	}
	config := fromJSON(t, `{"z":0.050,"a":18446744073709551616}`)
	doc, err := Marshal(detail{Role: "é\xff", Config: config, Bytes: []byte{0xff}})
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"role":"é?","config":{"z":0.050,"a":18446744073709551616},"parents":[],"bytes":"/w=="}`
	if got, err := AppendJSON(nil, doc); string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	var back detail
	if err := Unmarshal(doc, &back); err != nil || back.Role != "é?" || !bytes.Equal(back.Config, config) {
		t.Errorf("Unmarshal = %+v, %v", back, err)
	}
	if err := Unmarshal(doc[:len(doc)-1], &back); !errors.Is(err, errMalformed) {
		t.Errorf("a short document gave %v", err)
	}
}

func hotPaths(t testing.TB) map[string]func() error {
	doc, text, number := fromJSON(t, order), fromJSON(t, `"customer-42"`), fromJSON(t, `-1234567`)
	path, buffer := []string{"at"}, make([]byte, 0, 256)
	return map[string]func() error{
		"TextKey":    func() error { _, _, err := AppendKeyText(buffer, text); return err },
		"IntegerKey": func() error { _, _, err := AppendKeyText(buffer, number); return err },
		"Find":       func() error { _, _, err := Find(doc, path); return err },
		"AppendJSON": func() error { _, err := AppendJSON(buffer, doc); return err },
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for name, run := range hotPaths(t) {
		var err error
		if allocations := testing.AllocsPerRun(10, func() { err = run() }); allocations != 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", name, allocations, err)
		}
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for name, run := range hotPaths(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
