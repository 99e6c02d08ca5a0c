package state

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
)

const (
	maxPageKeys = 128
	// pageOverhead is what a page takes beyond its keys.
	pageOverhead = 96
)

// keyOrder is a sorted set of keys. The keys lie in pages of bytes, so the garbage collector traces a few objects for
// each page. With a tree of strings, it would trace one for each key.
type keyOrder struct {
	// No page is empty.
	pages  []*keyPage
	memory int
}

type keyPage struct {
	// low is no greater than any key of this page, and greater than every key of the page before. The first page ignores it.
	low []byte
	// starts holds the offset in data of each key, in key order. In data, a key is its length (2 bytes) and its bytes.
	starts []uint32
	data   []byte
	// live is how much of data is in use.
	live int
}

func (p *keyPage) key(i int) []byte {
	rest := p.data[p.starts[i]:]
	return rest[2 : 2+int(binary.LittleEndian.Uint16(rest))]
}

func (p *keyPage) memory() int { return pageOverhead + len(p.low) + 4*cap(p.starts) + cap(p.data) }

func (p *keyPage) store(key []byte) (start uint32) {
	start = uint32(len(p.data))
	p.data = append(binary.LittleEndian.AppendUint16(p.data, uint16(len(key))), key...)
	p.live += 2 + len(key)
	return start
}

// part returns a new page with the keys at the indexes from up to to, and with room for half as many again.
func (p *keyPage) part(from, to int, low []byte) keyPage {
	size := 0
	for i := from; i < to; i++ {
		size += 2 + len(p.key(i))
	}
	part := keyPage{low: low, starts: make([]uint32, 0, (to-from)*3/2+1), data: make([]byte, 0, size*3/2)}
	for i := from; i < to; i++ {
		part.starts = append(part.starts, part.store(p.key(i)))
	}
	return part
}

// locate returns the page where key belongs, and the index there of the first key that is not less.
func (o *keyOrder) locate(key []byte) (page, index int) {
	page = sort.Search(len(o.pages)-1, func(i int) bool { return bytes.Compare(o.pages[i+1].low, key) > 0 })
	p := o.pages[page]
	return page, sort.Search(len(p.starts), func(i int) bool { return bytes.Compare(p.key(i), key) >= 0 })
}

// add inserts key, which must not be in the set.
func (o *keyOrder) add(key []byte) {
	if len(o.pages) == 0 {
		o.pages, o.memory = append(o.pages, &keyPage{}), pageOverhead
	}
	page, index := o.locate(key)
	p := o.pages[page]
	o.memory -= p.memory()
	if len(p.data)+2+len(key) > cap(p.data) && p.live < len(p.data)*3/4 {
		*p = p.part(0, len(p.starts), p.low)
	}
	p.starts = slices.Insert(p.starts, index, p.store(key))
	if count := len(p.starts); count >= maxPageKeys {
		upper := p.part(count/2, count, bytes.Clone(p.key(count/2)))
		*p = p.part(0, count/2, p.low)
		o.pages, o.memory = slices.Insert(o.pages, page+1, &upper), o.memory+upper.memory()
	}
	o.memory += p.memory()
}

// remove deletes key, which must be in the set.
func (o *keyOrder) remove(key []byte) {
	page, index := o.locate(key)
	p := o.pages[page]
	o.memory -= p.memory()
	p.starts, p.live = slices.Delete(p.starts, index, index+1), p.live-2-len(key)
	if len(p.starts) == 0 {
		o.pages = slices.Delete(o.pages, page, page+1)
		return
	}
	if cap(p.data) > 8*p.live+256 {
		*p = p.part(0, len(p.starts), p.low)
	}
	o.memory += p.memory()
}

// bytes is the memory that o takes. o may be nil.
func (o *keyOrder) bytes() int {
	if o == nil {
		return 0
	}
	return o.memory
}

// orderCursor walks a keyOrder, which must not change meanwhile.
type orderCursor struct {
	pages       []*keyPage
	page, index int
	reverse     bool
}

// from returns a cursor for the keys from start on, or in reverse for those before start.
func (o *keyOrder) from(start []byte, reverse bool) orderCursor {
	c := orderCursor{pages: o.pages, reverse: reverse}
	if len(o.pages) > 0 {
		c.page, c.index = o.locate(start)
		if !reverse {
			c.index--
		}
		c.next()
	}
	return c
}

func (c *orderCursor) valid() bool { return c.page >= 0 && c.page < len(c.pages) }
func (c *orderCursor) key() []byte { return c.pages[c.page].key(c.index) }

func (c *orderCursor) next() {
	switch {
	case !c.reverse && c.index+1 < len(c.pages[c.page].starts):
		c.index++
	case !c.reverse:
		c.page, c.index = c.page+1, 0
	case c.index > 0:
		c.index--
	default:
		c.page--
		if c.page >= 0 {
			c.index = len(c.pages[c.page].starts) - 1
		}
	}
}
