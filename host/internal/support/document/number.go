package document

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/x448/float16"
)

// Converting between bases takes more than linear time, so the size of a number
// is bounded. maxNumberBytes holds every number of maxNumberDigits digits.
const (
	maxNumberDigits = 10_000
	maxNumberBytes  = 4153
	maxExponent     = 1e18 - 1
	// maxPointDigits is the most digits that a decimal prints after a point.
	maxPointDigits = 64
)

var (
	errBigInteger   = malformed("tag 2 or 3 does not hold bytes")
	errDecimal      = malformed("tag 4 does not hold [exponent, mantissa]")
	errNotFinite    = errors.New("a float that is NaN or infinite has no JSON form")
	errNumberTooBig = fmt.Errorf("a number has more than %d digits", maxNumberDigits)
	errExponent     = errors.New("a number's exponent has more than 18 digits")
)

// printInteger prints the integer, of any size, whose head is h.
func printInteger(dst []byte, h head, b []byte) (out, rest []byte, err error) {
	switch {
	case h.major == majorUnsigned:
		return strconv.AppendUint(dst, h.arg, 10), b, nil
	case h.major == majorNegative && h.arg == math.MaxUint64:
		return append(dst, "-18446744073709551616"...), b, nil
	case h.major == majorNegative:
		return strconv.AppendUint(append(dst, '-'), h.arg+1, 10), b, nil
	case h.major != majorTag || h.arg == tagDecimal:
		return nil, nil, errDecimal
	}
	content, b, err := readHead(b)
	if err != nil {
		return nil, nil, err
	}
	if content.major != majorBytes {
		return nil, nil, errBigInteger
	}
	magnitude := bytes.TrimLeft(b[:content.arg], "\x00")
	if len(magnitude) > maxNumberBytes {
		return nil, nil, errNumberTooBig
	}
	n := new(big.Int).SetBytes(magnitude)
	if h.arg == tagBigNegative {
		n.Not(n)
	}
	return n.Append(dst, 10), b[content.arg:], nil
}

// printDecimal prints the content of tag 4.
func printDecimal(dst, b []byte) (out, rest []byte, err error) {
	pair, b, err := readHead(b)
	if err != nil {
		return nil, nil, err
	}
	if pair.major != majorArray || pair.arg != 2 {
		return nil, nil, errDecimal
	}
	exponent, b, err := readHead(b)
	if err != nil {
		return nil, nil, err
	}
	if exponent.major > majorNegative {
		return nil, nil, errDecimal
	}
	mantissa, b, err := readItemHead(b)
	if err != nil {
		return nil, nil, err
	}
	start := len(dst)
	if dst, b, err = printInteger(dst, mantissa, b); err != nil {
		return nil, nil, err
	}
	switch {
	case exponent.major == majorUnsigned && exponent.arg == 0:
		return dst, b, nil
	case exponent.major == majorNegative && exponent.arg < maxPointDigits:
		return insertPoint(dst, start, int(exponent.arg)+1), b, nil
	}
	return printInteger(append(dst, 'e'), exponent, b)
}

// insertPoint divides the integer printed at dst[start:] by 10^places.
func insertPoint(dst []byte, start, places int) []byte {
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= places {
		dst = insertByte(dst, start, '0')
	}
	return insertByte(dst, len(dst)-places, '.')
}

func insertByte(dst []byte, at int, c byte) []byte {
	dst = append(dst, 0)
	copy(dst[at+1:], dst[at:])
	dst[at] = c
	return dst
}

func (h head) float() (value float64, ok bool) {
	if h.major != majorSimple {
		return 0, false
	}
	switch h.info {
	case simpleFloat16:
		return float64(float16.Frombits(uint16(h.arg)).Float32()), true
	case simpleFloat32:
		return float64(math.Float32frombits(uint32(h.arg))), true
	case simpleFloat64:
		return math.Float64frombits(h.arg), true
	}
	return 0, false
}

// printFloat prints a finite f as ECMAScript does, but keeps the sign of zero.
func printFloat(dst []byte, f float64) []byte {
	if size := math.Abs(f); size == 0 || (size >= 1e-6 && size < 1e21) {
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if n := len(dst); dst[n-4] == 'e' && dst[n-2] == '0' {
		return append(dst[:n-2], dst[n-1])
	}
	return dst
}

// encodeNumber encodes a well-formed JSON number without changing its value.
func encodeNumber(dst, text []byte) ([]byte, error) {
	if !bytes.ContainsAny(text, ".eE") && string(text) != "-0" {
		return encodeInteger(dst, text)
	}
	var scratch [32]byte
	f, err := strconv.ParseFloat(string(text), 64)
	if err == nil && bytes.Equal(printFloat(scratch[:0], f), text) {
		return encodeFloat(dst, f), nil
	}
	var exponent int64
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		if exponent, err = strconv.ParseInt(string(text[at+1:]), 10, 64); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return nil, errExponent
		}
		text = text[:at]
	}
	if text[0] == '-' && len(bytes.Trim(text[1:], "0.")) == 0 {
		// A mantissa has no negative zero.
		return encodeFloat(dst, math.Copysign(0, -1)), nil
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	dst = appendHead(appendHead(dst, majorTag, tagDecimal), majorArray, 2)
	dst = encodeInt64(dst, exponent-int64(len(fraction)))
	return encodeInteger(dst, append(append(scratch[:0], whole...), fraction...))
}

func encodeFloat(dst []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, majorSimple<<5|simpleFloat64), math.Float64bits(f))
}

func encodeInt64(dst []byte, n int64) []byte {
	if n < 0 {
		return appendHead(dst, majorNegative, uint64(^n))
	}
	return appendHead(dst, majorUnsigned, uint64(n))
}

func encodeInteger(dst, text []byte) ([]byte, error) {
	if len(bytes.TrimLeft(text, "-0")) > maxNumberDigits {
		return nil, errNumberTooBig
	}
	if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return encodeInt64(dst, n), nil
	}
	n, _ := new(big.Int).SetString(string(text), 10)
	major, tag := majorUnsigned, uint64(tagBigUnsigned)
	if n.Sign() < 0 {
		major, tag = majorNegative, tagBigNegative
		n.Not(n)
	}
	if n.IsUint64() {
		return appendHead(dst, major, n.Uint64()), nil
	}
	magnitude := n.Bytes()
	dst = appendHead(appendHead(dst, majorTag, tag), majorBytes, uint64(len(magnitude)))
	return append(dst, magnitude...), nil
}
