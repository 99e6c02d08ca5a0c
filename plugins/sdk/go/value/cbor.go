package value

import (
	"encoding/binary"
	"math"
)

// A position in a document is an index, or -1 once the document has proved
// malformed. Every reader here accepts -1 and returns it, so callers check once.

const (
	majorMask  = 0xe0
	majorUint  = 0x00
	majorNeg   = 0x20
	majorBytes = 0x40
	majorText  = 0x60
	majorArray = 0x80
	majorMap   = 0xa0
	majorTag   = 0xc0

	cborFalse   = 0xf4
	cborTrue    = 0xf5
	cborNull    = 0xf6
	cborFloat16 = 0xf9
	cborFloat32 = 0xfa
	cborFloat64 = 0xfb
	cborInvalid = 0xff

	tagBigUint = 2
	tagBigNeg  = 3
	tagDecimal = 4

	// An argument below this is held in the head's first byte.
	shortLimit = 24
	maxDepth   = 128
)

// readItem reads the head of the item at a position, passing over unknown tags.
// The length of a string, array or map is known not to exceed the bytes left.
func readItem(data []byte, at int) (first byte, arg uint64, next int) {
	for uint(at) < uint(len(data)) {
		first = data[at]
		at++
		arg = uint64(first &^ majorMask)
		if arg >= shortLimit {
			rest := data[at:]
			switch {
			case arg == 24 && len(rest) >= 1:
				arg, at = uint64(rest[0]), at+1
			case arg == 25 && len(rest) >= 2:
				arg, at = uint64(binary.BigEndian.Uint16(rest)), at+2
			case arg == 26 && len(rest) >= 4:
				arg, at = uint64(binary.BigEndian.Uint32(rest)), at+4
			case arg == 27 && len(rest) >= 8:
				arg, at = binary.BigEndian.Uint64(rest), at+8
			default:
				return cborInvalid, 0, -1
			}
		}
		if first >= majorBytes && first < majorTag && arg > uint64(len(data)-at) {
			break
		}
		if first&majorMask != majorTag || arg-tagBigUint <= tagDecimal-tagBigUint {
			return first, arg, at
		}
	}
	return cborInvalid, 0, -1
}

// readName reads a map's key. It handles short keys itself, because in Wasm a
// call costs more than the work.
func readName(data []byte, at int) (name []byte, next int) {
	if uint(at) < uint(len(data)) {
		if size := int(data[at] - majorText); size < shortLimit && size < len(data)-at {
			return data[at+1 : at+1+size], at + 1 + size
		}
	}
	first, size, at := readItem(data, at)
	if first&majorMask != majorText {
		return nil, -1
	}
	return data[at : at+int(size)], at + int(size)
}

// skip returns the position after the item at a position.
func skip(data []byte, at int) int {
	for pending := 1; pending > 0; pending-- {
		if uint(at) >= uint(len(data)) {
			return -1
		}
		if size := int(scalarSizes[data[at]]); size > 0 {
			at += size
			continue
		}
		var first byte
		var arg uint64
		first, arg, at = readItem(data, at)
		switch first & majorMask {
		case majorBytes, majorText:
			at += int(arg)
		case majorArray:
			pending += int(arg)
		case majorMap:
			pending += 2 * int(arg)
		case majorTag:
			pending++
		}
	}
	if at > len(data) {
		return -1
	}
	return at
}

// scalarSizes holds the size of each item that its first byte reveals, else 0.
var scalarSizes = func() (sizes [256]uint8) {
	for arg := range uint8(shortLimit) {
		sizes[majorUint|arg], sizes[majorNeg|arg] = 1, 1
		sizes[majorBytes|arg], sizes[majorText|arg] = 1+arg, 1+arg
	}
	for i, size := range [...]uint8{2, 3, 5, 9} {
		sizes[majorUint+shortLimit+i], sizes[majorNeg+shortLimit+i] = size, size
	}
	sizes[cborFalse], sizes[cborTrue], sizes[cborNull] = 1, 1, 1
	sizes[cborFloat16], sizes[cborFloat32], sizes[cborFloat64] = 3, 5, 9
	return sizes
}()

func kindOf(first byte, arg uint64) Kind {
	switch first & majorMask {
	case majorUint, majorNeg:
		return KindInt
	case majorBytes:
		return KindBytes
	case majorText:
		return KindText
	case majorArray:
		return KindArray
	case majorMap:
		return KindMap
	case majorTag:
		if arg == tagDecimal {
			return KindDecimal
		}
		return KindInt
	}
	switch first {
	case cborFalse, cborTrue:
		return KindBool
	case cborNull:
		return KindNull
	case cborFloat16, cborFloat32, cborFloat64:
		return KindFloat
	}
	return KindMalformed
}

func appendHead(out []byte, major byte, arg uint64) []byte {
	switch {
	case arg < shortLimit:
		return append(out, major|byte(arg))
	case arg <= math.MaxUint8:
		return append(out, major|24, byte(arg))
	case arg <= math.MaxUint16:
		return binary.BigEndian.AppendUint16(append(out, major|25), uint16(arg))
	case arg <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(out, major|26), uint32(arg))
	}
	return binary.BigEndian.AppendUint64(append(out, major|27), arg)
}

// setCount completes the one-byte head at out[at] of an array or map, once its
// length is known. A long length moves what follows.
func setCount(out []byte, at, count int) []byte {
	if count < shortLimit {
		out[at] |= byte(count)
		return out
	}
	var room [9]byte
	head := appendHead(room[:0], out[at], uint64(count))
	out = append(out, head[1:]...)
	copy(out[at+len(head):], out[at+1:])
	copy(out[at:], head)
	return out
}

func appendString[S string | []byte](out []byte, major byte, s S) []byte {
	return append(appendHead(out, major, uint64(len(s))), s...)
}

func appendInt(out []byte, n int64) []byte {
	if n < 0 {
		return appendHead(out, majorNeg, uint64(^n))
	}
	return appendHead(out, majorUint, uint64(n))
}

func appendFloat(out []byte, f float64) []byte {
	return binary.BigEndian.AppendUint64(append(out, cborFloat64), math.Float64bits(f))
}
