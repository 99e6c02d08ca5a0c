package value

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
)

// presence is what a document has shown of one field of a struct.
type presence uint8

const (
	absent presence = iota
	presentAsNull
	present
)

// structure decodes count entries of a map into a struct whose first fields are
// already filled.
func (d *decoder) structure(p *plan, ptr unsafe.Pointer, at, count, filled, depth int) (int, *Error) {
	var room [32]presence
	seen := room[:]
	if len(p.fields) > len(seen) {
		seen = make([]presence, len(p.fields))
	}
	for i := range filled {
		seen[i] = present
	}
	names := p.names
	if d.strict {
		names = anyName
	}
	// No field from untouched on has been seen.
	guess, untouched := filled, filled
	for count > 0 {
		// Nobody needs the end of the outermost map.
		if filled == len(p.fields) && depth == 1 && !d.strict {
			return at, nil
		}
		if guess < len(p.fields) && seen[guess] == absent {
			to := guess + 1
			if guess >= untouched {
				to = len(p.fields)
			}
			if next, left, reached := p.decodeCommon(ptr, d.data, at, count, guess, to, names); left < count {
				for ; guess < reached; guess++ {
					seen[guess] = present
					filled++
				}
				at, count, untouched = next, left, max(untouched, guess)
				continue
			}
		}
		if !d.strict {
			if next, left := seek(d.data, at, count, p.names); left < count {
				at, count = next, left
				continue
			}
		}
		count--
		name, start := readName(d.data, at)
		if uint(start) >= uint(len(d.data)) {
			return -1, broken()
		}
		i := indexOfField(p.fields, name, guess)
		if i < 0 && d.strict {
			return -1, unknownField(p).under(string(name))
		}
		if i < 0 || seen[i] != absent {
			if at = skip(d.data, start); at < 0 {
				return -1, broken()
			}
			continue
		}
		field := &p.fields[i]
		var fault *Error
		if at, fault = d.item(field.plan, unsafe.Add(ptr, field.offset), start, depth); fault != nil {
			return -1, fault.under(field.name)
		}
		seen[i], guess, untouched = presentAsNull, i+1, max(untouched, i+1)
		if d.data[start] != cborNull {
			seen[i] = present
			filled++
		}
	}
	if filled == len(p.fields) {
		return at, nil
	}
	return at, missingField(p, seen)
}

// missingField returns an error for the first required field that was not seen.
func missingField(p *plan, seen []presence) *Error {
	for i := range p.fields {
		if field := &p.fields[i]; field.required && (seen == nil || seen[i] != present) {
			return problem("is required").under(field.name)
		}
	}
	return nil
}

func unknownField(p *plan) *Error {
	if len(p.fields) == 0 {
		return problem("unknown field (there are none)")
	}
	names := make([]string, len(p.fields))
	for i, field := range p.fields {
		names[i] = field.name
	}
	return problem("unknown field (known: " + strings.Join(names, ", ") + ")")
}

// resize gives a slice count zero elements, in its own array when that is large
// enough, and returns their address.
func resize(p *plan, slice *sliceHeader, count int) unsafe.Pointer {
	if slice.data == nil || slice.cap < count {
		slice.data, slice.cap = reflect.MakeSlice(p.typ, count, count).UnsafePointer(), count
	} else {
		for i := range uintptr(count) {
			p.elem.reflected(unsafe.Add(slice.data, i*p.elem.size)).SetZero()
		}
	}
	slice.len = count
	return slice.data
}

func (d *decoder) elements(elem *plan, first unsafe.Pointer, at, count, depth int) (_ int, fault *Error) {
	for i := range count {
		if at, fault = d.item(elem, unsafe.Add(first, uintptr(i)*elem.size), at, depth); fault != nil {
			return -1, fault.under(strconv.Itoa(i))
		}
	}
	return at, nil
}

// goMap replaces the map at ptr.
func (d *decoder) goMap(p *plan, ptr unsafe.Pointer, at, count, depth int) (int, *Error) {
	entries, key, elem := reflect.MakeMap(p.typ), reflect.New(p.typ.Key()).Elem(), reflect.New(p.elem.typ)
	for range count {
		name, start, fault := d.name(at)
		if fault != nil {
			return -1, fault
		}
		elem.Elem().SetZero()
		if at, fault = d.item(p.elem, elem.UnsafePointer(), start, depth); fault != nil {
			return -1, fault.under(name)
		}
		if key.SetString(name); !entries.MapIndex(key).IsValid() {
			entries.SetMapIndex(key, elem.Elem())
		}
	}
	*(*unsafe.Pointer)(ptr) = entries.UnsafePointer()
	return at, nil
}

func (d *decoder) fields(fields *Fields, at, count int) (int, *Error) {
	*fields = (*fields)[:0]
	for range count {
		name, start, fault := d.name(at)
		if fault != nil {
			return -1, fault
		}
		if at = skip(d.data, start); at < 0 {
			return -1, broken()
		}
		*fields = append(*fields, Field{name, Document(d.data[start:at:at])})
	}
	return at, nil
}

// name returns a copy of a map's key.
func (d *decoder) name(at int) (string, int, *Error) {
	name, next := readName(d.data, at)
	switch {
	case next < 0:
		return "", -1, broken()
	case !isText(name):
		return "", -1, notUTF8()
	}
	return slab.String(name), next, nil
}
