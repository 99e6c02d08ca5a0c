package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"
)

func TestPartitionForMatchesJava(t *testing.T) {
	// What org.apache.kafka.common.utils.Utils.murmur2 returns.
	for key, want := range map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107} {
		if got := int32(murmur2([]byte(key))); got != want {
			t.Errorf("murmur2(%q) = %d, want %d", key, got, want)
		}
	}
	reference := kgo.StickyKeyPartitioner(nil).ForTopic("t")
	rapid.Check(t, func(t *rapid.T) {
		key, n := append([]byte{}, rapid.SliceOf(rapid.Byte()).Draw(t, "key")...), rapid.Int32Range(1, 1000).Draw(t, "n")
		if got, want := PartitionFor(key, n), reference.Partition(&kgo.Record{Key: key}, int(n)); int(got) != want {
			t.Fatalf("got partition %d, want %d", got, want)
		}
	})
}
