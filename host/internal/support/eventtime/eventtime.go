// Package eventtime reads times as producers write them.
package eventtime

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The binary must know the zones on a machine that has no list of them.

	"github.com/itchyny/timefmt-go"

	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// Format says how times are written. The zero Format takes epoch milliseconds, and ISO 8601 with an offset.
type Format struct {
	// Unit is that of numbers, or zero if the file does not say.
	Unit time.Duration
	// Pattern is as for strptime, or empty.
	Pattern string
	// Zone is for text that has no offset, or nil.
	Zone *time.Location
}

// Units are the names of Format.Unit.
var Units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// As milliseconds, the seconds from 1980 on would lie in early 1970, and the microseconds past the year 2286.
const firstSeconds, lastSeconds, firstMicros = 315_532_800, 1e10, 1e13

var errNoField = errors.New("the value has no such field")

// maxText is far more than any time needs.
const maxText = 100

// LoadZone finds a zone by its name in the tz database.
func LoadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("%.60q is not a time zone: expected a name such as Europe/Berlin or UTC", name)
	}
	return zone, nil
}

// CheckPattern returns an error unless a pattern can read what it writes.
func CheckPattern(pattern string) error {
	sample := time.Date(2024, 3, 25, 0, 0, 0, 0, time.UTC)
	if read, err := timefmt.Parse(timefmt.Format(sample, pattern), pattern); err != nil || !read.Equal(sample) {
		return errors.New("expected a pattern with a year, a month and a day, written as for strptime: %d.%m.%Y %H:%M:%S")
	}
	return nil
}

// HasOffset reports whether a pattern says by itself where its times are.
func HasOffset(pattern string) bool { return offsetDirective.MatchString(pattern) }

var offsetDirective = regexp.MustCompile(`%:*z|%s`)

// Find returns the epoch milliseconds of a field of a document. A time before 1970 is negative.
func (f Format) Find(doc []byte, path []string) (int64, error) {
	item, found, err := document.Find(doc, path)
	if err != nil || !found {
		return 0, cmp.Or(err, errNoField)
	}
	if n, ok := document.Int(item); ok && f.Pattern == "" {
		return f.fromInt(n)
	}
	if len(item) > maxText {
		return 0, fmt.Errorf("an item of %d bytes is not a time", len(item))
	}
	if text, ok := document.Text(item); ok {
		// This much allocates nothing.
		var t time.Time
		if f.Pattern == "" && t.UnmarshalText(text) == nil {
			return t.UnixMilli(), nil
		}
		return f.Parse(string(text))
	}
	text, err := document.AppendJSON(nil, item)
	if err != nil {
		return 0, err
	}
	if f.Pattern == "" && number.Match(text) {
		return f.fromDecimal(string(text))
	}
	return f.Parse(string(text))
}

// Parse is Find for text.
func (f Format) Parse(text string) (int64, error) {
	text = strings.TrimSpace(text)
	if f.Pattern != "" {
		return f.fromPattern(text)
	}
	// Eight digits are more likely a date.
	if number.MatchString(text) && (f.Unit != 0 || len(text) != len("20060102")) {
		return f.fromDecimal(text)
	}
	return f.fromISO(text)
}

