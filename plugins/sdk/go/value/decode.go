package value

import (
	"encoding"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// Decode fills the variable that target points to. Its errors are of type [*Error].
//
// Fields that the target lacks are passed over, and those that the document
// lacks are left alone, so set defaults first. Null clears a pointer, slice, map
// or interface and leaves anything else alone. The zero Value decodes as null
// does. Strings and bytes are copied; a [Value] within the target refers to v's bytes.
func (v Value) Decode(target any) error {
	return v.decode(target, false)
}

// DecodeStrict is [Value.Decode], but refuses a field that a struct lacks. Use it
// for configuration.
func (v Value) DecodeStrict(target any) error {
	return v.decode(target, true)
}

var nullDocument = []byte{cborNull}

func (v Value) decode(target any, strict bool) error {
	ptr := (*words)(unsafe.Pointer(&target)).data
	var p *plan
	if ptr != nil {
		p = planFor(reflect.TypeOf(target))
	}
	if p == nil || p.op != opPointer {
		return problem("the target of Decode must be a pointer that is not nil")
	}
	if p = p.elem; strict || p.op != opStruct || !v.isShortMap() {
		return v.decodeAny(p, ptr, strict)
	}
	at, count, filled := p.decodeCommon(ptr, v.data, 1, int(v.data[0]-majorMap), 0, len(p.fields), p.names)
	if filled < len(p.fields) {
		d := decoder{data: v.data}
		if _, fault := d.structure(p, ptr, at, count, filled, 1); fault != nil {
			return fault
		}
	}
	return nil
}

// isShortMap reports whether v begins with a sound one-byte head of a map.
func (v Value) isShortMap() bool {
	return v.form == formDocument && len(v.data) > 0 && int(v.data[0]-majorMap) < min(shortLimit, len(v.data))
}

// decodeAny is apart from decode to keep the common path small.
func (v Value) decodeAny(p *plan, ptr unsafe.Pointer, strict bool) error {
	d := decoder{v.data, strict}
	switch v.form {
	case formRaw:
		return mismatch("a document", KindRaw)
	case formNone:
		d.data = nullDocument
	}
	var fault *Error
	if p.op == opStruct && len(d.data) > 0 && d.data[0] == cborNull {
		fault = missingField(p, nil)
	} else {
		var end int
		// A struct stops reading once it is full.
		if end, fault = d.item(p, ptr, 0, 0); fault == nil && end != len(d.data) && p.innermost().op != opStruct {
			fault = broken()
		}
	}
	if fault != nil {
		return fault
	}
	return nil
}

type decoder struct {
	data   []byte
	strict bool
}

// item decodes the item at a position into the variable at ptr, and returns the
// position after it.
func (d *decoder) item(p *plan, ptr unsafe.Pointer, at, depth int) (int, *Error) {
	first, arg, next := readItem(d.data, at)
	major := first & majorMask
	if (major == majorArray || major == majorMap) && depth == maxDepth {
		return -1, tooDeep()
	}
	switch {
	case p.op == opString && major == majorText:
		text := d.data[next : next+int(arg)]
		if !isText(text) {
			return -1, notUTF8()
		}
		*(*string)(ptr) = slab.String(text)
		return next + len(text), nil
	case p.op == opInt && p.size == 8 && major == majorUint && int64(arg) >= 0:
		*(*int64)(ptr) = int64(arg)
		return next, nil
	case p.op == opFloat && p.size == 8 && first == cborFloat64:
		*(*uint64)(ptr) = arg
		return next, nil
	case p.op == opBool && (first == cborTrue || first == cborFalse):
		*(*bool)(ptr) = first == cborTrue
		return next, nil
	case p.op == opStruct && major == majorMap:
		return d.structure(p, ptr, next, int(arg), 0, depth+1)
	case p.op == opValue:
		end := skip(d.data, at)
		if end < 0 {
			return -1, broken()
		}
		*(*Value)(ptr) = Document(d.data[at:end:end])
		return end, nil
	case first == cborNull:
		switch p.op {
		case opPointer, opSlice, opBytes, opFields, opMap, opAny:
			p.reflected(ptr).SetZero()
		}
		return next, nil
	}
	return d.rareItem(p, ptr, at, depth)
}

// rareItem is apart from item to keep the common path small.
func (d *decoder) rareItem(p *plan, ptr unsafe.Pointer, at, depth int) (int, *Error) {
	first, arg, next := readItem(d.data, at)
	kind, size := kindOf(first, arg), int(arg)
	switch p.op {
	case opUnsupported:
		return -1, p.unsupported()
	case opInt, opUint:
		return d.integer(p, ptr, at)
	case opFloat:
		return d.float(p, ptr, at)
	case opNumber:
		text, end, fault := printNumber(nil, d.data, at)
		*(*Number)(ptr) = Number(text)
		return end, fault
	case opAny:
		return d.dynamic(ptr, kind, at, depth)
	case opPointer:
		if *(*unsafe.Pointer)(ptr) == nil {
			*(*unsafe.Pointer)(ptr) = reflect.New(p.elem.typ).UnsafePointer()
		}
		return d.item(p.elem, *(*unsafe.Pointer)(ptr), at, depth)
	}
	if want := wantedKinds[p.op]; kind != want {
		return -1, mismatch(want.String(), kind)
	}
	switch p.op {
	case opBytes:
		*(*[]byte)(ptr) = slab.Clone(d.data[next : next+size])
		return next + size, nil
	case opDuration, opMarshaler:
		return next + size, decodeText(p, ptr, d.data[next:next+size])
	case opSlice:
		return d.elements(p.elem, resize(p, (*sliceHeader)(ptr), size), next, size, depth+1)
	case opArray:
		if size != p.typ.Len() {
			return -1, problem("want " + strconv.Itoa(p.typ.Len()) + " elements, got " + strconv.Itoa(size))
		}
		return d.elements(p.elem, ptr, next, size, depth+1)
	case opMap:
		return d.goMap(p, ptr, next, size, depth+1)
	default:
		return d.fields((*Fields)(ptr), next, size)
	}
}

var wantedKinds = [...]Kind{
	opBool: KindBool, opString: KindText, opBytes: KindBytes, opDuration: KindText, opMarshaler: KindText,
	opSlice: KindArray, opArray: KindArray, opFields: KindMap, opMap: KindMap, opStruct: KindMap,
}

func (d *decoder) integer(p *plan, ptr unsafe.Pointer, at int) (int, *Error) {
	n, negative, next, fault := readWhole(d.data, at)
	if fault != nil {
		return -1, fault
	}
	limit := uint64(math.MaxUint64) >> (64 - 8*p.size)
	switch {
	case p.op == opInt && negative:
		limit = limit/2 + 1
	case p.op == opInt:
		limit /= 2
	case negative:
		limit = 0
	}
	if n > limit {
		return -1, problem(Document(d.data[at:next]).String() + " does not fit " + p.typ.String())
	}
	if negative {
		n = -n
	}
	switch p.size {
	case 1:
		*(*uint8)(ptr) = uint8(n)
	case 2:
		*(*uint16)(ptr) = uint16(n)
	case 4:
		*(*uint32)(ptr) = uint32(n)
	default:
		*(*uint64)(ptr) = n
	}
	return next, nil
}

func (d *decoder) float(p *plan, ptr unsafe.Pointer, at int) (int, *Error) {
	f, next, fault := readFloat(d.data, at)
	switch {
	case fault != nil:
		return -1, fault
	case p.size == 8:
		*(*float64)(ptr) = f
	case math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0):
		return -1, problem(Document(d.data[at:next]).String() + " does not fit float32")
	default:
		*(*float32)(ptr) = float32(f)
	}
	return next, nil
}

