package document

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"
)

// Millis reads a time, which is a whole number of milliseconds since the Unix
// epoch or RFC 3339 text. A time before 1970 is negative.
func Millis(item []byte) (int64, error) {
	h, rest, err := readItemHead(item)
	if err != nil {
		return 0, err
	}
	switch {
	case h.major == majorUnsigned && h.arg <= math.MaxInt64:
		return int64(h.arg), nil
	case h.major == majorNegative && h.arg <= math.MaxInt64:
		return ^int64(h.arg), nil
	case h.major == majorText:
		if t, ok := parseTime(rest[:h.arg]); ok {
			return t.UnixMilli(), nil
		}
	}
	// Printing can take many times an item's size.
	if len(item) > 2*maxNumberBytes {
		return 0, fmt.Errorf("an item of %d bytes is not a time", len(item))
	}
	text, err := AppendJSON(nil, item)
	if err != nil {
		return 0, err
	}
	// Some writers print every number with a point or an exponent. A real
	// fraction is refused, since it suggests seconds.
	if f, err := strconv.ParseFloat(string(text), 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f), nil
	}
	return 0, fmt.Errorf("%.64s is not a time: expected whole epoch milliseconds, or RFC 3339 text such as 2025-01-31T09:30:00Z", text)
}

func parseTime(text []byte) (t time.Time, ok bool) {
	if t.UnmarshalText(text) == nil {
		return t, true
	}
	// RFC 3339 also admits lower case, a space for the T, and leap seconds.
	const afterDate, seconds = len("2006-01-02"), len("2006-01-02T15:04:")
	text = bytes.ToUpper(text)
	if len(text) < seconds+2 {
		return t, false
	}
	if text[afterDate] == ' ' {
		text[afterDate] = 'T'
	}
	if bytes.HasPrefix(text[seconds:], []byte("60")) {
		copy(text[seconds:], "59")
	}
	err := t.UnmarshalText(text)
	return t, err == nil
}
