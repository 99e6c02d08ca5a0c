package value

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// The common fields of a struct have a short name, and hold a boolean, a 64-bit
// number or short ASCII text. A run of them converts in one loop that calls
// nothing and moves whole words. The loop stops at anything else, errors included.

const (
	wordSize = 8
	// nonASCII has the top bit of each byte of a word.
	nonASCII = 0x8080808080808080
	// commonRoom bounds what writing one common field touches: two words of key,
	// a head, and short text.
	commonRoom = 2*wordSize + 1 + shortLimit
)

// commonField is what the loops need to know of a field.
type commonField struct {
	// op is opUnsupported unless the field is common.
	op op
	// key is the field's key padded with zeros, and mask covers its bytes.
	key, mask [2]uint64
}

func commonFieldOf(key []byte, p *plan) (c commonField) {
	var padded, mask [2 * wordSize]byte
	for i := range copy(padded[:], key) {
		mask[i] = 0xff
	}
	for i := range c.key {
		c.key[i] = binary.LittleEndian.Uint64(padded[i*wordSize:])
		c.mask[i] = binary.LittleEndian.Uint64(mask[i*wordSize:])
	}
	if len(key) <= len(padded) && (p.op == opString || p.op == opBool || p.size == 8 && (p.op == opInt || p.op == opFloat)) {
		c.op = p.op
	}
	return c
}

func byteAt(base unsafe.Pointer, at int) byte { return *(*byte)(unsafe.Add(base, at)) }

func loadWord(base unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[wordSize]byte)(unsafe.Add(base, at))[:])
}

func storeWord(base unsafe.Pointer, at int, word uint64) {
	binary.LittleEndian.PutUint64((*[wordSize]byte)(unsafe.Add(base, at))[:], word)
}

// wordUpTo is loadWord with zeros for the bytes beyond the word at last, which it
// does not touch. It repeats loadWord to stay small enough to inline.
func wordUpTo(last int, base unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[wordSize]byte)(unsafe.Add(base, min(at, last)))[:]) >> uint(8*max(at-last, 0))
}

// decodeCommon decodes fields[from:to] for as long as they come next among the
// count entries of a map, passing over entries that cannot be among names. It
// returns the position and number of the entries left, and the field it came to.
func (p *plan) decodeCommon(ptr unsafe.Pointer, data []byte, at, count, from, to int, names nameSet) (_, _, _ int) {
	base, end := unsafe.Pointer(unsafe.SliceData(data)), len(data)
	if end < wordSize || at < 0 {
		return at, count, from
	}
	lastWord := end - wordSize
	texts := slab.Take(p.textRoom)
	room, used := unsafe.Pointer(unsafe.SliceData(texts)), 0
	for ; count > 0 && from < to; count-- {
		key := wordUpTo(lastWord, base, at)
		keySize := int(byte(key) - majorText)
		start := at + 1 + keySize
		if keySize >= shortLimit || start >= end {
			break
		}
		first := byteAt(base, start)
		size := int(scalarSizes[first])
		if first == majorText|shortLimit && start+1 < end {
			size = 2 + int(byteAt(base, start+1))
		}
		next := start + size
		if size == 0 || next > end {
			break
		}
		f := &p.fields[from]
		if (key^f.common.key[0])&f.common.mask[0]|(wordUpTo(lastWord, base, at+wordSize)^f.common.key[1])&f.common.mask[1] != 0 {
			if names&nameBit(uint(keySize), byte(key>>8), byteAt(base, start-1)) != 0 {
				break
			}
			at = next
			continue
		}
		target := unsafe.Add(ptr, f.offset)
		if op := f.common.op; op == opInt && first < shortLimit {
			*(*uint64)(target) = uint64(first)
		} else if op == opInt && first < majorNeg || op == opFloat && first == cborFloat64 {
			arg := bits.ReverseBytes64(wordUpTo(lastWord, base, start+1)) >> (uint(8*(9-size)) % 64)
			if int64(arg) < 0 && op == opInt {
				break
			}
			*(*uint64)(target) = arg
		} else if op == opString && first-majorText < shortLimit && next >= wordSize {
			last := next - wordSize
			a, b, c := wordUpTo(last, base, start+1), wordUpTo(last, base, start+9), wordUpTo(last, base, start+17)
			if (a|b|c)&nonASCII != 0 {
				break
			}
			storeWord(room, used, a)
			storeWord(room, used+8, b)
			storeWord(room, used+16, c)
			*(*stringHeader)(target) = stringHeader{unsafe.Add(room, used), size - 1}
			used += size - 1
		} else if op == opBool && first|1 == cborTrue {
			*(*bool)(target) = first == cborTrue
		} else {
			break
		}
		at, from = next, from+1
	}
	slab.Keep(texts[:used])
	return at, count, from
}

// appendCommon appends fields for as long as they are common and out has room,
// and returns how many it took.
func appendCommon(out []byte, fields []fieldPlan, ptr unsafe.Pointer) ([]byte, int) {
	base, end, i := unsafe.Pointer(unsafe.SliceData(out)), len(out), 0
	for ; i < len(fields) && end+commonRoom <= cap(out); i++ {
		f := &fields[i]
		if f.omitEmpty {
			break
		}
		storeWord(base, end, f.common.key[0])
		storeWord(base, end+wordSize, f.common.key[1])
		source, at := unsafe.Add(ptr, f.offset), end+len(f.key)
		// What follows the first byte of the item is size bytes long.
		var first byte
		var size int
		if op := f.common.op; op == opInt {
			sign := *(*int64)(source) >> 63
			arg := uint64(*(*int64)(source) ^ sign)
			if arg < shortLimit {
				first = byte(arg)
			} else if arg <= math.MaxUint8 {
				first, size = 24, 1
			} else if arg <= math.MaxUint16 {
				first, size = 25, 2
			} else if arg <= math.MaxUint32 {
				first, size = 26, 4
			} else {
				first, size = 27, 8
			}
			first |= byte(sign) & majorNeg
			storeWord(base, at+1, bits.ReverseBytes64(arg<<(uint(64-8*size)%64)))
		} else if op == opString {
			text := (*stringHeader)(source).data
			size = (*stringHeader)(source).len
			var all uint64
			if size >= shortLimit {
				break
			} else if size >= wordSize {
				middle, last := size/2-wordSize/2, size-wordSize
				a, b, c := loadWord(text, 0), loadWord(text, middle), loadWord(text, last)
				storeWord(base, at+1, a)
				storeWord(base, at+1+middle, b)
				storeWord(base, at+1+last, c)
				all = a | b | c
			} else if size >= 4 {
				all = loadHalf(text, 0) | loadHalf(text, size-4)<<(uint(8*(size-4))%64)
				storeWord(base, at+1, all)
			} else if size > 0 {
				all = uint64(byteAt(text, 0)) | uint64(byteAt(text, size>>1))<<8 | uint64(byteAt(text, size-1))<<16
				storeWord(base, at+1, all)
			}
			if all&nonASCII != 0 {
				break
			}
			first = majorText | byte(size)
		} else if op == opFloat {
			first, size = cborFloat64, 8
			storeWord(base, at+1, bits.ReverseBytes64(*(*uint64)(source)))
		} else if op == opBool {
			first = cborFalse + *(*byte)(source)
		} else {
			break
		}
		*(*byte)(unsafe.Add(base, at)) = first
		end = at + 1 + size
	}
	return out[:end], i
}

func loadHalf(base unsafe.Pointer, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(base, at))[:]))
}
