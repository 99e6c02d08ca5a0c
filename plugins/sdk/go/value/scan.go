package value

import (
	"encoding/binary"
	"unicode/utf8"
	"unsafe"
)

// In Go's Wasm, a call or a turn of a loop costs more than the work in it. The
// shortcuts here make few of either, and leave every unusual case to cbor.go.

// nameSet is a Bloom filter of names, by their length and their first and last bytes.
type nameSet uint64

const anyName = ^nameSet(0)

func nameSetOf(name string) nameSet {
	if name == "" {
		return anyName
	}
	return nameBit(uint(len(name)), name[0], name[len(name)-1])
}

func nameBit(size uint, first, last byte) nameSet {
	return 1 << ((size*11 + uint(first) + uint(last)*5) % 64)
}

// seek passes over fields of a map that cannot be among names, and returns the
// position and number of the fields left. It may stop early.
func seek(data []byte, at, count int, names nameSet) (next, left int) {
	base, end := unsafe.Pointer(unsafe.SliceData(data)), len(data)
	for ; count > 0 && uint(at) < uint(end); count-- {
		size := int(byteAt(base, at) - majorText)
		start := at + 1 + size
		// The second test covers the bytes that are read next.
		if size >= shortLimit || start+1 >= end || names&nameBit(uint(size), byteAt(base, at+1), byteAt(base, start-1)) != 0 {
			break
		}
		first := byteAt(base, start)
		size = int(scalarSizes[first])
		if first == majorText|shortLimit {
			size = 2 + int(byteAt(base, start+1))
		}
		if size == 0 || start+size > end {
			break
		}
		at = start + size
	}
	return at, count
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
	return len(b) <= shortSize && (head|tail)&nonASCII == 0 || utf8.Valid(b)
}
