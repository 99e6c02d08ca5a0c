package value_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

var equal = reflect.DeepEqual

type embedded struct {
	ID   string `doc:"id"`
	Lost int    `doc:"a"`
}

type everything struct {
	embedded
	A       int8              `doc:"a"`
	B       []uint16          `doc:"b"`
	Float   float32           `json:"float"`
	Yes     bool              `doc:"yes" json:"no"`
	Exact   value.Number      `doc:"exact,omitempty"`
	Span    time.Duration     `doc:"span"`
	At      time.Time         `doc:"at,omitempty"`
	Pair    [2]string         `doc:"pair"`
	Next    *everything       `doc:"next,omitempty"`
	Table   map[string]*int64 `doc:"table"`
	Any     any               `doc:"any"`
	Part    value.Value       `doc:"part,omitempty"`
	Ordered value.Fields      `doc:"ordered,omitempty"`
	Bytes   []byte            `doc:"bytes,omitempty"`
	Ignored int               `doc:"-"`
}

func TestEveryTypeSurvivesDecodeAndEncode(t *testing.T) {
	inner := `{"id":"","a":0,"b":[],"float":0,"yes":false,"span":"0s","pair":["",""],"table":{},"any":null}`
	text := `{"id":"x","a":-128,"b":[1,65535],"float":1.5,"yes":true,"exact":0.10000000000000000001,"span":"1m30s",` +
		`"at":"2025-03-01T09:00:00Z","pair":["l","r"],"next":` + inner + `,"table":{"a":null,"b":7},` +
		`"any":{"k":[1,2.5,1.50,"s",true,null,99999999999999999999]},"part":{"z":1,"y":2},"ordered":{"z":1,"y":[2]}}`
	var got everything
	if err := parse(t, text).DecodeStrict(&got); err != nil {
		t.Fatal(err)
	}
	wantAny := map[string]any{"k": []any{int64(1), 2.5, value.Number("1.50"), "s", true, nil, value.Number("99999999999999999999")}}
	if got.A != -128 || got.Span != 90*time.Second || got.At.Unix() != 1740819600 || !equal(got.Any, wantAny) {
		t.Errorf("decoded %+v", got)
	}
	if v, err := value.Encode(got); err != nil || v.String() != text {
		t.Errorf("got %s, %v\nwant %s", v, err, text)
	}
}

func TestDecodeErrorsNameTheField(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":128}`:             "a: 128 does not fit int8",
		`{"a":1.5}`:             "a: 1.5 is not a whole number",
		`{"b":[1,-1]}`:          "b.1: -1 does not fit uint16",
		`{"float":1e+300}`:      "float: 1e+300 does not fit float32",
		`{"next":{"id":7}}`:     "next.id: want text, got an integer",
		`{"table":{"a.b":"x"}}`: `table.a\.b: want a number, got text`,
		`{"span":"soon"}`:       "span: want a duration",
		`{"at":"noon"}`:         "at: parsing time",
		`{"pair":["only"]}`:     "pair: want 2 elements, got 1",
		`{"yse":true}`:          "yse: unknown field (known: id, a, b,",
		`[]`:                    "want a map, got an array",
	} {
		wantError(t, parse(t, text).DecodeStrict(new(everything)), want)
	}
	wantError(t, value.Raw([]byte("{}")).Decode(new(everything)), "such as value: json")
	wantError(t, parse(t, "{}").Decode(everything{}), "must be a pointer")
}

