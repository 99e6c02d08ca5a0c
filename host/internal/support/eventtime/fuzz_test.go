package eventtime

import (
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// Any text and pattern give a time or an error. What Go reads as RFC 3339 gives the same time, by the quick way and the general one.
func FuzzTime(f *testing.F) {
	for _, seed := range [][2]string{
		{"2024-02-29T23:59:59.25+05:30", ""}, {"20250131 0930,5 UTC", ""}, {"-1.7e9", ""}, {"2024-01-31T14:45+01[Europe/Paris]", ""},
		{"29.02.2024 11:59:59.5 PM +0100", "%d.%m.%Y %I:%M:%S.%f %p %z"}, {"2024 060 Thu", "%Y %j %a"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, text, pattern string) {
		if pattern != "" && CheckPattern(pattern) != nil {
			return
		}
		for _, unit := range []time.Duration{0, time.Second, time.Nanosecond} {
			format := Format{Unit: unit, Pattern: pattern, Zone: time.UTC}
			if doc, err := document.FromJSON([]byte(text)); err == nil {
				_, _ = format.Find(doc, nil)
			}
			got, err := format.Parse(text)
			if want, invalid := time.Parse(time.RFC3339, text); invalid == nil && err == nil && pattern == "" && got != want.UnixMilli() {
				t.Errorf("got %d, want %d", got, want.UnixMilli())
			}
		}
	})
}