func decodeText(p *plan, ptr unsafe.Pointer, text []byte) *Error {
	if p.op == opDuration {
		span, err := parseDuration(string(text))
		if err != nil {
			return problem("want a duration such as 90s, 10m or 7d, got " + strconv.Quote(string(text)))
		}
		*(*time.Duration)(ptr) = span
		return nil
	}
	fresh := reflect.New(p.typ)
	target, ok := fresh.Interface().(encoding.TextUnmarshaler)
	if !ok {
		return p.unsupported()
	}
	if err := target.UnmarshalText(text); err != nil {
		return problem(err.Error())
	}
	p.reflected(ptr).Set(fresh.Elem())
	return nil
}

// parseDuration also reads whole days at the front, as the rest of a pipeline file does.
func parseDuration(text string) (time.Duration, error) {
	if days, rest, ok := strings.Cut(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 32)
		if err != nil || strings.HasPrefix(rest, ".") {
			return 0, strconv.ErrSyntax
		}
		text = strconv.FormatUint(24*n, 10) + "h" + rest
	}
	return time.ParseDuration(text)
}

// dynamic decodes into an empty interface.
func (d *decoder) dynamic(ptr unsafe.Pointer, kind Kind, at, depth int) (int, *Error) {
	var t reflect.Type
	switch kind {
	case KindBool:
		t = reflect.TypeFor[bool]()
	case KindInt, KindDecimal:
		t = reflect.TypeFor[Number]()
		if first, arg, _ := readItem(d.data, at); first < majorBytes && arg <= math.MaxInt64 {
			t = reflect.TypeFor[int64]()
		}
	case KindFloat:
		t = reflect.TypeFor[float64]()
	case KindText:
		t = reflect.TypeFor[string]()
	case KindBytes:
		t = reflect.TypeFor[[]byte]()
	case KindArray:
		t = reflect.TypeFor[[]any]()
	case KindMap:
		t = reflect.TypeFor[map[string]any]()
	default:
		return -1, broken()
	}
	fresh := reflect.New(t)
	next, fault := d.item(planFor(t), fresh.UnsafePointer(), at, depth)
	*(*any)(ptr) = fresh.Elem().Interface()
	return next, fault
}
