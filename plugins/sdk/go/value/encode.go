package value

import (
	"encoding"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// typicalSize is the room asked for when the size of a document is unknown.
const typicalSize = 512

// Encode returns x as a document. Its errors are of type [*Error].
//
// A nil pointer or interface is null, and a nil slice or map is empty. Maps are
// sorted by key. Pass a struct and not its address, which would cost an allocation.
func Encode[T any](x T) (Value, error) {
	return encodeDocument(planFor(reflect.TypeFor[T]()), unsafe.Pointer(&x))
}

func encodeDocument(p *plan, ptr unsafe.Pointer) (Value, error) {
	out := slab.Take(typicalSize)
	if p.op != opStruct || len(p.fields) >= shortLimit {
		return finish(encode(out, p, ptr, 0))
	}
	out = out[:1]
	out[0] = majorMap
	out, done := appendCommon(out, p.fields, ptr)
	if done < len(p.fields) {
		return finish(encodeStruct(out, p, ptr, 0, done, 1))
	}
	out[0] |= byte(done)
	return Document(slab.Keep(out)), nil
}

// finish turns what was appended to slab.Take's slice into a document.
func finish(out []byte, fault *Error) (Value, error) {
	if fault != nil {
		slab.Keep(out[:0])
		return Value{}, fault
	}
	return Document(slab.Keep(out)), nil
}

// encode appends the variable at ptr.
func encode(out []byte, p *plan, ptr unsafe.Pointer, depth int) ([]byte, *Error) {
	switch p.op {
	case opString:
		return appendText(out, *(*string)(ptr))
	case opInt:
		return appendInt(out, loadInt(ptr, p.size)), nil
	case opUint:
		mask := uint64(math.MaxUint64) >> (64 - 8*p.size)
		return appendHead(out, majorUint, uint64(loadInt(ptr, p.size))&mask), nil
	case opFloat:
		if p.size == 4 {
			return binary.BigEndian.AppendUint32(append(out, cborFloat32), *(*uint32)(ptr)), nil
		}
		return appendFloat(out, *(*float64)(ptr)), nil
	case opBool:
		if *(*bool)(ptr) {
			return append(out, cborTrue), nil
		}
		return append(out, cborFalse), nil
	case opValue:
		return appendValue(out, *(*Value)(ptr))
	case opStruct:
		if depth < maxDepth {
			return encodeStruct(append(out, majorMap), p, ptr, len(out), 0, depth+1)
		}
	}
	return encodeRare(out, p, ptr, depth)
}

// encodeRare is apart from encode to keep the common path small.
func encodeRare(out []byte, p *plan, ptr unsafe.Pointer, depth int) ([]byte, *Error) {
	switch p.op {
	case opUnsupported:
		return out, p.unsupported()
	case opBytes:
		return appendString(out, majorBytes, *(*[]byte)(ptr)), nil
	case opDuration:
		return appendText(out, (*(*time.Duration)(ptr)).String())
	case opNumber:
		text := *(*string)(ptr)
		out, size, fault := appendLiteral(out, []byte(text))
		if size == 0 || size < len(text) {
			return out, problem(strconv.Quote(text) + " is not a number")
		}
		return out, fault
	case opMarshaler:
		return encodeText(out, p, ptr)
	case opPointer:
		if target := *(*unsafe.Pointer)(ptr); target != nil {
			return encode(out, p.elem, target, depth)
		}
		return append(out, cborNull), nil
	case opAny:
		if x := *(*any)(ptr); x != nil {
			return encodeReflected(out, reflect.ValueOf(x), depth)
		}
		return append(out, cborNull), nil
	}
	if depth == maxDepth {
		return out, tooDeep()
	}
	switch p.op {
	case opSlice:
		slice := (*sliceHeader)(ptr)
		return encodeElements(out, p.elem, slice.data, slice.len, depth+1)
	case opArray:
		return encodeElements(out, p.elem, ptr, p.typ.Len(), depth+1)
	case opMap:
		return encodeMap(out, p.heapCopy(ptr).Elem(), depth+1)
	default:
		return encodeFields(out, *(*Fields)(ptr))
	}
}

func loadInt(ptr unsafe.Pointer, size uintptr) int64 {
	switch size {
	case 8:
		return *(*int64)(ptr)
	case 4:
		return int64(*(*int32)(ptr))
	case 2:
		return int64(*(*int16)(ptr))
	}
	return int64(*(*int8)(ptr))
}

func appendText(out []byte, text string) ([]byte, *Error) {
	if !isText(unsafe.Slice(unsafe.StringData(text), len(text))) {
		return out, notUTF8()
	}
	return appendString(out, majorText, text), nil
}

func appendValue(out []byte, v Value) ([]byte, *Error) {
	switch v.form {
	case formNone:
		return append(out, cborNull), nil
	case formRaw:
		return appendString(out, majorBytes, v.data), nil
	}
	if v.Kind() == KindMalformed || skip(v.data, 0) != len(v.data) {
		return out, mismatch("a value", KindMalformed)
	}
	return append(out, v.data...), nil
}

func encodeText(out []byte, p *plan, ptr unsafe.Pointer) ([]byte, *Error) {
	source, ok := p.heapCopy(ptr).Interface().(encoding.TextMarshaler)
	if !ok {
		return out, p.unsupported()
	}
	text, err := source.MarshalText()
	if err != nil {
		return out, problem(err.Error())
	}
	return appendText(out, string(text))
}

func encodeReflected(out []byte, x reflect.Value, depth int) ([]byte, *Error) {
	addressable := reflect.New(x.Type())
	addressable.Elem().Set(x)
	return encode(out, planFor(x.Type()), addressable.UnsafePointer(), depth)
}

// encodeStruct completes the map that begins at out[head], and already holds the
// first count fields.
func encodeStruct(out []byte, p *plan, ptr unsafe.Pointer, head, count, depth int) (_ []byte, fault *Error) {
	for i := count; i < len(p.fields); i++ {
		if p.fields[i].common.op != opUnsupported {
			var done int
			out, done = appendCommon(out, p.fields[i:], ptr)
			if i, count = i+done, count+done; i == len(p.fields) {
				break
			}
		}
		field := &p.fields[i]
		at := unsafe.Add(ptr, field.offset)
		if field.omitEmpty && isEmpty(field.plan, at) {
			continue
		}
		if out, fault = encode(append(out, field.key...), field.plan, at, depth); fault != nil {
			return out, fault.under(field.name)
		}
		count++
	}
	return setCount(out, head, count), nil
}

func isEmpty(p *plan, ptr unsafe.Pointer) bool {
	switch p.op {
	case opString, opNumber:
		return *(*string)(ptr) == ""
	case opSlice, opBytes, opFields:
		return (*sliceHeader)(ptr).len == 0
	case opValue:
		return (*Value)(ptr).IsNone()
	case opMap:
		return p.reflected(ptr).Len() == 0
	}
	return p.reflected(ptr).IsZero()
}

func encodeElements(out []byte, elem *plan, first unsafe.Pointer, count, depth int) (_ []byte, fault *Error) {
	out = appendHead(out, majorArray, uint64(count))
	for i := range count {
		if out, fault = encode(out, elem, unsafe.Add(first, uintptr(i)*elem.size), depth); fault != nil {
			return out, fault.under(strconv.Itoa(i))
		}
	}
	return out, nil
}

func encodeMap(out []byte, entries reflect.Value, depth int) (_ []byte, fault *Error) {
	var names []string
	for _, key := range entries.MapKeys() {
		names = append(names, key.String())
	}
	slices.SortFunc(names, strings.Compare)
	out = appendHead(out, majorMap, uint64(len(names)))
	key := reflect.New(entries.Type().Key()).Elem()
	for _, name := range names {
		if out, fault = appendText(out, name); fault != nil {
			return out, fault
		}
		key.SetString(name)
		if out, fault = encodeReflected(out, entries.MapIndex(key), depth); fault != nil {
			return out, fault.under(name)
		}
	}
	return out, nil
}

func encodeFields(out []byte, fields Fields) (_ []byte, fault *Error) {
	out = appendHead(out, majorMap, uint64(len(fields)))
	for _, field := range fields {
		if out, fault = appendText(out, field.Name); fault != nil {
			return out, fault
		}
		if out, fault = appendValue(out, field.Value); fault != nil {
			return out, fault.under(field.Name)
		}
	}
	return out, nil
}
