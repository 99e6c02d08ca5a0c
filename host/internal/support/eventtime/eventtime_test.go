package eventtime

import (
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

func find(t *testing.T, f Format, json string) (int64, error) {
	t.Helper()
	doc, err := document.FromJSON([]byte(`{"at":` + json + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return f.Find(doc, []string{"at"})
}

func TestSpellingsOfOneTime(t *testing.T) {
	berlin, err := LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	want := time.Date(2025, 1, 31, 9, 30, 0, 0, time.UTC).UnixMilli()
	for _, c := range []struct {
		format    Format
		spellings []string
		more      int64
	}{
		{Format{}, []string{`1738315800000`, `"1738315800000"`, `1738315800000.0`, `1.7383158e12`, `" 1738315800000 "`}, 0},
		{Format{}, []string{
			`"2025-01-31T09:30:00Z"`, `"2025-01-31t09:30z"`, `"2025-01-31 09:30:00 UTC"`, `"20250131T093000Z"`, `"2025-01-31T10:30:00+0100"`,
			`"2025-01-31 10:30:00+01"`, `"2025-01-31T04:00:00-05:30"`, `"2025-01-31T10:30+01:00[Europe/Berlin]"`, `"2025-01-31 09:30:00 +0000 UTC"`,
		}, 0},
		{Format{}, []string{`"2025-01-31T09:30:00.5Z"`, `"2025-01-31 09:30:00,500999999Z"`}, 500},
		{Format{Unit: time.Second}, []string{`1738315800`, `"1738315800"`}, 0},
		{Format{Unit: time.Second}, []string{`1738315800.123`, `1738315800.1239`}, 123},
		{Format{Unit: time.Microsecond}, []string{`1738315800000999`}, 0},
		{Format{Unit: time.Nanosecond}, []string{`1738315800000999999`}, 0},
		{Format{Zone: berlin}, []string{`"2025-01-31T10:30:00"`, `"2025-01-31 10:30"`, `"2025-01-31T09:30:00Z"`}, 0},
		{Format{Zone: berlin}, []string{`"2025-01-31"`, `"20250131"`}, -(10*60 + 30) * 60_000},
		{Format{Pattern: "%d.%m.%Y %H:%M", Zone: berlin}, []string{`"31.01.2025 10:30"`, `"31.1.2025 10:30"`}, 0},
		{Format{Pattern: "%d/%b/%Y:%H:%M:%S %z"}, []string{`"31/Jan/2025:01:30:00 -0800"`}, 0},
		{Format{Pattern: "%d.%m.%Y %H:%M", Zone: berlin}, []string{`"1.2.2025 10:30"`}, 24 * 3600_000},
		{Format{Pattern: "%Y%m%d%H%M", Zone: time.UTC}, []string{`202501310930`}, 0},
	} {
		for _, json := range c.spellings {
			if got, err := find(t, c.format, json); err != nil || got != want+c.more {
				t.Errorf("%s with %+v gives %d, %v; want %d", json, c.format, got, err, want+c.more)
			}
		}
	}
}

func TestAnAmbiguousTimeIsRefusedWithAdvice(t *testing.T) {
	for _, c := range []struct {
		format       Format
		json, advice string
	}{
		{Format{}, `1738315800`, "unit: s"},
		{Format{}, `"1738315800"`, "unit: s"},
		{Format{}, `1738315800.5`, "unit: s"},
		{Format{}, `1738315800000000`, "unit: us"},
		{Format{}, `1738315800000000000`, "unit: ns"},
		{Format{}, `1e30`, "too large"},
		{Format{Unit: time.Second}, `1738315800000000`, "check the unit"},
		{Format{}, `"2025-01-31T09:30:00"`, "zone: UTC"},
		{Format{}, `"2025-01-31"`, "zone: UTC"},
		{Format{}, `"01/02/2025"`, "a format"},
		{Format{}, `"2025-02-30 09:30Z"`, "out of range"},
		{Format{}, `"2025-01-31 25:30Z"`, "out of range"},
		{Format{}, `null`, "not a time"},
		{Format{}, `{"s":1}`, "not a time"},
		{Format{}, `"` + strings.Repeat("1", 200) + `"`, "not a time"},
		{Format{Pattern: "%d.%m.%Y", Zone: time.UTC}, `"2025-01-31"`, "does not fit"},
		{Format{Pattern: "%d.%m.%Y", Zone: time.UTC}, `"30.02.2025"`, "does not fit"},
		{Format{Pattern: "%m/%d/%Y", Zone: time.UTC}, `"31/01/2025"`, "does not fit"},
	} {
		if got, err := find(t, c.format, c.json); err == nil || !strings.Contains(err.Error(), c.advice) {
			t.Errorf("%.40s gives %d, %v; want an error with %q", c.json, got, err, c.advice)
		}
	}
}

func TestAPatternNeedsADate(t *testing.T) {
	for pattern, valid := range map[string]bool{"%d.%m.%Y": true, "%F %T %z": true, "%s": true, "%H:%M": false, "dd.MM.yyyy": false, "2006-01-02": false} {
		if err := CheckPattern(pattern); (err == nil) != valid {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}

func TestTheNameOfAZoneCounts(t *testing.T) {
	berlin, err := LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// Half past two comes twice on this day in Berlin.
	for text, want := range map[string]string{"CEST": "00:30", "CET": "01:30", "UTC": "02:30", "GMT": "02:30", "PST": "", "+03": ""} {
		got, err := Format{Pattern: "%F %R %Z", Zone: berlin}.Parse("2024-10-27 02:30 " + text)
		if (err != nil) != (want == "") || err == nil && time.UnixMilli(got).UTC().Format("15:04") != want {
			t.Errorf("%s: got %v, %v; want %q", text, time.UnixMilli(got).UTC(), err, want)
		}
	}
	if got, err := (Format{Pattern: "%F %R %z %Z"}).Parse("1970-01-01 00:00 -0800 PST"); got != 8*time.Hour.Milliseconds() || err != nil {
		t.Errorf("with an offset: got %d, %v", got, err)
	}
}
