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
	// commonWindow is the most bytes that one run of decodeCommon reads.
	commonWindow = 256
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

// decodeCommon decodes fields[from:to] for as long as they come next among the
// count entries of a map, passing over entries that cannot be among names. It
// returns the position and number of the entries left, and the field it came to.
func (p *plan) decodeCommon(ptr unsafe.Pointer, data []byte, begin, count, from, to int, names nameSet) (_, _, _ int) {
	if uint(begin) >= uint(len(data)) {
		return begin, count, from
	}
	// It reads a copy in the slab's spare room, where a word may reach past the end.
	texts := slab.Take(p.textRoom + commonWindow + 2*wordSize)
	end := copy(texts[p.textRoom:p.textRoom+commonWindow], data[begin:])
	room, used := unsafe.Pointer(unsafe.SliceData(texts)), 0
	base, at := unsafe.Add(room, p.textRoom), 0
	for ; count > 0 && from < to; count-- {
		key := loadWord(base, at)
		keySize := int(byte(key) - majorText)
		start := at + 1 + keySize
		if keySize >= shortLimit || start >= end {
			break
		}
		item := loadWord(base, start)
		first := byte(item)
		size := int(scalarSizes[first])
		if first == majorText|shortLimit {
			size = 2 + int(byte(item>>8))
		}
		next := start + size
		if size == 0 || next > end {
			break
		}
		f := &p.fields[from]
		if (key^f.common.key[0])&f.common.mask[0] != 0 || keySize >= wordSize && (loadWord(base, at+wordSize)^f.common.key[1])&f.common.mask[1] != 0 {
			if names&nameBit(uint(keySize), byte(key>>8), byteAt(base, start-1)) != 0 {
				break
			}
			at = next
			continue
		}
		target := unsafe.Add(ptr, f.offset)
		if op := f.common.op; op == opInt && first < shortLimit {
			*(*uint64)(target) = uint64(first)
		} else if op == opInt && size <= 5 && first < majorNeg {
			*(*uint64)(target) = (item<<16&0xff000000 | item&0xff0000 | item>>16&0xff00 | item>>32&0xff) >> (uint(8*(5-size)) % 64)
		} else if op == opInt && first < majorNeg || op == opFloat && first == cborFloat64 {
			arg := bits.ReverseBytes64(loadWord(base, start+1))
			if int64(arg) < 0 && op == opInt {
				break
			}
			*(*uint64)(target) = arg
		} else if op == opString && first-majorText < shortLimit {
			all := item >> 8
			if size > wordSize {
				middle, last := (size-1-wordSize)>>1, size-1-wordSize
				a, b, c := loadWord(base, start+1), loadWord(base, start+1+middle), loadWord(base, start+1+last)
				storeWord(room, used+last, c)
				storeWord(room, used+middle, b)
				storeWord(room, used, a)
				all = a | b | c
			} else {
				all &= 1<<(uint(8*(size-1))%64) - 1
				storeWord(room, used, all)
			}
			if all&nonASCII != 0 {
				break
			}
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
	return begin + at, count, from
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
