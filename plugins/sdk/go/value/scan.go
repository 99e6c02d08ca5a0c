package value

import (
	"encoding/binary"
	"unicode/utf8"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// In Go's Wasm, a call or a turn of a loop costs more than the work in it. The
// shortcuts here make few of either, and leave every unusual case to cbor.go.

// nameSet is a Bloom filter of names, by their length and first byte.
type nameSet uint64

func nameSetOf(name string) nameSet {
	if name == "" {
		return ^nameSet(0)
	}
	return nameBit(uint(len(name)), name[0])
}

func nameBit(size uint, first byte) nameSet { return 1 << ((size*11 + uint(first)) % 64) }

// seek passes over fields of a map that cannot be among names, and returns the
// position and number of the fields left. It may stop early.
func seek(data []byte, at, count int, names nameSet) (next, left int) {
	base, end := unsafe.Pointer(unsafe.SliceData(data)), uint(len(data))
	pos := uint(at)
	for ; count > 0 && pos < end; count-- {
		size := uint(*(*byte)(unsafe.Add(base, pos)) - majorText)
		start := pos + 1 + size
		// The last test covers the three bytes that are read next.
		if size >= shortLimit || start+1 >= end || names&nameBit(size, *(*byte)(unsafe.Add(base, pos+1))) != 0 {
			break
		}
		first := *(*byte)(unsafe.Add(base, start))
		size = uint(scalarSizes[first])
		if first == majorText|shortLimit {
			size = 2 + uint(*(*byte)(unsafe.Add(base, start+1)))
		}
		if size == 0 || start+size > end {
			break
		}
		pos = start + size
	}
	return int(pos), count
}

// shortSize is the most bytes that ends covers.
const shortSize = 16

// ends returns two words which, overlapping, hold every byte of a short b.
func ends(b []byte) (head, tail uint64) {
	if n := len(b); n >= 8 {
		return binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])
	} else if n >= 4 {
		return uint64(binary.LittleEndian.Uint32(b)), uint64(binary.LittleEndian.Uint32(b[n-4:]))
	} else if n > 0 {
		return uint64(b[0]) | uint64(b[n/2])<<8, uint64(b[n-1])
	}
	return 0, 0
}

// isText reports whether b is UTF-8.
func isText(b []byte) bool {
	head, tail := ends(b)
	return len(b) <= shortSize && (head|tail)&0x8080808080808080 == 0 || utf8.Valid(b)
}

// decodeCommon decodes the field that data begins with into its struct, if it is
// f and of a common kind. It returns the field's size, or else 0.
func (f *fieldPlan) decodeCommon(structure unsafe.Pointer, data []byte) int {
	at := len(f.key)
	if at > shortSize || at >= len(data) {
		return 0
	}
	if head, tail := ends(data[:at]); head != f.keyHead || tail != f.keyTail {
		return 0
	}
	first, rest, ptr := data[at], data[at+1:], unsafe.Add(structure, f.offset)
	switch p := f.plan; {
	case p.op == opString:
		if size := int(first - majorText); size < shortLimit && size <= len(rest) && isText(rest[:size]) {
			*(*string)(ptr) = slab.String(rest[:size])
			return at + 1 + size
		}
	case p.size != 8:
	case p.op == opFloat && first == cborFloat64 && len(rest) >= 8:
		*(*uint64)(ptr) = binary.BigEndian.Uint64(rest)
		return at + 9
	case p.op == opInt && first < shortLimit:
		*(*uint64)(ptr) = uint64(first)
		return at + 1
	case p.op == opInt && first < majorNeg:
		if _, n, end := readItem(data, at); end > 0 && int64(n) >= 0 {
			*(*uint64)(ptr) = n
			return end
		}
	}
	return 0
}
