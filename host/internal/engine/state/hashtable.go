package state

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
	"sync/atomic"
	"unsafe"
)

// entry is a view of one cached key within a chunk:
//
//	flags (1), diskState (1), key length (2), value length (4), value capacity (4), round (4), key, value
//
// An empty value means that the key is absent. A round is the time between two checkpoints. An entry has the number of
// the round that last changed it, or 0 if it was read from disk. So a checkpoint makes all its entries clean just by
// advancing hashTable.saved.
type entry []byte

const entryHeaderSize = 16

const (
	// flagUncommitted marks a change that Kafka does not have yet.
	flagUncommitted byte = 1 << iota
	// flagUsed marks an entry that was used recently. Eviction clears the flag and keeps the entry: a second chance.
	flagUsed
	// flagDead marks an entry that was removed or has moved. Its bytes stay until its chunk is evicted.
	flagDead
	// flagUnlogged says that the key had no value at the last commit. It counts only together with flagUncommitted.
	flagUnlogged
)

// status is all that an entry holds beside its key and value.
type status struct {
	round uint32
	flags byte
	disk  diskState
}

func (e entry) status() status       { return status{e.round(), e[0], e.diskState()} }
func (e entry) diskState() diskState { return diskState(e[1]) }

func (e entry) keyLen() int   { return int(binary.LittleEndian.Uint16(e[2:])) }
func (e entry) capacity() int { return int(binary.LittleEndian.Uint32(e[8:])) }
func (e entry) size() int     { return entryHeaderSize + e.keyLen() + e.capacity() }
func (e entry) key() []byte   { return e[entryHeaderSize : entryHeaderSize+e.keyLen()] }

func (e entry) value() []byte {
	start := entryHeaderSize + e.keyLen()
	return e[start : start+int(binary.LittleEndian.Uint32(e[4:]))]
}

// roundWord is accessed atomically, since a checkpoint's goroutine reads it to find the entries of its round. Entries
// are aligned to four bytes for that.
func (e entry) roundWord() *uint32 { return (*uint32)(unsafe.Pointer(&e[12])) }
func (e entry) round() uint32      { return atomic.LoadUint32(e.roundWord()) }

func (e entry) setRound(round uint32) {
	if e.round() != round {
		atomic.StoreUint32(e.roundWord(), round)
	}
}

// entriesOf yields the entries in chunk that belong to round, with their offsets.
func entriesOf(chunk []byte, round uint32) iter.Seq2[int, entry] {
	return func(yield func(int, entry) bool) {
		for offset := 0; offset < len(chunk); offset += entry(chunk[offset:]).size() {
			if e := entry(chunk[offset:]); e.round() == round && !yield(offset, e) {
				return
			}
		}
	}
}

func (e entry) setValue(value []byte) {
	binary.LittleEndian.PutUint32(e[4:], uint32(len(value)))
	copy(e[entryHeaderSize+e.keyLen():], value)
}

// A location holds the number of a chunk and an offset in units of four bytes.
const (
	offsetBits = 12
	chunkSize  = 4 << offsetBits
	// maxChunks is how many chunks a location can address. Cache.Trim keeps a table well below it.
	maxChunks = 1 << (32 - offsetBits)
)

// slot is empty when its hash is zero.
type slot struct{ hash, location uint32 }

const (
	slotSize = 8
	minSlots = 16
)

// hashTable maps bytes to bytes. Entries lie in chunks of bytes, and the slots hold no pointers. So the garbage
// collector has nothing to trace, and a key costs little more than its bytes. Chunks are evicted oldest first.
type hashTable struct {
	slots []slot
	count int

	chunks [][]byte
	// rounds holds the latest round of any entry in each chunk.
	rounds []uint32
	// order lists the chunks in use, oldest first.
	order   []uint32
	freeIDs []uint32
	// spare is an evicted chunk, kept for reuse.
	spare []byte

	chunkBytes, deadBytes int

	// saved is the last round that the disk has. Entries of later rounds are pending, and are never evicted.
	saved uint32
	// frozen says that a checkpoint is reading the entries of round saved+1, from another goroutine and with no lock.
	// Only the flags of those entries may change, so an update marks the entry dead and writes a new one.
	frozen bool
}

// round returns the round that a change made now belongs to.
func (t *hashTable) round() uint32 {
	if t.frozen {
		return t.saved + 2
	}
	return t.saved + 1
}

func (t *hashTable) isPending(e entry) bool { return e != nil && e.round() > t.saved }
func (t *hashTable) isFrozen(e entry) bool  { return t.frozen && e.round() == t.saved+1 }

