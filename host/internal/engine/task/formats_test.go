package task

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

const newer, foreign = "run a newer wasmstreams", "by wasmstreams"

func TestUnknownMetadataIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"wasmstreams":2}`:                newer,
		`{"time":[1,2],"wasmstreams":2}`:   newer,
		`{"wasmstreams":1,"time":"later"}`: foreign,
		`{"wasmstreams":-1}`:               foreign,
		`{"time":5}`:                       foreign,
		"AgAAAYx0":                         foreign,
	} {
		if _, err := ParseMetadata(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestUnknownRepartitionRecordsAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		"\xf7R\x04\x01\x00\x00v":        newer,
		"\xf7R\x04":                     newer,
		"\xf7R\x02\x01\x00\x00v":        foreign,
		"\xf7R\x00\x01\x00\x00v":        foreign,
		"\xf7R\x01\x7f\x00\x00v":        foreign,
		"\xf7R\x02\x11\x00\x00\x00\x03": foreign,
		"\xf7R\x01":                     foreign,
		`{"a":1}`:                       foreign,
	} {
		if _, err := unwrapRepartitioned(&plugin.Record{Value: []byte(value)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", value, err, want)
		}
	}
}
