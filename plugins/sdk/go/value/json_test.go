package value_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func parse(t testing.TB, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func fromHex(t testing.TB, cbor string) value.Value {
	t.Helper()
	data, err := hex.DecodeString(cbor)
	if err != nil {
		t.Fatal(err)
	}
	return value.Document(data)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}

// Most of these are from appendix A of RFC 8949.
var canonical = map[string]string{
	"0": "00", "24": "1818", "1000000": "1a000f4240", "-1": "20", "-256": "38ff", "-257": "390100",
	"18446744073709551615":  "1bffffffffffffffff",
	"18446744073709551616":  "c249010000000000000000",
	"-18446744073709551616": "3bffffffffffffffff",
	"-18446744073709551617": "c349010000000000000000",
	"1.1":                   "fb3ff199999999999a",
	"1e+300":                "fb7e37e43c8800759c",
	"1e-7":                  "fb3e7ad7f29abcaf48",
	"-0":                    "fb8000000000000000",
	"0.050":                 "c482221832",
	"-12.50":                "c482213904e1",
	"1e400":                 "c48219019001",
	"1e-65":                 "fb3270d9976a5d5297",
	"10e-66":                "c48238410a",
	"true":                  "f5", "false": "f4", "null": "f6",
	`"ü\"\\/\n\u001f"`:    "67c3bc225c2f0a1f",
	`{"b":[2,{}],"a":[]}`: "a261628202a0616180",
}

func TestJSONToCBORAndBack(t *testing.T) {
	for text, cbor := range canonical {
		if got := hex.EncodeToString(parse(t, text).Data()); got != cbor {
			t.Errorf("%s parsed to %s, want %s", text, got, cbor)
		}
		if got := fromHex(t, cbor).String(); got != text {
			t.Errorf("%s printed as %s, want %s", cbor, got, text)
		}
	}
}

func TestPrintsOtherEncodings(t *testing.T) {
	for cbor, want := range map[string]string{
		"f93e00":                         "1.5",
		"f9c400":                         "-4",
		"f90001":                         "5.960464477539063e-8",
		"fa47c35000":                     "100000",
		"1b0000000000000001":             "1",
		"c11a514b67b0":                   "1363896240",
		"a1d820616101":                   `{"a":1}`,
		"4401020304":                     `"AQIDBA=="`,
		"c4820005":                       "5",
		"c240":                           "0",
		"f97c00":                         "<a float is not finite>",
		"61ff":                           "<text is not valid UTF-8>",
		"9f01ff":                         "<malformed document>",
		"a10101":                         "<malformed document>",
		"0101":                           "<malformed document>",
		"c401":                           "<malformed document>",
		"9b7fffffffffffffff":             "<malformed document>",
		"":                               "<malformed document>",
		strings.Repeat("81", 129) + "00": "<nested more than 128 deep>",
	} {
		if got := fromHex(t, cbor).String(); got != want {
			t.Errorf("%s printed as %s, want %s", cbor, got, want)
		}
	}
}

func TestParsesEscapesSpaceAndLongContainers(t *testing.T) {
	long := `["` + strings.Repeat("x", 300) + `"` + strings.Repeat(",1", 300) + "]"
	deep := strings.Repeat("[", 128) + strings.Repeat("]", 128)
	for text, want := range map[string]string{` { "a" : "\ud83d\ude00\/" } `: `{"a":"😀/"}`, long: long, deep: deep} {
		if got := parse(t, text).String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for text, want := range map[string]string{
		`{"a":`: "unexpected end of JSON at byte 5", "[1,]": "unexpected ']' in JSON at byte 3", "01": "at byte 0",
		`"\ud83d"`: "at byte 1", "1 1": "at byte 2", "\"\xff\"": "UTF-8", "[" + deep + "]": "128 deep",
	} {
		_, err := value.ParseJSON([]byte(text))
		wantError(t, err, want)
	}
}

func TestKey(t *testing.T) {
	for text, want := range map[string][]byte{
		`"a\"b"`: []byte(`a"b`), `""`: {}, "42": []byte("42"), "null": nil,
		`[{"b":{"y":1,"x":"s"},"aa":null},2]`: []byte(`[{"aa":null,"b":{"x":"s","y":1}},2]`),
	} {
		got, err := parse(t, text).Key()
		if err != nil || !bytes.Equal(got, want) || (got == nil) != (want == nil) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzParseJSON(f *testing.F) {
	for text := range canonical {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := value.ParseJSON(text)
		if err != nil {
			return
		}
		printed, err := v.JSON()
		if err != nil || !json.Valid(text) {
			t.Fatalf("accepted %q, which prints with the error %v", text, err)
		}
		var before, after any
		if json.Unmarshal(text, &before) == nil && (json.Unmarshal(printed, &after) != nil || !equal(before, after)) {
			t.Fatalf("%q became %q", text, printed)
		}
	})
}

func FuzzMalformedDocuments(f *testing.F) {
	for _, cbor := range canonical {
		f.Add(fromHex(f, cbor).Data())
	}
	f.Fuzz(func(t *testing.T, cbor []byte) {
		v := value.Document(cbor)
		// None of these may panic.
		_, _ = v.Get("a").Float()
		_, _ = v.Get("b").Int()
		_, _ = v.Key()
		_, _ = value.With(v, "a", 1)
		_ = v.Decode(new(everything))
		_ = v.Decode(new(any))
		if text, err := v.JSON(); err == nil && !json.Valid(text) {
			t.Fatalf("%x printed as %q", cbor, text)
		}
	})
}

// Get, Without and structs take shortcuts, which Fields does not.
func FuzzShortcutsAgreeWithThePlainReader(f *testing.F) {
	f.Add(parse(f, `{"x":"`+strings.Repeat("y", 30)+`","":1,"a":"zü","a_longer_name":1.5,"z":[],"n":300,"a":2}`).Data())
	f.Add(parse(f, `{"a":"0123456789abcdefé","a_longer_nane":2.5,"n":-3}`).Data())
	f.Fuzz(func(t *testing.T, cbor []byte) {
		v := value.Document(cbor)
		var fields value.Fields
		if v.Kind() != value.KindMap || v.Decode(&fields) != nil {
			return
		}
		first := map[string]value.Value{}
		for _, field := range slices.Backward(fields) {
			first[field.Name] = field.Value
		}
		for name, want := range first {
			without, err := value.Without(v, name)
			if got := v.Get(name); !equal(got, want) || err != nil || !without.Get(name).IsNone() {
				t.Fatalf("%x: %q is %s, want %s; without it: %s, %v", cbor, name, got, want, without, err)
			}
		}
		var got, want struct {
			Text  string  `doc:"a"`
			Float float64 `doc:"a_longer_name"`
			Int   int     `doc:"n"`
		}
		gotErr := v.Decode(&got)
		wantErr := errors.Join(first["a"].Decode(&want.Text), first["a_longer_name"].Decode(&want.Float), first["n"].Decode(&want.Int))
		if (gotErr == nil) != (wantErr == nil) || gotErr == nil && fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%x: got %v, %v; want %v, %v", cbor, got, gotErr, want, wantErr)
		}
	})
}
