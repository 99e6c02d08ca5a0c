package state

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// entry is a view of one cached key within a chunk:
//
//	flags (1), unused (1), key length (2), value length (4), value capacity (4), key, value
//
// An empty value means that the key is absent.
type entry []byte

const entryHeaderSize = 12

const (
	// flagUncommitted marks a change that Kafka does not have yet.
	flagUncommitted byte = 1 << iota
	// flagPending marks a change that the disk does not have yet.
	flagPending
	// flagUsed earns an entry a second chance at eviction.
	flagUsed
	flagDead
)

func (e entry) keyLen() int   { return int(binary.LittleEndian.Uint16(e[2:])) }
func (e entry) capacity() int { return int(binary.LittleEndian.Uint32(e[8:])) }
func (e entry) size() int     { return entryHeaderSize + e.keyLen() + e.capacity() }
func (e entry) key() []byte   { return e[entryHeaderSize : entryHeaderSize+e.keyLen()] }

func (e entry) value() []byte {
	start := entryHeaderSize + e.keyLen()
	return e[start : start+int(binary.LittleEndian.Uint32(e[4:]))]
}

func (e entry) setValue(value []byte) {
	binary.LittleEndian.PutUint32(e[4:], uint32(len(value)))
	copy(e[entryHeaderSize+e.keyLen():], value)
}

// A location holds the number of a chunk and an offset in units of four bytes.
const (
	offsetBits = 12
	chunkSize  = 4 << offsetBits
	// maxChunks is as many as a location can number. Cache.Trim keeps a table well below it.
	maxChunks = 1 << (32 - offsetBits)
)

// slot is empty when its hash is zero.
type slot struct{ hash, location uint32 }

const (
	slotSize = 8
	minSlots = 16
)

// hashTable maps bytes to bytes. Entries lie in chunks and the index
// holds numbers, so the garbage collector has nothing to trace, and a million
// keys cost what their bytes cost. Chunks are evicted oldest first.
type hashTable struct {
	slots []slot
	count int

	chunks [][]byte
	// order lists the chunks in use, oldest first.
	order   []uint32
	freeIDs []uint32
	spare   []byte

	chunkBytes, deadBytes int
}

var hashSeed = maphash.MakeSeed()

func hashKey(key []byte) uint32 {
	return max(1, uint32(maphash.Bytes(hashSeed, key)))
}

func (t *hashTable) bytes() int { return t.chunkBytes + len(t.slots)*slotSize }

func (t *hashTable) at(location uint32) entry {
	return t.chunks[location>>offsetBits][location&(1<<offsetBits-1)*4:]
}

// find returns the entry of key and its slot, or a nil entry.
func (t *hashTable) find(hash uint32, key []byte) (entry, int) {
	if t.count == 0 {
		return nil, 0
	}
	mask := len(t.slots) - 1
	for i := int(hash) & mask; t.slots[i].hash != 0; i = (i + 1) & mask {
		if t.slots[i].hash == hash {
			if e := t.at(t.slots[i].location); bytes.Equal(e.key(), key) {
				return e, i
			}
		}
	}
	return nil, 0
}

// take appends the entries that have one of hashes and flag, and clears the
// flag. Hashes, unlike locations, survive an entry's moves.
func (t *hashTable) take(dst []entry, hashes []uint32, flag byte) []entry {
	if t.count == 0 {
		return dst
	}
	mask := len(t.slots) - 1
	for _, hash := range hashes {
		for i := int(hash) & mask; t.slots[i].hash != 0; i = (i + 1) & mask {
			if t.slots[i].hash != hash {
				continue
			}
			if e := t.at(t.slots[i].location); e[0]&flag != 0 {
				e[0] &^= flag
				dst = append(dst, e)
			}
		}
	}
	return dst
}

// insert adds a key that the table does not have.
func (t *hashTable) insert(hash uint32, key, value []byte, flags byte) {
	if (t.count+1)*4 > len(t.slots)*3 {
		t.resize(max(minSlots, 2*len(t.slots)))
	}
	t.place(slot{hash, t.allocate(key, value, len(value), flags)})
	t.count++
}

