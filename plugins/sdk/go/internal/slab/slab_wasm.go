package slab

const size = 32 << 10

// free is the unused end of the current slab. Wasm has one thread.
var free []byte

// Take returns an empty slice with room for at least n bytes, to be filled and
// passed to Keep.
func Take(n int) []byte {
	b := free
	free = nil
	if cap(b) <= n {
		b = make([]byte, 0, max(n, size))
	}
	return b
}

// Keep returns b without its spare room, which serves the next Take.
func Keep(b []byte) []byte {
	free = b[len(b):]
	return b[:len(b):len(b)]
}
