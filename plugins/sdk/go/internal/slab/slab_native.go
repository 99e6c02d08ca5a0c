//go:build !wasm

package slab

// Take allocates every time outside Wasm, where tests run in parallel.
func Take(n int) []byte { return make([]byte, 0, n) }

// Keep returns b without its spare room.
func Keep(b []byte) []byte { return b[:len(b):len(b)] }
