package value

import (
	"errors"
	"math"
	"slices"
	"strconv"
)

// The ABI's bounds on a number.
const (
	maxDigits   = 10_000
	maxExponent = 1e18 - 1
)

// literal is a JSON number taken apart. It is worth digits × 10^exponent.
type literal struct {
	negative bool
	// integer says that it has neither a point nor an exponent.
	integer  bool
	digits   []byte
	exponent int64
	// tooLong says that it has more digits than a document may hold.
	tooLong bool
}

// scanNumber reads the JSON number that text begins with, appending its digits
// to room. The size is 0 when there is none.
func scanNumber(text, room []byte) (l literal, size int) {
	at := 0
	if l.negative = len(text) > 0 && text[0] == '-'; l.negative {
		at++
	}
	end := endOfDigits(text, at)
	if end == at || text[at] == '0' && end > at+1 {
		return l, 0
	}
	l.digits, l.integer = append(room, text[at:end]...), true
	if end < len(text) && text[end] == '.' {
		if at, end = end+1, endOfDigits(text, end+1); end == at {
			return l, 0
		}
		l.digits, l.integer, l.exponent = append(l.digits, text[at:end]...), false, int64(at-end)
	}
	l.tooLong = len(l.digits) > maxDigits
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		at = end + 1
		if end = at; end < len(text) && (text[end] == '+' || text[end] == '-') {
			end++
		}
		end = endOfDigits(text, end)
		// One that is out of range comes back as the nearest within it.
		exponent, err := strconv.ParseInt(string(text[at:end]), 10, 62)
		if errors.Is(err, strconv.ErrSyntax) {
			return l, 0
		}
		l.tooLong = l.tooLong || max(exponent, -exponent) > maxExponent
		l.integer, l.exponent = false, l.exponent+exponent
	}
	return l, end
}

func endOfDigits(text []byte, at int) int {
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return at
}

// appendLiteral appends the JSON number that text begins with, in a form that
// loses nothing. The size is 0 when there is none.
func appendLiteral(out, text []byte) (_ []byte, size int, _ *Error) {
	var digits, printed [32]byte
	l, size := scanNumber(text, digits[:0])
	if size == 0 {
		return out, 0, nil
	}
	if l.tooLong {
		return out, size, problem("a number has more than 10000 digits, or its exponent more than 18")
	}
	if l.negative && !slices.ContainsFunc(l.digits, func(digit byte) bool { return digit != '0' }) {
		return appendFloat(out, math.Copysign(0, -1)), size, nil
	}
	if !l.integer {
		f, err := strconv.ParseFloat(string(text[:size]), 64)
		if err == nil && string(printFloat(printed[:0], f)) == string(text[:size]) {
			return appendFloat(out, f), size, nil
		}
		out = appendInt(append(out, majorTag|tagDecimal, majorArray|2), l.exponent)
	}
	return appendDigits(out, l.negative, l.digits), size, nil
}

// appendDigits appends an integer, which is not zero if it is negative.
func appendDigits(out []byte, negative bool, digits []byte) []byte {
	var room [16]byte
	n := room[:0]
	for _, digit := range digits {
		n = multiplyAdd(n, 256, 10, int(digit-'0'))
	}
	major, tag := byte(majorUint), byte(tagBigUint)
	if negative {
		// CBOR stores -1-n.
		major, tag = majorNeg, tagBigNeg
		for i := range n {
			if n[i]--; n[i] != 0xff {
				break
			}
		}
		if n[len(n)-1] == 0 {
			n = n[:len(n)-1]
		}
	}
	slices.Reverse(n)
	if len(n) > 8 {
		return appendString(append(out, majorTag|tag), majorBytes, n)
	}
	var small uint64
	for _, b := range n {
		small = small<<8 | uint64(b)
	}
	return appendHead(out, major, small)
}
