package guard

import (
	"encoding/binary"
	"fmt"
)

// A reader decodes part of a module. After its first failure it keeps that error and has no more data, so that callers
// can decode freely and check the error once.
type reader struct {
	data []byte // the module up to the end of this part, so pos is a file offset
	pos  int
	err  error
}

func (r *reader) more() bool { return r.pos < len(r.data) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) malformed(what string) {
	if r.err == nil {
		r.fail(fmt.Errorf("%w: %s at byte %d; rebuild the plugin, or copy it again", ErrInvalid, what, r.pos))
	}
}

func (r *reader) unsupported(feature string) {
	r.fail(fmt.Errorf("the module uses %s (at byte %d); plugins are WebAssembly 2.0, so build it without that feature", feature, r.pos))
}

func (r *reader) atMost(n, limit int, what string) {
	if n > limit {
		r.fail(fmt.Errorf("the module has %d %s, and the sandbox allows %d; build it with optimisation, or split it", n, what, limit))
	}
}

func (r *reader) byte() byte {
	if r.pos >= len(r.data) {
		r.malformed("unexpected end")
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.malformed("integer too large")
			return 0
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

// signed reads a signed integer of at most size bytes.
func (r *reader) signed(size int) int64 {
	var value int64
	for shift := 0; shift < 7*size; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			if b&0x40 != 0 {
				value |= -1 << (shift + 7)
			}
			return value
		}
	}
	r.malformed("integer too long")
	return 0
}

// index reads an index into an index space of the given size. The guard appends to most index spaces, so an unchecked
// index could let the module reach the guard's own state.
func (r *reader) index(size int, space string) int {
	i := r.u32()
	if uint64(i) >= uint64(size) {
		r.malformed(fmt.Sprintf("unknown %s %d", space, i))
		return 0
	}
	return int(i)
}

// length reads the length of a vector whose items take a byte or more.
func (r *reader) length() int {
	n := r.u32()
	if uint64(n) > uint64(len(r.data)-r.pos) {
		r.malformed("unexpected end")
		return 0
	}
	return int(n)
}

// each calls item for every item of a vector, until the reader fails.
func (r *reader) each(limit int, what string, item func()) {
	n := r.length()
	r.atMost(n, limit, what)
	for ; n > 0 && r.err == nil; n-- {
		item()
	}
}

func (r *reader) skip(n int) {
	if n > len(r.data)-r.pos {
		r.malformed("unexpected end")
		return
	}
	r.pos += n
}

// part reads a size and returns a reader of that many bytes.
func (r *reader) part() reader {
	n := r.length()
	r.pos += n
	return reader{data: r.data[:r.pos], pos: r.pos - n}
}

func (r *reader) rest() []byte { return r.data[r.pos:] }

func (r *reader) name() string {
	part := r.part()
	return string(part.rest())
}

func (r *reader) valueType() byte {
	t := r.byte()
	switch {
	case t >= typeV128 && t <= typeI32, t == typeFuncref, t == typeExternref:
	case t >= 0x63 && t <= 0x74:
		r.unsupported("typed references or garbage collection")
	default:
		r.malformed("unknown value type")
	}
	return t
}

func appendUnsigned(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }

func appendSigned(out []byte, n int) []byte {
	for n < -0x40 || n >= 0x40 {
		out = append(out, byte(n)|0x80)
		n >>= 7
	}
	return append(out, byte(n)&0x7f)
}

func appendSized[T string | []byte](out []byte, data T) []byte {
	return append(appendUnsigned(out, len(data)), data...)
}
