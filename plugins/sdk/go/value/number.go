package value

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// Number is a number of any size and precision, written as in JSON.
type Number string

// maxPointDigits is the most decimals that print with a point.
const maxPointDigits = 64

func floatOf(first byte, bits uint64) float64 {
	switch first {
	case cborFloat64:
		return math.Float64frombits(bits)
	case cborFloat32:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return halfFloat(uint16(bits))
}

func halfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	f := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		f = math.Inf(1)
	case exponent == 0x1f:
		f = math.NaN()
	}
	return math.Copysign(f, float64(int16(bits)))
}

// readFloat returns the float nearest to the number at a position.
func readFloat(data []byte, at int) (float64, int, *Error) {
	first, arg, next := readItem(data, at)
	switch {
	case first&majorMask == majorUint:
		return float64(arg), next, nil
	case first&majorMask == majorNeg && arg < math.MaxUint64:
		return -float64(arg + 1), next, nil
	case first >= cborFloat16 && first <= cborFloat64:
		return floatOf(first, arg), next, nil
	case first&majorMask == majorTag && arg == tagDecimal:
		// Prices such as 12.50 are decimals. One division rounds them correctly
		// while both operands are exact.
		exponent, next := readExponent(data, next)
		first, mantissa, next := readItem(data, next)
		if first&majorMask == majorUint && mantissa < 1<<53 && exponent < 0 && exponent >= -22 {
			return float64(mantissa) / math.Pow10(int(-exponent)), next, nil
		}
	}
	text, next, fault := printNumber(nil, data, at)
	if fault != nil {
		return 0, -1, fault
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return 0, -1, problem(string(text) + " does not fit a float")
	}
	return f, next, nil
}

// readWhole returns the number at a position, in whatever form it is written,
// if it is whole and its magnitude fits 64 bits.
func readWhole(data []byte, at int) (magnitude uint64, negative bool, next int, fault *Error) {
	first, arg, next := readItem(data, at)
	switch {
	case first&majorMask == majorUint:
		return arg, false, next, nil
	case first&majorMask == majorNeg && arg < math.MaxUint64:
		return arg + 1, true, next, nil
	}
	text, next, fault := printNumber(nil, data, at)
	if fault != nil {
		return 0, false, -1, fault
	}
	d, _ := scanNumber(text, nil)
	digits := bytes.TrimRight(d.digits, "0")
	if len(digits) == 0 {
		return 0, false, next, nil
	}
	if zeros := d.exponent + int64(len(d.digits)-len(digits)); zeros >= 0 && zeros < 20 {
		digits = append(digits, bytes.Repeat([]byte{'0'}, int(zeros))...)
		if magnitude, err := strconv.ParseUint(string(digits), 10, 64); err == nil {
			return magnitude, d.negative, next, nil
		}
	}
	return 0, false, -1, problem(string(text) + " is not a whole number of at most 64 bits")
}

// readExponent reads up to the mantissa of a decimal whose tag has been read.
func readExponent(data []byte, at int) (exponent int64, next int) {
	if first, count, next := readItem(data, at); first&majorMask == majorArray && count == 2 {
		switch first, arg, next := readItem(data, next); {
		case arg > math.MaxInt64:
		case first&majorMask == majorUint:
			return int64(arg), next
		case first&majorMask == majorNeg:
			return ^int64(arg), next
		}
	}
	return 0, -1
}

// printNumber appends the number at a position as JSON.
func printNumber(out, data []byte, at int) ([]byte, int, *Error) {
	first, arg, next := readItem(data, at)
	switch kind := kindOf(first, arg); kind {
	case KindInt:
		out, next = printInteger(out, data, at)
	case KindDecimal:
		out, next = printDecimal(out, data, next)
	case KindFloat:
		f := floatOf(first, arg)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			return out, -1, problem("a float is not finite")
		}
		out = printFloat(out, f)
	default:
		return out, -1, mismatch("a number", kind)
	}
	if next < 0 {
		return out, -1, broken()
	}
	return out, next, nil
}

func printInteger(out, data []byte, at int) ([]byte, int) {
	first, arg, at := readItem(data, at)
	switch major := first & majorMask; {
	case major == majorUint:
		return strconv.AppendUint(out, arg, 10), at
	case major == majorNeg && arg == math.MaxUint64:
		return append(out, "-18446744073709551616"...), at
	case major == majorNeg:
		return strconv.AppendUint(append(out, '-'), arg+1, 10), at
	case major != majorTag || arg == tagDecimal:
		return out, -1
	}
	first, size, at := readItem(data, at)
	if first&majorMask != majorBytes {
		return out, -1
	}
	digits := []byte{0}
	for _, b := range data[at : at+int(size)] {
		digits = multiplyAdd(digits, 10, 256, int(b))
	}
	if arg == tagBigNeg {
		out, digits = append(out, '-'), multiplyAdd(digits, 10, 1, 1)
	}
	for _, digit := range slices.Backward(digits) {
		out = append(out, '0'+digit)
	}
	return out, at + int(size)
}

// multiplyAdd returns n*factor + carry, for digits in base with the lowest
// first. It spares every module the size of math/big.
func multiplyAdd(n []byte, base, factor, carry int) []byte {
	for i, digit := range n {
		carry += int(digit) * factor
		n[i], carry = byte(carry%base), carry/base
	}
	for ; carry > 0; carry /= base {
		n = append(n, byte(carry%base))
	}
	return n
}

func printDecimal(out, data []byte, at int) ([]byte, int) {
	exponent, at := readExponent(data, at)
	start := len(out)
	out, at = printInteger(out, data, at)
	switch {
	case at < 0 || exponent == 0:
		return out, at
	case exponent > 0 || exponent < -maxPointDigits:
		return strconv.AppendInt(append(out, 'e'), exponent, 10), at
	}
	if out[start] == '-' {
		start++
	}
	for len(out)-start <= int(-exponent) {
		out = slices.Insert(out, start, '0')
	}
	return slices.Insert(out, len(out)+int(exponent), '.'), at
}

// printFloat follows ECMAScript, but keeps the sign of zero.
func printFloat(out []byte, f float64) []byte {
	if size := math.Abs(f); size == 0 || size >= 1e-6 && size < 1e21 {
		return strconv.AppendFloat(out, f, 'f', -1, 64)
	}
	out = strconv.AppendFloat(out, f, 'e', -1, 64)
	if n := len(out); string(out[n-4:n-1]) == "e-0" {
		return append(out[:n-2], out[n-1])
	}
	return out
}
