package value_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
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

type vector struct {
	Name, CBOR, JSON, Printed string
	Key                       *string
	RoundTrip                 bool `json:"round_trip"`
}

// vectors returns one list of the ABI's byte vectors.
func vectors(t testing.TB, list string) (found []vector) {
	t.Helper()
	var lists map[string]json.RawMessage
	text, err := os.ReadFile("../../../../abi/vectors.json")
	if err := errors.Join(err, json.Unmarshal(text, &lists), json.Unmarshal(lists[list], &found)); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestDocumentVectors(t *testing.T) {
	for _, want := range vectors(t, "documents") {
		v := fromHex(t, want.CBOR)
		if got := v.String(); got != want.JSON {
			t.Errorf("%s: printed %s, want %s", want.Name, got, want.JSON)
		}
		if key, err := v.Key(); err != nil || (key == nil) != (want.Key == nil) || key != nil && string(key) != *want.Key {
			t.Errorf("%s: got the key %q, %v", want.Name, key, err)
		}
		if got := parse(t, want.JSON).Data(); want.RoundTrip && !bytes.Equal(got, v.Data()) {
			t.Errorf("%s: parsed to %x, want %s", want.Name, got, want.CBOR)
		}
		if err := v.Decode(new(any)); err != nil {
			t.Errorf("%s: %v", want.Name, err)
		}
	}
	for _, want := range vectors(t, "json_input") {
		if got := parse(t, want.JSON).String(); got != want.Printed {
			t.Errorf("%s: printed %s, want %s", want.Name, got, want.Printed)
		}
	}
}

func TestBadVectors(t *testing.T) {
	for _, bad := range vectors(t, "not_json") {
		_, err := fromHex(t, bad.CBOR).JSON()
		wantError(t, err, "not finite")
	}
	for _, bad := range vectors(t, "malformed") {
		v := fromHex(t, bad.CBOR)
		_, jsonErr := v.JSON()
		_, keyErr := v.Key()
		if decodeErr := v.Decode(new(any)); jsonErr == nil || keyErr == nil || decodeErr == nil {
			t.Errorf("%s: got %v as JSON, %v as a key and %v decoded", bad.Name, jsonErr, keyErr, decodeErr)
		}
	}
}

func TestNegativeIntegersBorrowAcrossBytes(t *testing.T) {
	for text, want := range map[string]string{"-256": "38ff", "-257": "390100", "-65536": "39ffff"} {
		if got := hex.EncodeToString(parse(t, text).Data()); got != want {
			t.Errorf("%s parsed to %s, want %s", text, got, want)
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
		"1e1000000000000000000": "exponent", "[1e-99999999999999999999]": "exponent", strings.Repeat("9", 10_001): "10000 digits",
	} {
		_, err := value.ParseJSON([]byte(text))
		wantError(t, err, want)
	}
}

func FuzzParseJSON(f *testing.F) {
	for _, seed := range vectors(f, "documents") {
		f.Add([]byte(seed.JSON))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := value.ParseJSON(text)
		if err != nil {
			return
		}
		text = bytes.TrimPrefix(text, []byte("\ufeff"))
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
	for _, seed := range slices.Concat(vectors(f, "documents"), vectors(f, "malformed")) {
		f.Add(fromHex(f, seed.CBOR).Data())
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
