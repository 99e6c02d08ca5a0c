package task

import (
	"bytes"
	"encoding/binary"
)

// place is a key and target to which results of one row have gone, with the number of those results.
type place struct {
	key, target []byte
	count       int
}

// places is the places of one row, in the order of their first results.
type places struct {
	list []place
	// index is nil while a search of the list is quick.
	index map[string]int
}

const maxUnindexedPlaces = 8

func (p *places) reset() { p.list, p.index = p.list[:0], nil }

func sameKey(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

// find returns nil for a new place. Its result is valid until the next add.
func (p *places) find(key, target []byte) *place {
	if p.index != nil {
		if i, found := p.index[string(appendParts(nil, key, target))]; found {
			return &p.list[i]
		}
		return nil
	}
	for i := range p.list {
		if at := &p.list[i]; sameKey(at.key, key) && sameKey(at.target, target) {
			return at
		}
	}
	return nil
}

// add is find, and makes the place if it is new.
func (p *places) add(key, target []byte) *place {
	if found := p.find(key, target); found != nil {
		return found
	}
	p.list = append(p.list, place{key: key, target: target})
	if p.index == nil && len(p.list) > maxUnindexedPlaces {
		p.index = map[string]int{}
	}
	for i := len(p.index); p.index != nil && i < len(p.list); i++ {
		p.index[string(appendParts(nil, p.list[i].key, p.list[i].target))] = i
	}
	return &p.list[len(p.list)-1]
}

// isOnly reports whether the row has exactly one result, with this key and no target.
func (p *places) isOnly(key []byte) bool {
	return len(p.list) == 1 && p.list[0].count == 1 && p.list[0].target == nil && sameKey(p.list[0].key, key)
}

// append writes the key, the target and the count of each place that has results.
func (p *places) append(dst []byte) []byte {
	for _, at := range p.list {
		if at.count > 0 {
			dst = binary.AppendUvarint(appendParts(dst, at.key, at.target), uint64(at.count))
		}
	}
	return dst
}
