package plugin

import (
	"encoding/binary"
	"iter"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Record is a record on its way into a plugin or out of one. What comes out
// points into the guest's memory, and is valid until that instance is next called.
type Record struct {
	// Key is nil for the null key.
	Key, Value []byte
	Headers    Headers
	// Output and Status are set in replies only.
	Output []byte
	// Target is the topic that a processor chose, if any.
	Target    []byte
	Timestamp int64

	// Offset, StreamTime and Input describe the input that caused the record.
	// Input is the caller's own number for it. Replies inherit all three.
	Offset, StreamTime int64
	Input              int32

	// Cause is, in a reply, the index in the frame of the record that it answers.
	Cause uint16
	// RekeyedBy is for the caller to note who has changed the key. Replies inherit it.
	RekeyedBy uint16

	Parent uint16
	Kind   abi.Kind
	Event  abi.Event
	Status abi.Status
}

// SetBytes makes the value raw bytes, or null when value is nil.
func (r *Record) SetBytes(value []byte) {
	if r.Value, r.Kind = value, abi.KindBytes; value == nil {
		r.Kind = abi.KindNull
	}
}

// Headers is a record's headers in the layout of the ABI.
type Headers []byte

// Append adds a header. A nil value is null.
func (h Headers) Append(name string, value []byte) Headers {
	h = binary.LittleEndian.AppendUint32(h, uint32(len(name)))
	h = binary.LittleEndian.AppendUint32(h, spanLength(value))
	return append(append(h, name...), value...)
}

// All yields each name and value.
func (h Headers) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for name, value, rest, ok := h.cut(); ok && yield(name, value); name, value, rest, ok = rest.cut() {
		}
	}
}

func (h Headers) valid() (ok bool) {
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
	if h = h[8:]; valueLen < -1 || nameLen+max(valueLen, 0) > int64(len(h)) {
		return nil, nil, nil, false
	}
	if valueLen >= 0 {
		value = h[nameLen:][:valueLen]
	}
	return h[:nameLen], value, h[nameLen+max(valueLen, 0):], true
}

const nullLength = ^uint32(0)

func spanLength(data []byte) uint32 {
	if data == nil {
		return nullLength
	}
	return uint32(len(data))
}
