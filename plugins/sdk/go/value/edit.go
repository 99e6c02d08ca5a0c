package value

import (
	"reflect"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// With returns a copy of the map doc in which the field name is x, converted as
// by [Encode]. A new field comes last. The other fields are copied unread.
//
// The depth of a [Value] in x is not counted, so the result may be nested deeper
// than the 128 levels that a reader accepts.
func With[T any](doc Value, name string, x T) (Value, error) {
	return edit(doc, name, planFor(reflect.TypeFor[T]()), unsafe.Pointer(&x))
}

// Without returns a copy of the map doc that lacks the field name.
func Without(doc Value, name string) (Value, error) {
	return edit(doc, name, nil, nil)
}

// edit drops every field called name. Unless p is nil, the variable at ptr takes
// the place of the first.
func edit(doc Value, name string, p *plan, ptr unsafe.Pointer) (Value, error) {
	first, fields, at := doc.item()
	if first&majorMask != majorMap {
		return Value{}, mismatch(KindMap.String(), doc.Kind())
	}
	out := append(slab.Take(len(doc.data)+typicalSize), majorMap)
	count, copied := int(fields), at
	var fault *Error
	for left, names := count, nameSetOf(name); fault == nil; left-- {
		if at, left = seek(doc.data, at, left, names); left == 0 {
			break
		}
		key, start := readName(doc.data, at)
		end := skip(doc.data, start)
		if end < 0 {
			return finish(out, broken())
		}
		if string(key) == name {
			out, copied = append(out, doc.data[copied:at]...), end
			if p == nil {
				count--
			} else {
				out, fault = appendField(out, name, p, ptr)
				p = nil
			}
		}
		at = end
	}
	out = append(out, doc.data[copied:at]...)
	if p != nil {
		out, fault = appendField(out, name, p, ptr)
		count++
	}
	return finish(setCount(out, 0, count), fault)
}

func appendField(out []byte, name string, p *plan, ptr unsafe.Pointer) ([]byte, *Error) {
	out, fault := appendText(out, name)
	if fault != nil {
		return out, fault
	}
	if out, fault = encode(out, p, ptr, 1); fault != nil {
		return out, fault.under(name)
	}
	return out, nil
}
