package progress

import "github.com/twmb/franz-go/pkg/kgo"

// key gives entries one order. Those of a sender keep the order of their offsets.
type key struct {
	Place
	offset int64
}

func (k key) before(other key) bool {
	return k.Before(other.Place) || k.Place == other.Place && k.offset < other.offset
}

// entry is a record that waits, or a report, which has none.
type entry struct {
	key
	deadline int64
	record   *kgo.Record
}

// entrySize is about the memory of an entry.
const entrySize = 48

// keptEntries is the most that a Merger with nothing to hold keeps room for.
const keptEntries = 1 << 14

// freshEntries is a list for each sender, all in one slice: a wide repartition has very many short ones.
type freshEntries struct {
	// links has no entry at index 0, which stands for none.
	links []link
	// free is the first of a list of unused links.
	free int32
	// heads has the first link of each list.
	heads minHeap[int32]
	// age tells which entries came before the last call of grow, and old counts them.
	age        bool
	count, old int
}

type link struct {
	entry
	next int32
	age  bool
}

// push puts e after the link last, or in a new list if that is 0, and returns its link.
func (f *freshEntries) push(last int32, e entry) int32 {
	if len(f.links) == 0 {
		f.links = append(f.links, link{})
	}
	i := f.free
	if i == 0 {
		i, f.links = int32(len(f.links)), append(f.links, link{})
	}
	f.free, f.links[i] = f.links[i].next, link{entry: e, age: f.age}
	if last == 0 {
		f.heads.push(e.key, i)
	} else {
		f.links[last].next = i
	}
	f.count++
	return i
}

func (f *freshEntries) first() *entry { return &f.links[f.heads[0].value].entry }

// pop removes the earliest entry, and reports whether that has ended its list.
func (f *freshEntries) pop() (e entry, wasLast bool) {
	i := f.heads[0].value
	popped := f.links[i]
	f.links[i], f.free = link{next: f.free}, i
	if popped.next == 0 {
		f.heads.pop()
	} else {
		f.heads.replace(f.links[popped.next].key, popped.next)
	}
	f.count--
	if popped.age != f.age {
		f.old--
	}
	if f.count == 0 {
		f.links, f.free = f.links[:0], 0
		if cap(f.links) > keptEntries {
			f.links = nil
		}
	}
	return popped.entry, popped.next == 0
}

// grow makes every entry old. There must be no old one yet.
func (f *freshEntries) grow() { f.age, f.old = !f.age, f.count }

// minHeap has the item with the earliest key first. container/heap would make a call for each comparison.
type minHeap[T any] []heapItem[T]

type heapItem[T any] struct {
	key   key
	value T
}

func (h *minHeap[T]) push(k key, value T) {
	*h = append(*h, heapItem[T]{k, value})
	items := *h
	for i := len(items) - 1; i > 0 && items[i].key.before(items[(i-1)/2].key); i = (i - 1) / 2 {
		items[i], items[(i-1)/2] = items[(i-1)/2], items[i]
	}
}

func (h *minHeap[T]) pop() {
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end], *h = heapItem[T]{}, (*h)[:end]
	if end > 0 {
		h.replace(last.key, last.value)
	}
}

// replace puts another item in the place of the first.
func (h minHeap[T]) replace(k key, value T) {
	i := 0
	for child := 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].key.before(h[child].key) {
			child++
		}
		if !h[child].key.before(k) {
			break
		}
		h[i] = h[child]
	}
	h[i] = heapItem[T]{k, value}
}