func TestDurationsAreWrittenAsInAPipelineFile(t *testing.T) {
	for text, want := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h30m": 36*time.Hour + 30*time.Minute, "1.5h": 90 * time.Minute} {
		var got time.Duration
		if err := parse(t, `"`+text+`"`).Decode(&got); err != nil || got != want {
			t.Errorf("%s is %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"d", "1.5d", "-1d", "1h2d", "1d2d", "1days", "1d.5h", "999999d"} {
		wantError(t, parse(t, `"`+text+`"`).Decode(new(time.Duration)), "want a duration")
	}
}

func TestRequiredDefaultsAndRepeats(t *testing.T) {
	type order struct {
		ID    string `doc:"id,required"`
		Count int    `doc:"count"`
	}
	for _, v := range []value.Value{{}, parse(t, "null"), parse(t, `{"count":1}`), parse(t, `{"id":null,"count":1}`)} {
		wantError(t, v.Decode(new(order)), "id: is required")
	}
	got := order{Count: 3}
	if err := parse(t, `{"x":[{}],"id":"first","id":"second","count":null}`).Decode(&got); err != nil || got != (order{"first", 3}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDecodeCopiesTextAndClearsReusedElements(t *testing.T) {
	type item struct{ A, B string }
	items := []item{{"old", "old"}}
	v := parse(t, `[{"A":"new"}]`)
	err := v.Decode(&items)
	clear(v.Data())
	if err != nil || !equal(items, []item{{A: "new"}}) {
		t.Errorf("got %q, %v", items, err)
	}
}

func TestEncodeErrors(t *testing.T) {
	loop := &everything{}
	loop.Next = loop
	for want, x := range map[string]any{
		"c: the Go type chan int": map[string]chan int{"c": nil},
		"0: text is not valid":    []string{"\xff"},
		`"1x" is not a number`:    value.Number("1x"),
		"128 deep":                loop,
	} {
		_, err := value.Encode(x)
		wantError(t, err, want)
	}
}

func TestAMalformedValueIsNotCopied(t *testing.T) {
	for _, bad := range []value.Value{
		value.Raw([]byte(`{"a":1}`)).Get("a"),
		value.Document(nil),
		value.Document([]byte{0x82, 1}),
		value.Document([]byte{1, 2}),
		value.Document([]byte{0xf7}),
	} {
		const want = "want a value, got a malformed document"
		_, err := value.Encode(bad)
		wantError(t, err, want)
		_, err = value.Encode(struct{ Part value.Value }{bad})
		wantError(t, err, "Part: "+want)
		_, err = value.Encode(value.Fields{{Name: "f", Value: bad}})
		wantError(t, err, "f: "+want)
		for _, name := range []string{"old", "new"} {
			_, err = value.With(parse(t, `{"old":1}`), name, bad)
			wantError(t, err, name+": "+want)
		}
	}
}

func TestAnEmbeddedPointerIsRefused(t *testing.T) {
	type Base struct{ N int }
	type exported struct{ *Base }
	type unexported struct{ *embedded }
	type indirect struct{ exported }
	for want, x := range map[string]any{
		"value_test.exported embeds the pointer *value_test.Base":       &exported{&Base{1}},
		"value_test.unexported embeds the pointer *value_test.embedded": &unexported{&embedded{ID: "x"}},
		"value_test.indirect embeds the pointer *value_test.Base":       &indirect{},
	} {
		_, err := value.Encode(x)
		wantError(t, err, want)
		wantError(t, parse(t, `{"id":"x","N":1}`).Decode(x), want)
	}

	type tagged struct {
		*Base     `doc:"base"`
		*embedded `doc:"-"`
	}
	if got, err := value.Encode(tagged{&Base{1}, &embedded{}}); err != nil || got.String() != `{"base":{"N":1}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestNumbersConvertWhenNothingIsLost(t *testing.T) {
	for text, want := range map[string]int64{"7": 7, "-9223372036854775808": math.MinInt64, "2.00": 2, "-1e3": -1000, "-0": 0} {
		if got, err := parse(t, text).Int(); err != nil || got != want {
			t.Errorf("Int of %s: got %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"9223372036854775808", "-9223372036854775809", "0.5", "1e400", "null", `"1"`} {
		if got, err := parse(t, text).Int(); err == nil {
			t.Errorf("Int of %s: got %d, want an error", text, got)
		}
	}
	for text, want := range map[string]float64{"7": 7, "-7": -7, "0.1": 0.1, "19.90": 19.9, "-19.90": -19.9, "1e2": 100, "18446744073709551616": 1 << 64} {
		if got, err := parse(t, text).Float(); err != nil || got != want {
			t.Errorf("Float of %s: got %v, %v", text, got, err)
		}
	}
}

func TestGet(t *testing.T) {
	v := parse(t, `{"skipped":[{"b":1},1.50,"`+strings.Repeat("x", 40)+`"],"a":{"b":"text","null":null}}`)
	if got, err := v.Get("a").Get("b").Text(); err != nil || got != "text" {
		t.Errorf("got %q, %v", got, err)
	}
	for want, got := range map[value.Kind]value.Value{
		value.KindNull:      v.Get("a").Get("null"),
		value.KindNone:      v.Get("absent").Get("b"),
		value.KindArray:     v.Get("skipped"),
		value.KindMalformed: value.Document(v.Data()[:20]).Get("a").Get("b"),
	} {
		if got.Kind() != want {
			t.Errorf("got %v, want %v", got.Kind(), want)
		}
	}
}

func TestWithAndWithout(t *testing.T) {
	v := parse(t, `{"a":1.50,"b":2,"c":3,"b":4}`)
	check := func(want string) func(value.Value, error) {
		return func(got value.Value, err error) {
			t.Helper()
			if err != nil || got.String() != want {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		}
	}
	check(`{"a":1.50,"b":"x","c":3}`)(value.With(v, "b", "x"))
	check(`{"a":1.50,"b":2,"c":3,"b":4,"d":"AQ=="}`)(value.With(v, "d", value.Raw([]byte{1})))
	check(`{"a":1.50,"c":3}`)(value.Without(v, "b"))

	grown, want := parse(t, "{}"), ""
	for name := 'A'; name <= 'Z'; name++ {
		grown, _ = value.With(grown, string(name), true)
		want += `,"` + string(name) + `":true`
	}
	check("{"+want[1:]+"}")(grown, nil)
	_, err := value.With(value.Value{}, "a", 1)
	wantError(t, err, "want a map, got nothing")
}
