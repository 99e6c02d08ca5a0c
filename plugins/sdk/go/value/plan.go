package value

import (
	"encoding"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"
)

// Fields is a map that keeps its order.
type Fields []Field

// Field is one entry of a map.
type Field struct {
	Name  string
	Value Value
}

// plan says how one Go type converts. It is data and not closures, so that the
// compiler can see that the variable being converted stays on its stack.
type plan struct {
	op     op
	typ    reflect.Type
	size   uintptr
	elem   *plan
	fields []fieldPlan
	names  nameSet
	// textRoom is the most that decodeCommon writes to the slab.
	textRoom int
	// embeddedPointer, if any, is why a struct is unsupported.
	embeddedPointer reflect.Type
}

type fieldPlan struct {
	name string
	// key is name as CBOR.
	key                 []byte
	common              commonField
	offset              uintptr
	plan                *plan
	required, omitEmpty bool
	// depth counts the embedded structs above the field.
	depth int
}

type op uint8

const (
	opUnsupported op = iota
	opBool
	opInt
	opUint
	opFloat
	opString
	opBytes
	opNumber
	opDuration
	opValue
	opFields
	opMarshaler
	opAny
	opPointer
	opSlice
	opArray
	opMap
	opStruct
)

// sliceHeader is the layout of every slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// stringHeader is the layout of a string.
type stringHeader struct {
	data unsafe.Pointer
	len  int
}

// words is the layout of an interface.
type words struct{ typ, data unsafe.Pointer }

type cachedPlan struct {
	typ  unsafe.Pointer
	plan *plan
}

// plans is searched in order: a plugin has few types, and hashing is slow in
// Wasm. A race can only lose an entry, which is then made again.
var plans atomic.Pointer[[]cachedPlan]

// recent spares most searches of plans. Only Wasm, which has one thread, fills it.
var recent [64]cachedPlan

func planFor(t reflect.Type) *plan {
	key := (*words)(unsafe.Pointer(&t)).data
	slot := &recent[uintptr(key)/32%uintptr(len(recent))]
	if slot.typ == key {
		return slot.plan
	}
	p := findPlan(t, key)
	if runtime.GOARCH == "wasm" {
		*slot = cachedPlan{key, p}
	}
	return p
}

func findPlan(t reflect.Type, key unsafe.Pointer) *plan {
	var known []cachedPlan
	if list := plans.Load(); list != nil {
		known = *list
	}
	for _, cached := range known {
		if cached.typ == key {
			return cached.plan
		}
	}
	p := planner{}.plan(t)
	grown := append(slices.Clip(known), cachedPlan{key, p})
	plans.Store(&grown)
	return p
}

// planner holds the plans being made, so that a type may refer to itself.
type planner map[reflect.Type]*plan

func (made planner) plan(t reflect.Type) *plan {
	if p := made[t]; p != nil {
		return p
	}
	p := &plan{op: opOf(t), typ: t, size: t.Size()}
	made[t] = p
	switch p.op {
	case opPointer, opSlice, opArray, opMap:
		p.elem = made.plan(t.Elem())
	case opStruct:
		made.addFields(p, t, 0, 0)
		for _, field := range p.fields {
			p.names |= nameSetOf(field.name)
			if field.common.op == opString {
				p.textRoom += shortLimit
			}
		}
	}
	return p
}

func opOf(t reflect.Type) op {
	switch t {
	case reflect.TypeFor[Value]():
		return opValue
	case reflect.TypeFor[Number]():
		return opNumber
	case reflect.TypeFor[Fields]():
		return opFields
	case reflect.TypeFor[time.Duration]():
		return opDuration
	}
	switch reflect.New(t).Interface().(type) {
	case encoding.TextMarshaler, encoding.TextUnmarshaler:
		return opMarshaler
	}
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return opBool
	case kind >= reflect.Int && kind <= reflect.Int64:
		return opInt
	case kind >= reflect.Uint && kind <= reflect.Uint64:
		return opUint
	case kind == reflect.Float32 || kind == reflect.Float64:
		return opFloat
	case kind == reflect.String:
		return opString
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return opBytes
	case kind == reflect.Slice:
		return opSlice
	case kind == reflect.Array:
		return opArray
	case kind == reflect.Pointer:
		return opPointer
	case kind == reflect.Struct:
		return opStruct
	case kind == reflect.Map && t.Key().Kind() == reflect.String:
		return opMap
	case kind == reflect.Interface && t.NumMethod() == 0:
		return opAny
	}
	return opUnsupported
}

// addFields adds to owner the fields of t, and of the untagged structs that it embeds.
// Of two with one name, the shallower wins.
func (made planner) addFields(owner *plan, t reflect.Type, offset uintptr, depth int) {
	for i := range t.NumField() {
		field := t.Field(i)
		tag, tagged := field.Tag.Lookup("doc")
		if !tagged {
			tag = field.Tag.Get("json")
		}
		options := strings.Split(tag, ",")
		name := options[0]
		embedded := field.Anonymous && name == ""
		if embedded && opOf(field.Type) == opStruct {
			made.addFields(owner, field.Type, offset+field.Offset, depth+1)
			continue
		}
		if embedded && opOf(field.Type) == opPointer && opOf(field.Type.Elem()) == opStruct {
			owner.op, owner.embeddedPointer = opUnsupported, field.Type
			return
		}
		if tag == "-" || !field.IsExported() {
			continue
		}
		if name == "" {
			name = field.Name
		}
		if rival := indexOfField(owner.fields, []byte(name), 0); rival >= 0 {
			if owner.fields[rival].depth <= depth {
				continue
			}
			owner.fields = slices.Delete(owner.fields, rival, rival+1)
		}
		key, p := appendString(nil, majorText, name), made.plan(field.Type)
		owner.fields = append(owner.fields, fieldPlan{
			name:      name,
			key:       key,
			common:    commonFieldOf(key, p),
			offset:    offset + field.Offset,
			plan:      p,
			required:  slices.Contains(options[1:], "required"),
			omitEmpty: slices.Contains(options[1:], "omitempty") || slices.Contains(options[1:], "omitzero"),
			depth:     depth,
		})
	}
}

// indexOfField searches from a guess, since documents tend to be in the struct's order.
func indexOfField(fields []fieldPlan, name []byte, guess int) int {
	for range fields {
		if guess >= len(fields) {
			guess = 0
		}
		if fields[guess].name == string(name) {
			return guess
		}
		guess++
	}
	return -1
}

// innermost follows pointers.
func (p *plan) innermost() *plan {
	for p.op == opPointer {
		p = p.elem
	}
	return p
}

func (p *plan) unsupported() *Error {
	if p.embeddedPointer != nil {
		return problem("the Go type " + p.typ.String() + " embeds the pointer " + p.embeddedPointer.String() +
			": embed the struct itself, or make it a named field")
	}
	return problem("the Go type " + p.typ.String() + " has no form in a document")
}

// reflected returns the variable at ptr, hidden from escape analysis, which
// would move every converted variable to the heap. It may thus lie on a stack:
// only copy to or from it.
func (p *plan) reflected(ptr unsafe.Pointer) reflect.Value {
	address := uintptr(ptr)
	hidden := *(*unsafe.Pointer)(unsafe.Pointer(&address))
	return reflect.NewAt(p.typ, hidden).Elem()
}

// heapCopy returns a pointer to a copy of the variable at ptr.
func (p *plan) heapCopy(ptr unsafe.Pointer) reflect.Value {
	fresh := reflect.New(p.typ)
	fresh.Elem().Set(p.reflected(ptr))
	return fresh
}
