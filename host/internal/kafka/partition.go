package kafka

import (
	"cmp"
	"encoding/binary"
	"fmt"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

func (p Partition) String() string { return fmt.Sprintf("%s[%d]", p.Topic, p.Number) }

// Compare orders partitions by topic and number.
func (p Partition) Compare(other Partition) int {
	return cmp.Or(cmp.Compare(p.Topic, other.Topic), cmp.Compare(p.Number, other.Number))
}

// ByTopic groups partitions as requests want them.
func ByTopic(partitions []Partition) map[string][]int32 {
	grouped := map[string][]int32{}
	for _, p := range partitions {
		grouped[p.Topic] = append(grouped[p.Topic], p.Number)
	}
	return grouped
}

// PartitionFor returns the partition, out of n, that Java clients give key.
func PartitionFor(key []byte, n int32) int32 {
	return int32(murmur2(key)&0x7fffffff) % n
}

// murmur2 is here because franz-go keeps its own behind a record and an interface.
func murmur2(data []byte) uint32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(data) > 0 {
		for i, b := range data {
			h ^= uint32(b) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
