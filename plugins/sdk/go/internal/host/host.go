// Package host makes the ABI's host calls: to the real host in Wasm, and to a
// fake one elsewhere.
package host

import "github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"

// Table is a store or a global of the node.
type Table struct {
	Index  int32
	Global bool
}

// Entry is one entry of a table.
type Entry struct {
	Key   []byte
	Value value.Value
}

// The ABI's kinds of value.
const (
	KindNull = iota
	KindBytes
	KindDocument
)

// KindOf returns the ABI's kind of v.
func KindOf(v value.Value) uint8 {
	if v.IsNone() {
		return KindNull
	}
	if v.IsRaw() {
		return KindBytes
	}
	return KindDocument
}

// ValueOf returns the value with that kind and data.
func ValueOf(kind uint8, data []byte) value.Value {
	if kind == KindDocument {
		return value.Document(data)
	}
	if kind == KindBytes {
		return value.Raw(data)
	}
	return value.Value{}
}
