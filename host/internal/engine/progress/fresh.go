package progress

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// key sorts entries by place, and then by offset. So the entries of one sender keep the order of their offsets.
type key struct {
	Place
	offset int64
}

func (k key) before(other key) bool {
	return k.Before(other.Place) || k.Place == other.Place && k.offset < other.offset
}

// entry is a waiting record or report. A report has a nil record.
type entry struct {
	key
	deadline int64
	record   *kgo.Record
}

// entrySize is roughly how many bytes of memory an entry takes.
const entrySize = 56

// keptEntries is the largest capacity that freshEntries keeps when it becomes empty.
const keptEntries = 1 << 14

// freshEntries is the entries that are still in memory, as a linked list for each sender. The lists share one slice,
// since a repartition with many partitions has very many short lists. Entries are numbered from 1 in the order of
// arrival, and 0 stands for none.
type freshEntries struct {
	// links starts with the entry whose number is dropped+1. Those before index start are all gone.
	links          []link
	dropped, start int
	// heads has the first number of each list.
	heads minHeap[int]
	// lastOld is the last number given before the last call of grow.
	lastOld int
}

type link struct {
	entry
	// next is the number of the sender's next entry, or 0. It is set to the constant gone once this entry is popped.
	next int
}

const gone = -1

func (f *freshEntries) link(number int) *link { return &f.links[number-1-f.dropped] }

// push puts e after the entry last, or in a new list if that is 0, and returns its number.
func (f *freshEntries) push(last int, e entry) int {
	if len(f.links) == cap(f.links) && f.start > len(f.links)/2 {
		f.links, f.dropped, f.start = slices.Delete(f.links, 0, f.start), f.dropped+f.start, 0
	}
	f.links = append(f.links, link{entry: e})
	number := f.dropped + len(f.links)
	if last == 0 {
		f.heads.push(e.key, number)
	} else {
		f.link(last).next = number
	}
	return number
}

func (f *freshEntries) empty() bool { return len(f.heads) == 0 }

func (f *freshEntries) first() *entry { return &f.link(f.heads[0].value).entry }

// firstOffset returns the lowest offset of any entry, or Never.
func (f *freshEntries) firstOffset() int64 {
	if f.empty() {
		return Never
	}
	return f.links[f.start].offset
}

// pop removes the earliest entry, and reports whether that has ended its list.
func (f *freshEntries) pop() (e entry, wasLast bool) {
	popped := f.link(f.heads[0].value)
	e, wasLast = popped.entry, popped.next == 0
	if wasLast {
		f.heads.pop()
	} else {
		f.heads.replace(f.link(popped.next).key, popped.next)
	}
	popped.record, popped.next = nil, gone
	for f.start < len(f.links) && f.links[f.start].next == gone {
		f.start++
	}
	if f.empty() {
		f.links, f.dropped, f.start = f.links[:0], f.dropped+len(f.links), 0
		if cap(f.links) > keptEntries {
			f.links = nil
		}
	}
	return e, wasLast
}

// grow marks every current entry as old. Spill.Fetched moves a Merger's entries to disk if an old one is still there.
func (f *freshEntries) grow() { f.lastOld = f.dropped + len(f.links) }

func (f *freshEntries) hasOld() bool { return f.dropped+f.start < f.lastOld }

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