// chunksOf returns the chunks that may hold entries of round or of later rounds, at their present lengths.
func (t *hashTable) chunksOf(round uint32) (chunks [][]byte) {
	for _, id := range t.order {
		if t.rounds[id] >= round {
			chunks = append(chunks, t.chunks[id])
		}
	}
	return chunks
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

// take appends to dst the entries that have one of hashes and also have flag, and clears that flag. It takes hashes
// because an entry's location changes when the entry moves.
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
func (t *hashTable) insert(hash uint32, key, value []byte, st status) {
	if (t.count+1)*4 > len(t.slots)*3 {
		t.resize(max(minSlots, 2*len(t.slots)))
	}
	t.place(slot{hash, t.allocate(key, value, len(value), st)})
	t.count++
}

// update changes the entry that find returned.
func (t *hashTable) update(e entry, index int, value []byte, st status) {
	capacity := e.capacity()
	// slack is how far the capacity may exceed four times the value before the entry moves to a smaller place.
	slack := 256
	if len(value) == 0 && st.disk != diskLacks {
		// This delete stays cached until a checkpoint has written it, so it should not keep the old value's space.
		slack = entryHeaderSize
	}
	if len(value) > capacity || capacity > 4*len(value)+slack {
		// A value that grew will probably grow again.
		capacity = len(value) + len(value)/8 + 4
	} else if !t.isFrozen(e) {
		e.setValue(value)
		t.setStatus(e, t.slots[index].location>>offsetBits, st)
		return
	}
	t.kill(e)
	t.slots[index].location = t.allocate(e.key(), value, capacity, st)
}

func (t *hashTable) setStatus(e entry, chunk uint32, st status) {
	e[0], e[1] = st.flags, byte(st.disk)
	e.setRound(st.round)
	t.rounds[chunk] = max(t.rounds[chunk], st.round)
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
	if !t.isFrozen(e) {
		e.setRound(0)
	}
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

func (t *hashTable) allocate(key, value []byte, capacity int, st status) uint32 {
	size := (entryHeaderSize + len(key) + capacity + 3) &^ 3
	id := t.chunkWithRoom(size)
	start := len(t.chunks[id])
	t.chunks[id] = t.chunks[id][:start+size]

	e := entry(t.chunks[id][start:])
	binary.LittleEndian.PutUint16(e[2:], uint16(len(key)))
	binary.LittleEndian.PutUint32(e[8:], uint32(size-entryHeaderSize-len(key)))
	copy(e[entryHeaderSize:], key)
	e.setValue(value)
	t.setStatus(e, id, st)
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
		t.chunks[id], t.rounds[id] = chunk, 0
	} else if id == maxChunks {
		panic("a store's cache has outgrown its addresses")
	} else {
		t.chunks, t.rounds = append(t.chunks, chunk), append(t.rounds, 0)
	}
	t.order = append(t.order, id)
	return id
}

// evictOldest frees the oldest chunk, and reports whether that dropped a value from the cache. Entries that are pending
// or have flagUsed are moved to the newest chunk instead. So are all values, while dead entries alone can free enough
// space. evictOldest invalidates every entry view.
func (t *hashTable) evictOldest() (lostValue bool) {
	keepsValues := t.deadBytes > t.chunkBytes/deadShare
	id := t.order[0]
	t.order = t.order[1:]
	chunk := t.chunks[id]
	for rest := chunk; len(rest) > 0; {
		e := entry(rest)
		rest = rest[e.size():]
		if flags := e[0]; flags&flagDead == 0 {
			_, index := t.find(hashKey(e.key()), e.key())
			hasValue := len(e.value()) > 0
			if flags&flagUsed != 0 || t.isPending(e) || keepsValues && hasValue {
				t.slots[index].location = t.allocate(e.key(), e.value(), e.capacity(), status{e.round(), flags &^ flagUsed, e.diskState()})
				continue
			}
			lostValue = lostValue || hasValue
			t.remove(e, index)
		}
		t.deadBytes -= e.size()
	}

	t.chunks[id] = nil
	t.freeIDs = append(t.freeIDs, id)
	t.chunkBytes -= cap(chunk)
	if cap(chunk) == chunkSize && !t.frozen {
		t.spare = chunk[:0]
	}
	if t.count == 0 && len(t.order) == 0 {
		*t = hashTable{saved: t.saved, frozen: t.frozen}
	} else if len(t.slots) > minSlots && t.count*8 < len(t.slots) {
		t.resize(len(t.slots) / 2)
	}
	return lostValue
}
