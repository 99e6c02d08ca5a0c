package document

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"testing"
)

type vector struct {
	Name, CBOR, JSON, Printed string
	Key                       *string
	RoundTrip                 bool `json:"round_trip"`
}

type vectors struct {
	Documents, Malformed []vector
	JSONInput            []vector `json:"json_input"`
	NotJSON              []vector `json:"not_json"`
}

func readVectors(t testing.TB) (all vectors) {
	t.Helper()
	data, err := os.ReadFile("../../../../abi/vectors.json")
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		t.Fatal(err)
	}
	if min(len(all.Documents), len(all.Malformed), len(all.JSONInput), len(all.NotJSON)) == 0 {
		t.Fatal("a list of vectors is empty")
	}
	return all
}

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(text)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fromJSON(t testing.TB, text string) []byte {
	t.Helper()
	doc, err := FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestDocumentVectors(t *testing.T) {
	for _, v := range readVectors(t).Documents {
		t.Run(v.Name, func(t *testing.T) {
			doc := fromHex(t, v.CBOR)
			if got, err := AppendJSON([]byte("-"), doc); err != nil || string(got) != "-"+v.JSON {
				t.Errorf("AppendJSON = %s, %v; want -%s", got, err, v.JSON)
			}
			want := "-"
			if v.Key != nil {
				want += *v.Key
			}
			if got, null, err := AppendKeyText([]byte("-"), doc); err != nil || null != (v.Key == nil) || string(got) != want {
				t.Errorf("AppendKeyText = %q, %v, %v; want %q", got, null, err, want)
			}
			if got := fromJSON(t, v.JSON); bytes.Equal(got, doc) != v.RoundTrip {
				t.Errorf("FromJSON = %x, but cbor is %s and round_trip is %v", got, v.CBOR, v.RoundTrip)
			}
			if err := Unmarshal(doc, new(Raw)); err != nil {
				t.Errorf("the CBOR library refuses it: %v", err)
			}
		})
	}
}

func TestJSONInputVectors(t *testing.T) {
	for _, v := range readVectors(t).JSONInput {
		if got, err := AppendJSON(nil, fromJSON(t, v.JSON)); err != nil || string(got) != v.Printed {
			t.Errorf("%s: got %s, %v; want %s", v.Name, got, err, v.Printed)
		}
	}
}

func TestRefusedVectors(t *testing.T) {
	all := readVectors(t)
	for want, list := range map[error][]vector{errMalformed: all.Malformed, errNotFinite: all.NotJSON} {
		for _, v := range list {
			doc := fromHex(t, v.CBOR)
			if got, err := AppendJSON([]byte("kept"), doc); !errors.Is(err, want) || string(got) != "kept" {
				t.Errorf("%s: AppendJSON = %q, %v; want %v", v.Name, got, err, want)
			}
			if got, _, err := AppendKeyText([]byte("kept"), doc); !errors.Is(err, want) || string(got) != "kept" {
				t.Errorf("%s: AppendKeyText = %q, %v; want %v", v.Name, got, err, want)
			}
		}
	}
}
