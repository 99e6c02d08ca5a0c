package plugin

import (
	"encoding/binary"
	"iter"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// Headers is a record's headers, in the ABI's encoding. Nil is none. Names may
// repeat, order is kept, and a nil value is null.
type Headers []byte

const headerSizes = 8

// first splits off the first header.
func (h Headers) first() (name, value []byte, rest Headers) {
	end := headerSizes + int(binary.LittleEndian.Uint32(h))
	name = h[headerSizes:end]
	if size := int(int32(binary.LittleEndian.Uint32(h[4:]))); size >= 0 {
		value, end = h[end:end+size:end+size], end+size
	}
	return name, value, h[end:]
}

// Get returns the value of the last header called name, as Kafka's clients do.
func (h Headers) Get(name string) (value []byte, ok bool) {
	for len(h) > 0 {
		key, data, rest := h.first()
		if string(key) == name {
			value, ok = data, true
		}
		h = rest
	}
	return value, ok
}

// All yields the name and value of each header.
func (h Headers) All() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for left := h; len(left) > 0; {
			name, value, rest := left.first()
			if !yield(slab.String(name), value) {
				return
			}
			left = rest
		}
	}
}

// With returns a copy of h with one more header at the end.
func (h Headers) With(name string, value []byte) Headers {
	size := int32(len(value))
	if value == nil {
		size = -1
	}
	out := append(slab.Take(len(h)+headerSizes+len(name)+len(value)), h...)
	out = binary.LittleEndian.AppendUint32(out, uint32(len(name)))
	out = binary.LittleEndian.AppendUint32(out, uint32(size))
	return slab.Keep(append(append(out, name...), value...))
}

// Without returns a copy of h that has no header called name.
func (h Headers) Without(name string) Headers {
	out := slab.Take(len(h))
	for len(h) > 0 {
		key, _, rest := h.first()
		if string(key) != name {
			out = append(out, h[:len(h)-len(rest)]...)
		}
		h = rest
	}
	return slab.Keep(out)
}