var number = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d{1,2})?$`)

func (f Format) fromInt(n int64) (int64, error) {
	switch {
	case f.Unit == 0 && n >= firstSeconds && n < lastSeconds:
		return 0, needsUnit(strconv.FormatInt(n, 10), "seconds", "s")
	case f.Unit == 0 && n >= firstMicros*1e4:
		return 0, needsUnit(strconv.FormatInt(n, 10), "nanoseconds", "ns")
	case f.Unit == 0 && n >= firstMicros:
		return 0, needsUnit(strconv.FormatInt(n, 10), "microseconds", "us")
	case f.Unit == 0:
		return n, nil
	case f.Unit <= time.Millisecond:
		return n / int64(time.Millisecond/f.Unit), nil
	case n > firstMicros || n < -firstMicros:
		return 0, fmt.Errorf("%d is too large for epoch seconds; check the unit", n)
	}
	return n * 1000, nil
}

func needsUnit(text, looksLike, unit string) error {
	return fmt.Errorf("%s looks like epoch %s, and milliseconds are expected; give the source's timestamp a unit, as in timestamp: {path: PATH, unit: %s}", text, looksLike, unit)
}

// fromDecimal takes a number with a point or an exponent, as some writers print every number.
func (f Format) fromDecimal(text string) (int64, error) {
	exact, _ := new(big.Rat).SetString(text)
	if f.Unit == time.Second {
		exact.Mul(exact, big.NewRat(1000, 1))
		f.Unit = time.Millisecond
	}
	whole := new(big.Int).Quo(exact.Num(), exact.Denom())
	switch {
	case !whole.IsInt64():
		return 0, fmt.Errorf("%s is too large for a time", text)
	case f.Unit == 0 && !exact.IsInt() && whole.Int64() < lastSeconds:
		return 0, needsUnit(text, "seconds", "s")
	}
	return f.fromInt(whole.Int64())
}

func (f Format) fromPattern(text string) (int64, error) {
	zone := f.Zone
	if zone == nil {
		zone = time.UTC
	}
	home := zone
	isNamed := (strings.Contains(f.Pattern, "%Z") || strings.Contains(f.Pattern, "%+")) && !HasOffset(f.Pattern)
	if isNamed {
		// Only so does the library hand the name back, with the time of day as it was written.
		zone = time.UTC
	}
	t, err := timefmt.ParseInLocation(text, f.Pattern, zone)
	if err != nil || t.Day() <= 3 && f.overflowsMonth(text, t.Day(), zone) {
		return 0, fmt.Errorf("%q does not fit the format %q", text, f.Pattern)
	}
	if isNamed {
		return inNamedZone(t, home)
	}
	return t.UnixMilli(), nil
}

// inNamedZone gives t the offset that its zone's name has in home. A name such as CST has others elsewhere.
func inNamedZone(t time.Time, home *time.Location) (int64, error) {
	const layout = "2006-01-02 15:04:05.000 MST"
	name, _ := t.Zone()
	if name == "UTC" || name == "GMT" {
		return t.UnixMilli(), nil
	}
	placed, err := time.ParseInLocation(layout, t.Format(layout), home)
	if err != nil || placed.Location() != home {
		return 0, fmt.Errorf("the zone %s has no time that is called %s; give the source's timestamp the zone that has, or have the producer write offsets and read them with %%z", home, name)
	}
	return placed.UnixMilli(), nil
}

// overflowsMonth catches 30 February, which the library takes for a day in March. January has every day.
func (f Format) overflowsMonth(text string, day int, zone *time.Location) bool {
	inJanuary, err := timefmt.ParseInLocation(text+" 01", f.Pattern+" %m", zone)
	return err == nil && inJanuary.Day() != day
}

// iso has the groups year, month, day, hour, minute, second, fraction, offset, and the offset's hours and minutes.
var iso = regexp.MustCompile(`(?i)^(\d{4})-?(\d\d)-?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d)(?:[.,](\d+))?)?)?` +
	` ?(Z|UTC|GMT|[-+](\d\d)(?::?(\d\d))?)?(?: UTC|\[[\w/+-]+\])?$`)

func (f Format) fromISO(text string) (int64, error) {
	parts := iso.FindStringSubmatch(text)
	if parts == nil {
		return 0, fmt.Errorf("%q is not a time: expected epoch milliseconds, or ISO 8601 such as 2025-01-31T09:30:00Z; for other text, give the source's timestamp a format", text)
	}
	field := func(i int) int {
		// Only digits match, and a part that is left out is zero.
		n, _ := strconv.Atoi(parts[i])
		return n
	}
	zone := f.Zone
	if offset := parts[8]; offset != "" {
		seconds := field(9)*3600 + field(10)*60
		if offset[0] == '-' {
			seconds = -seconds
		}
		zone = time.FixedZone("", seconds)
	}
	if zone == nil {
		return 0, fmt.Errorf("%q has no offset, so it could be in any time zone; give the source's timestamp a zone, as in timestamp: {path: PATH, zone: UTC}", text)
	}
	parts[7] = (parts[7] + "000")[:3]
	day := time.Date(field(1), time.Month(field(2)), field(3), 0, 0, 0, 0, time.UTC)
	if int(day.Month()) != field(2) || day.Day() != field(3) || field(4) > 23 || field(5) > 59 || field(6) > 60 || field(9) > 23 || field(10) > 59 {
		return 0, fmt.Errorf("%q is not a time: a part of it is out of range", text)
	}
	// A leap second counts as the one before it.
	return time.Date(field(1), day.Month(), field(3), field(4), field(5), min(field(6), 59), field(7)*1e6, zone).UnixMilli(), nil
}
