package value_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// flat takes the shortcuts for common fields. Pointers, which convert as what
// they point to, do not.
type flat[S, I, F, B any] struct {
	Int   I `doc:"i"`
	Text  S `doc:"fifteen_letters"`
	Float F `doc:"float"`
	Long  S `doc:"sixteen__letters"`
	Bool  B `doc:"a_boolean"`
	Last  S `doc:"s"`
}

type direct = flat[string, int64, float64, bool]

func pointersTo(f *direct) flat[*string, *int64, *float64, *bool] {
	return flat[*string, *int64, *float64, *bool]{&f.Int, &f.Text, &f.Float, &f.Long, &f.Bool, &f.Last}
}

// edgeCases has each width of integer and each length of text, with a letter
// beyond ASCII or a bad byte at each place.
func edgeCases() (cases []direct) {
	for shift := range 64 {
		n := int64(1) << shift
		for _, n := range []int64{n - 1, n, -n, -n - 1, int64(shift)} {
			cases = append(cases, direct{Int: n, Float: float64(n) / 3, Bool: n%2 == 0})
		}
	}
	const letters = "abcdefghijklmnopqrstuvwxyz"
	for size := range len(letters) {
		text := letters[:size]
		cases = append(cases, direct{Text: text, Long: text, Last: strings.ToUpper(text)})
		for at := range size {
			cases = append(cases, direct{Text: text[:at] + "é" + text[at+1:]}, direct{Last: text[:at] + "\xff" + text[at+1:]})
		}
	}
	return cases
}

func TestCommonFieldsConvertAsOthersDo(t *testing.T) {
	cases := edgeCases()
	for _, x := range cases {
		got, gotErr := value.Encode(x)
		want, wantErr := value.Encode(pointersTo(&x))
		if !equal(gotErr, wantErr) || !bytes.Equal(got.Data(), want.Data()) {
			t.Fatalf("%+v: got %x, %v; want %x, %v", x, got.Data(), gotErr, want.Data(), wantErr)
		}
	}
	// One long document outgrows its room many times.
	cases = slices.DeleteFunc(cases, func(x direct) bool { return strings.Contains(x.Last, "\xff") })
	v, err := value.Encode(cases)
	var back []direct
	if err := errors.Join(err, v.Decode(&back)); err != nil || !slices.Equal(back, cases) {
		t.Errorf("the cases changed on their way through a document: %v", err)
	}
}

func checkDecodesAlike(t *testing.T, cbor []byte) {
	for _, decode := range []func(value.Value, any) error{value.Value.Decode, value.Value.DecodeStrict} {
		var got, want direct
		through := pointersTo(&want)
		v := value.Document(bytes.Clone(cbor))
		gotErr, wantErr := decode(v, &got), decode(v, &through)
		clear(v.Data())
		sameFloat := math.Float64bits(got.Float) == math.Float64bits(want.Float)
		if got.Float, want.Float = 0, 0; !equal(gotErr, wantErr) || gotErr == nil && (got != want || !sameFloat) {
			t.Fatalf("%x: got %+v, %v; want %+v, %v", cbor, got, gotErr, want, wantErr)
		}
	}
}

func FuzzCommonFieldsDecodeAsOthersDo(f *testing.F) {
	for _, text := range []string{
		`{"i":70000,"x":1,"fifteen_letters":"abc","float":1.5,"sixteen__letters":"é","a_boolean":true,"s":"twenty-three characters"}`,
		`{"s":"a","i":null,"i":2,"s":"b","fifteen_lettres":"c","a_boolean":false,"float":2,"fifteen_letters":"d"}`,
		fmt.Sprintf(`{"x":%q,"i":9223372036854775808}`, strings.Repeat("y", 30)),
	} {
		f.Add(parse(f, text).Data())
	}
	f.Fuzz(func(t *testing.T, cbor []byte) {
		for size := range min(len(cbor), 200) {
			checkDecodesAlike(t, cbor[:size])
			flipped := bytes.Clone(cbor)
			flipped[size] ^= 0x80
			checkDecodesAlike(t, flipped)
		}
		checkDecodesAlike(t, cbor)
	})
}