// update changes the entry that find returned.
func (t *hashTable) update(e entry, index int, value []byte, flags byte) {
	if len(value) <= e.capacity() && e.capacity() <= 4*len(value)+256 {
		e[0] = flags
		e.setValue(value)
		return
	}
	t.kill(e)
	// A value that grew will probably grow again.
	t.slots[index].location = t.allocate(e.key(), value, len(value)+len(value)/8+4, flags)
}

// remove deletes the entry that find returned, and closes the gap in its run of slots.
func (t *hashTable) remove(e entry, index int) {
	t.kill(e)
	t.count--
	mask := len(t.slots) - 1
	for i := (index + 1) & mask; t.slots[i].hash != 0; i = (i + 1) & mask {
		if home := int(t.slots[i].hash) & mask; (i-home)&mask >= (i-index)&mask {
			t.slots[index], index = t.slots[i], i
		}
	}
	t.slots[index] = slot{}
}

func (t *hashTable) kill(e entry) {
	e[0] = flagDead
	t.deadBytes += e.size()
}

func (t *hashTable) place(s slot) {
	mask := len(t.slots) - 1
	i := int(s.hash) & mask
	for t.slots[i].hash != 0 {
		i = (i + 1) & mask
	}
	t.slots[i] = s
}

func (t *hashTable) resize(size int) {
	old := t.slots
	t.slots = make([]slot, size)
	for _, s := range old {
		if s.hash != 0 {
			t.place(s)
		}
	}
}

func (t *hashTable) allocate(key, value []byte, capacity int, flags byte) uint32 {
	size := (entryHeaderSize + len(key) + capacity + 3) &^ 3
	id := t.chunkWithRoom(size)
	start := len(t.chunks[id])
	t.chunks[id] = t.chunks[id][:start+size]

	e := entry(t.chunks[id][start:])
	e[0] = flags
	binary.LittleEndian.PutUint16(e[2:], uint16(len(key)))
	binary.LittleEndian.PutUint32(e[8:], uint32(size-entryHeaderSize-len(key)))
	copy(e[entryHeaderSize:], key)
	e.setValue(value)
	return id<<offsetBits | uint32(start/4)
}

func (t *hashTable) chunkWithRoom(size int) uint32 {
	if n := len(t.order); n > 0 {
		if id := t.order[n-1]; cap(t.chunks[id])-len(t.chunks[id]) >= size {
			return id
		}
	}
	var chunk []byte
	switch {
	case size > chunkSize/4:
		chunk = make([]byte, 0, size)
	case t.spare != nil:
		chunk, t.spare = t.spare, nil
	default:
		// Chunks start small, so that many small stores stay small.
		chunk = make([]byte, 0, min(chunkSize, max(size, t.chunkBytes, 512)))
	}
	t.chunkBytes += cap(chunk)

	id := uint32(len(t.chunks))
	if n := len(t.freeIDs); n > 0 {
		id, t.freeIDs = t.freeIDs[n-1], t.freeIDs[:n-1]
		t.chunks[id] = chunk
	} else if id == maxChunks {
		panic("a store's cache has outgrown its addresses")
	} else {
		t.chunks = append(t.chunks, chunk)
	}
	t.order = append(t.order, id)
	return id
}

// evictOldest frees the oldest chunk. Entries that are pending or were used
// move to the newest. It invalidates every entry view.
func (t *hashTable) evictOldest() {
	id := t.order[0]
	t.order = t.order[1:]
	chunk := t.chunks[id]
	for rest := chunk; len(rest) > 0; {
		e := entry(rest)
		rest = rest[e.size():]
		if flags := e[0]; flags&flagDead == 0 {
			_, index := t.find(hashKey(e.key()), e.key())
			if flags&(flagPending|flagUsed) != 0 {
				t.slots[index].location = t.allocate(e.key(), e.value(), e.capacity(), flags&^flagUsed)
				continue
			}
			t.remove(e, index)
		}
		t.deadBytes -= e.size()
	}

	t.chunks[id] = nil
	t.freeIDs = append(t.freeIDs, id)
	t.chunkBytes -= cap(chunk)
	if cap(chunk) == chunkSize {
		t.spare = chunk[:0]
	}
	if t.count == 0 && len(t.order) == 0 {
		*t = hashTable{}
	} else if len(t.slots) > minSlots && t.count*8 < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
}
