package partitioner

import (
	"hash/crc32"
	"hash/fnv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestPartitionersMatchTheirClients(t *testing.T) {
	references := map[Partitioner]kgo.PartitionerHasher{
		Murmur2: nil,
		CRC32:   kgo.SaramaHasher(crc32.ChecksumIEEE),
		FNV1a: kgo.SaramaCompatHasher(func(key []byte) uint32 {
			h := fnv.New32a()
			_, _ = h.Write(key)
			return h.Sum32()
		}),
	}
	rapid.Check(t, func(t *rapid.T) {
		key, count := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "key"), rapid.Int32Range(1, 1000).Draw(t, "count")
		for p, hasher := range references {
			want := int32(kgo.StickyKeyPartitioner(hasher).ForTopic("").Partition(&kgo.Record{Key: key}, int(count)))
			if got := p.Partition(key, count); got != want {
				t.Fatalf("%s gives partition %d, want %d", p, got, want)
			}
			if Known.Fitting(key, want, count)&Only(p) == 0 || count > 1 && Only(p).Fitting(key, (want+1)%count, count) != 0 {
				t.Fatalf("%s does not fit partition %d alone", p, want)
			}
		}
	})
}
