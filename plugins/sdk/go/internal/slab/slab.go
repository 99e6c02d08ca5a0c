// Package slab carves small byte slices out of large allocations. Nothing is
// ever reused, so a slice is valid for as long as anything refers to it.
package slab

import "unsafe"

// Clone returns a copy of b that is not nil.
func Clone(b []byte) []byte {
	return Keep(append(Take(len(b)), b...))
}

// String returns a copy of b.
func String(b []byte) string {
	b = Keep(append(Take(len(b)), b...))
	return unsafe.String(unsafe.SliceData(b), len(b))
}
