package document

import (
	"bytes"
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var jsonNumbers = rapid.StringMatching(`-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,70})?([eE][-+]?[0-9]{1,3})?`)

func TestNumbersKeepTheirValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := jsonNumbers.Draw(t, "number")
		doc, err := FromJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		printed, err := AppendJSON(nil, doc)
		before, _ := new(big.Rat).SetString(text)
		after, ok := new(big.Rat).SetString(string(printed))
		if err != nil || !ok || before.Cmp(after) != 0 {
			t.Fatalf("%s became %s, %v", text, printed, err)
		}
	})
}

// trees makes values that encoding/json and the CBOR library both write exactly.
func trees(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Uint64().AsAny(),
		rapid.Float64().AsAny(), rapid.String().AsAny(),
	}
	if depth > 0 {
		inner := trees(depth - 1)
		kinds = append(kinds, rapid.SliceOfN(inner, 0, 30).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 30).AsAny())
	}
	return rapid.OneOf(kinds...)
}

// tokens reads JSON with encoding/json, in order and with numbers as written.
func tokens(text []byte) (all []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return append(all, err)
		}
		all = append(all, token)
	}
}

func TestAgreesWithTheLibraries(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// encoding/json sorts fields, as a key's text form does, and the CBOR
		// library writes them in any order.
		tree := []any{trees(3).Draw(t, "tree")}
		want, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		doc, err := Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		if key, _, err := AppendKeyText(nil, doc); err != nil || !reflect.DeepEqual(tokens(key), tokens(want)) {
			t.Fatalf("key is %s, %v; want %s", key, err, want)
		}
		if doc, err = FromJSON(want); err != nil {
			t.Fatal(err)
		}
		if got, err := AppendJSON(nil, doc); err != nil || !reflect.DeepEqual(tokens(got), tokens(want)) {
			t.Fatalf("round trip gave %s, %v; want %s", got, err, want)
		}
	})
}

func TestPathsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.StringMatching(`[a-c.é ]{1,5}`), 1, 5).Draw(t, "path")
		var escaped []string
		for _, name := range want {
			escaped = append(escaped, strings.ReplaceAll(name, ".", `\.`))
		}
		if got, err := ParsePath(strings.Join(escaped, ".")); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzDocument(f *testing.F) {
	all := readVectors(f)
	for _, v := range append(all.Documents, all.Malformed...) {
		f.Add(fromHex(f, v.CBOR), "a")
	}
	f.Fuzz(func(t *testing.T, doc []byte, name string) {
		text, err := AppendJSON(nil, doc)
		if _, _, keyErr := AppendKeyText(nil, doc); (keyErr == nil) != (err == nil) {
			t.Fatalf("as JSON: %v; as a key: %v", err, keyErr)
		}
		item, found, findErr := Find(doc, []string{name})
		_, _ = Text(doc)
		_, _ = Int(doc)
		_ = Unmarshal(doc, new(any))
		if err != nil {
			return
		}
		if !json.Valid(text) || findErr != nil {
			t.Fatalf("printed %s; Find: %v", text, findErr)
		}
		if part, err := AppendJSON(nil, item); found && (err != nil || !bytes.Contains(text, part)) {
			t.Fatalf("found %s, %v in %s", part, err, text)
		}
	})
}

func FuzzFromJSON(f *testing.F) {
	all := readVectors(f)
	for _, v := range append(all.Documents, all.JSONInput...) {
		f.Add([]byte(v.JSON))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		doc, err := FromJSON(text)
		if err != nil {
			return
		}
		printed, err := AppendJSON(nil, doc)
		if err != nil {
			t.Fatal(err)
		}
		var before, after any
		if json.Unmarshal(text, &before) == nil && (json.Unmarshal(printed, &after) != nil || !reflect.DeepEqual(before, after)) {
			t.Fatalf("%s became %s", text, printed)
		}
	})
}
