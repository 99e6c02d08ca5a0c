package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// sortedEntries lists the frozen entries of a checkpoint in key order. Badger writes sorted keys twice as fast.
type sortedEntries struct {
	chunks [][]byte
	refs   []entryRef
}

type entryRef struct {
	// head is the eight bytes of the key that follow the prefix which all keys of its space share. Most comparisons
	// need only head, and so do not read the entries.
	head          uint64
	chunk, offset uint32
}

func (all sortedEntries) at(ref entryRef) entry { return all.chunks[ref.chunk][ref.offset:] }

func sortEntries(chunks [][]byte, round uint32) sortedEntries {
	// shared is what all keys of a space begin with.
	var shared [spaceCount][]byte
	var counts [spaceCount]int
	for _, chunk := range chunks {
		for _, e := range entriesOf(chunk, round) {
			key := e.key()
			if counts[key[0]] == 0 {
				shared[key[0]] = key
			}
			counts[key[0]]++
			for !bytes.HasPrefix(key, shared[key[0]]) {
				shared[key[0]] = shared[key[0]][:len(shared[key[0]])-1]
			}
		}
	}

	all := sortedEntries{chunks, make([]entryRef, counts[spaceData]+counts[spaceTimers])}
	spaces := [spaceCount][]entryRef{all.refs[:0], all.refs[counts[spaceData]:][:0]}
	for number, chunk := range chunks {
		for offset, e := range entriesOf(chunk, round) {
			var head [8]byte
			key := e.key()
			copy(head[:], key[len(shared[key[0]]):])
			spaces[key[0]] = append(spaces[key[0]], entryRef{binary.BigEndian.Uint64(head[:]), uint32(number), uint32(offset)})
		}
	}
	for _, refs := range spaces {
		slices.SortFunc(refs, func(a, b entryRef) int {
			if a.head != b.head {
				return cmp.Compare(a.head, b.head)
			}
			return bytes.Compare(all.at(a).key(), all.at(b).key())
		})
	}
	return all
}

// cutBatch splits off the first batchCost of entries. Unlike writeCost, it counts large values in full, which bounds
// the memory of the writer's queue.
func (all sortedEntries) cutBatch() (batch, rest sortedEntries) {
	count := 0
	for cost := 0; count < len(all.refs) && cost < batchCost; count++ {
		e := all.at(all.refs[count])
		cost += writeCost(e.keyLen(), 0) + len(e.value())
	}
	return sortedEntries{all.chunks, all.refs[:count]}, sortedEntries{all.chunks, all.refs[count:]}
}
