// Package value reads and builds the values of records and stores.
//
// A [Value] is nothing (a tombstone), raw bytes, or a document: the structured
// data that a format such as json or avro makes. Documents are read in place,
// with [Value.Get] or [Value.Decode], and built with [Encode] or [With].
//
// # Go types
//
// Booleans, numbers, strings, []byte, slices, arrays, pointers, structs and maps
// with string keys convert as you would expect. A [Value] holds any part of a
// document as it is, a [Number] any number exactly, and [Fields] a map in order.
// A time.Duration is text such as "90s" or "7d", and so is any type that has
// MarshalText and UnmarshalText, such as time.Time. An empty interface receives
// nil, bool, int64, float64, Number, string, []byte, []any or map[string]any.
//
// A struct field is named by its doc tag, else its json tag, else its Go name:
//
//	ID    string `doc:"id,required"`    // absent or null is an error
//	Note  string `doc:"note,omitempty"` // left out when zero or empty
//	Cache []int  `doc:"-"`              // ignored
//
// The fields of an untagged embedded struct count as the outer struct's own. An
// untagged embedded pointer to a struct is an error.
//
// Structs of booleans, numbers, strings, Values and other such structs convert
// without an allocation of their own. Where a map repeats a name, the first counts.
package value

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// Value is nothing, raw bytes or a document. The zero Value is nothing: a
// tombstone, or what a look-up did not find.
//
// A Value refers to its bytes and never changes them. One that is part of a
// record lasts only as long as that record.
type Value struct {
	data []byte
	form form
}

type form uint8

const (
	formNone form = iota
	formRaw
	formDocument
)

// Kind is what a Value holds.
type Kind uint8

// The kinds. All from KindNull on are documents.
const (
	KindNone Kind = iota
	KindRaw
	KindNull // the document null, which is not a tombstone
	KindBool
	KindInt // of any size
	KindFloat
	KindDecimal
	KindText
	KindBytes
	KindArray
	KindMap
	KindMalformed
)

var kindNames = [...]string{"nothing", "raw bytes", "null", "a boolean", "an integer", "a float", "a decimal",
	"text", "bytes", "an array", "a map", "a malformed document"}

// String describes the kind for a message, as in "an integer".
func (k Kind) String() string {
	return kindNames[min(k, KindMalformed)]
}

// malformed stands for what could not be read, so that look-ups can be chained.
var malformed = Document([]byte{0xff})

// Raw returns b as a value that is not a document.
func Raw(b []byte) Value { return Value{b, formRaw} }

// Document returns the document that cbor encodes. It is checked as it is read.
func Document(cbor []byte) Value { return Value{cbor, formDocument} }

// IsNone reports whether v is nothing.
func (v Value) IsNone() bool { return v.form == formNone }

// IsRaw reports whether v is raw bytes.
func (v Value) IsRaw() bool { return v.form == formRaw }

// Data returns the bytes of a raw value, or the CBOR of a document.
func (v Value) Data() []byte { return v.data }

// Clone returns a copy of v that outlasts the record which v is part of.
func (v Value) Clone() Value {
	if v.form == formNone {
		return v
	}
	return Value{slab.Clone(v.data), v.form}
}

// Kind returns what v holds, judging by its first bytes.
func (v Value) Kind() Kind {
	if v.form != formDocument {
		return Kind(v.form)
	}
	first, arg, _ := readItem(v.data, 0)
	return kindOf(first, arg)
}

// Get returns the field of a map, or nothing if v has no such field. If v is raw
// or malformed, the result is malformed, and reading it gives an error.
func (v Value) Get(name string) Value {
	if v.form == formNone {
		return v
	}
	first, count, at := readItem(v.data, 0)
	if v.form == formRaw || at < 0 {
		return malformed
	}
	if first&majorMask != majorMap {
		return Value{}
	}
	names := nameSetOf(name)
	for left := int(count); ; left-- {
		if at, left = seek(v.data, at, left, names); left == 0 {
			return Value{}
		}
		key, start := readName(v.data, at)
		if at = skip(v.data, start); at < 0 {
			return malformed
		}
		if string(key) == name {
			return Document(v.data[start:at:at])
		}
	}
}

// Bool returns the boolean that v holds.
func (v Value) Bool() (bool, error) {
	first, _, _ := v.item()
	if first != cborTrue && first != cborFalse {
		return false, mismatch(KindBool.String(), v.Kind())
	}
	return first == cborTrue, nil
}

// Int returns the number that v holds, if that is whole and fits.
func (v Value) Int() (n int64, err error) {
	if first, arg, _ := v.item(); first&majorMask == majorUint && int64(arg) >= 0 {
		return int64(arg), nil
	}
	err = v.decodeNumber(&n)
	return n, err
}

// Float returns the float nearest to the number that v holds.
func (v Value) Float() (f float64, err error) {
	if first, arg, _ := v.item(); first == cborFloat64 {
		return floatOf(first, arg), nil
	}
	err = v.decodeNumber(&f)
	return f, err
}

func (v Value) decodeNumber(target any) error {
	if kind := v.Kind(); kind < KindInt || kind > KindDecimal {
		return mismatch("a number", kind)
	}
	return v.Decode(target)
}

// Text returns a copy of the text that v holds.
func (v Value) Text() (string, error) {
	first, size, at := v.item()
	if first&majorMask != majorText {
		return "", mismatch(KindText.String(), v.Kind())
	}
	text := v.data[at : at+int(size)]
	if !isText(text) {
		return "", notUTF8()
	}
	return slab.String(text), nil
}

// Bytes returns, without copying, the content of raw bytes, bytes or text.
func (v Value) Bytes() ([]byte, error) {
	if v.form == formRaw {
		return v.data, nil
	}
	first, size, at := v.item()
	if major := first & majorMask; major != majorBytes && major != majorText {
		return nil, mismatch("bytes or text", v.Kind())
	}
	end := at + int(size)
	return v.data[at:end:end], nil
}

// item is readItem for any form of value.
func (v Value) item() (first byte, arg uint64, next int) {
	if v.form != formDocument {
		return cborInvalid, 0, -1
	}
	return readItem(v.data, 0)
}
