package document

import (
	"fmt"
	"slices"
	"strings"
)

// ParsePath splits a dotted path such as airport.state into names. As in the
// built-in plugins, a backslash makes the next dot, $ or backslash part of a name.
func ParsePath(text string) ([]string, error) {
	var path []string
	var name strings.Builder
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text) && strings.IndexByte(`.$\`, text[i+1]) >= 0:
			i++
			name.WriteByte(text[i])
		case text[i] == '.':
			path = append(path, name.String())
			name.Reset()
		default:
			name.WriteByte(text[i])
		}
	}
	path = append(path, name.String())
	if slices.Contains(path, "") {
		return nil, fmt.Errorf(`path %q has an empty name: join names with single dots, and write \. for a dot in a name`, text)
	}
	return path, nil
}

// Find returns the item at path, itself a document, as a part of doc. A number
// picks from an array, counting from 0, and of repeated fields the first counts.
// Find does not allocate, and checks only what it passes over.
func Find(doc []byte, path []string) (item []byte, found bool, err error) {
	for _, name := range path {
		doc, found, err = findField(doc, name)
		if !found {
			return nil, false, err
		}
	}
	rest, err := skip(doc)
	if err != nil {
		return nil, false, err
	}
	size := len(doc) - len(rest)
	return doc[:size:size], true, nil
}

// findField returns b from the start of the field's value.
func findField(b []byte, name string) (value []byte, found bool, err error) {
	h, b, err := readItemHead(b)
	if err == nil && h.major == majorArray {
		return findElement(b, h.arg, name)
	}
	if err != nil || h.major != majorMap {
		return nil, false, err
	}
	for range h.arg {
		key, value, err := readMapKey(b)
		if err != nil {
			return nil, false, err
		}
		if string(key) == name {
			return value, true, nil
		}
		if b, err = skip(value); err != nil {
			return nil, false, err
		}
	}
	return nil, false, nil
}

// findElement parses the index itself, since strconv allocates when it fails.
func findElement(b []byte, count uint64, name string) (value []byte, found bool, err error) {
	var index uint64
	for _, digit := range []byte(name) {
		index = index*10 + uint64(digit-'0')
		if digit < '0' || digit > '9' || index >= count {
			return nil, false, nil
		}
	}
	for range index {
		if b, err = skip(b); err != nil {
			return nil, false, err
		}
	}
	return b, name != "", nil
}

// AppendMap appends a map whose fields have these names and values.
func AppendMap(dst []byte, names []string, values [][]byte) []byte {
	dst = appendHead(dst, majorMap, uint64(len(names)))
	for i, name := range names {
		dst = append(append(appendHead(dst, majorText, uint64(len(name))), name...), values[i]...)
	}
	return dst
}
