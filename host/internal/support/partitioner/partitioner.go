// Package partitioner places keys in partitions as Kafka's clients do.
package partitioner

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
)

// Partitioner is one way to place keys.
type Partitioner uint8

const (
	// Murmur2 is the default of Java's client and of franz-go, and ours.
	Murmur2 Partitioner = iota
	// CRC32 is librdkafka's default.
	CRC32
	// FNV1a is Sarama's default.
	FNV1a
	// Custom is a way that we do not know. We write such a topic by Murmur2.
	Custom
)

// Names lists the partitioners as a pipeline file names them.
func Names() []string { return []string{"murmur2", "crc32", "fnv1a", "custom"} }

// Named returns the partitioner of that name, or Murmur2 for no name.
func Named(name string) Partitioner { return Partitioner(max(0, slices.Index(Names(), name))) }

func (p Partitioner) String() string { return Names()[p] }

// Partition returns the partition, out of count, that holds key.
func (p Partitioner) Partition(key []byte, count int32) int32 {
	switch p {
	case CRC32:
		return int32(crc32.ChecksumIEEE(key) % uint32(count))
	case FNV1a:
		remainder := int32(fnv1a(key)) % count
		return max(remainder, -remainder)
	default:
		return int32(murmur2(key)&0x7fffffff) % count
	}
}

// Set is some of the partitioners that we know. Its zero value is empty.
type Set uint8

// Known holds every partitioner but Custom.
const Known Set = 1<<Custom - 1

// Only returns the set that holds p, which is empty for Custom.
func Only(p Partitioner) Set { return 1 << p & Known }

// Fitting returns those of s that could have put key in that partition, out of count.
func (s Set) Fitting(key []byte, partition, count int32) Set {
	// librdkafka places an empty key at random, as all clients do a null one.
	if len(key) == 0 {
		return s
	}
	for p := range Custom {
		if s&Only(p) != 0 && p.Partition(key, count) != partition {
			s &^= Only(p)
		}
	}
	return s
}

// String joins the names with "or".
func (s Set) String() string {
	var names []string
	for p := range Custom {
		if s&Only(p) != 0 {
			names = append(names, p.String())
		}
	}
	return strings.Join(names, " or ")
}

// fnv1a is here because hash/fnv would allocate for each key.
func fnv1a(data []byte) uint32 {
	h := uint32(2166136261)
	for _, b := range data {
		h = (h ^ uint32(b)) * 16777619
	}
	return h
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
