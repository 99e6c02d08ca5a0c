package topiclog

import (
	"encoding/binary"
	"iter"
)

// Headers is a record's headers in the layout of the ABI.
type Headers []byte

// Append adds a header. A nil value is null.
func (h Headers) Append(name string, value []byte) Headers {
	h = binary.LittleEndian.AppendUint32(h, uint32(len(name)))
	length := int32(len(value))
	if value == nil {
		length = -1
	}
	h = binary.LittleEndian.AppendUint32(h, uint32(length))
	return append(append(h, name...), value...)
}

// All yields each name and value.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for name, value, rest, ok := h.cut(); ok && yield(name, value); name, value, rest, ok = rest.cut() {
		}
	}
}

// Valid reports whether h is well-formed.
func (h Headers) Valid() (ok bool) {
	for ok = true; ok && len(h) > 0; {
		_, _, h, ok = h.cut()
	}
	return ok
}

func (h Headers) cut() (name, value []byte, rest Headers, ok bool) {
	if len(h) < 8 {
		return nil, nil, nil, false
	}
	nameLen, valueLen := int64(binary.LittleEndian.Uint32(h)), int64(int32(binary.LittleEndian.Uint32(h[4:])))
	h = h[8:]
	if valueLen < -1 || nameLen+max(valueLen, 0) > int64(len(h)) {
		return nil, nil, nil, false
	}
	if valueLen >= 0 {
		value = h[nameLen:][:valueLen]
	}
	return h[:nameLen], value, h[nameLen+max(valueLen, 0):], true
}
