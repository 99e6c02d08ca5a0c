package task

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// keyFrame is the schema id that a producer put in front of a key. The partitioner hashes it with the key, so equal
// keys with different frames lie in different partitions, although each passes the check of its placement.
type keyFrame struct {
	topic string
	// prefix is a zero byte and a four-byte schema id, or empty.
	prefix string
}

func (f keyFrame) String() string {
	if f.prefix == "" {
		return "no schema id"
	}
	return fmt.Sprint("the schema id ", binary.BigEndian.Uint32([]byte(f.prefix[1:])))
}

func schemaPrefix(record *kgo.Record) []byte {
	const size = 5
	inHeader := slices.ContainsFunc(record.Headers, func(h kgo.RecordHeader) bool { return h.Key == keySchemaHeader && h.Value != nil })
	if inHeader || len(record.Key) < size || record.Key[0] != 0 {
		return nil
	}
	return record.Key[:size]
}

// checkKeyFrames fails if a key in q's head has another frame than the first key that the process saw for its store.
func (r *runner) checkKeyFrames(q *queue) error {
	placement := q.source.Placement
	seen := r.ctx.Placements[placement]
	// Where a repartition writes keys, checkKeysRewritten compares all their bytes.
	if seen == nil || !placement.Required || len(placement.Framed) == 0 || placement.Rewriter != nil || r.ctx.Layout.Topics[q.topic] == 1 {
		return nil
	}
	framed := slices.Contains(placement.Framed, q.source.Node)
	for i := range q.head.records {
		if q.head.failures[i] != nil || q.head.records[i].Key == nil {
			continue
		}
		var prefix []byte
		if framed {
			prefix = schemaPrefix(q.raw[i])
		}
		if seen.frame.Load() == nil {
			seen.frame.CompareAndSwap(nil, &keyFrame{q.topic, string(prefix)})
		}
		if first := seen.frame.Load(); first.prefix != string(prefix) {
			return fmt.Errorf("%s: the key at %s[%d] offset %d begins with %s, and a key of %s with %s, so equal keys lie in different partitions and would not meet in %s\n"+
				"  repartition both, with repartition: true on each processor that names the store",
				q.source.Label, q.topic, q.partition, q.raw[i].Offset, keyFrame{prefix: string(prefix)}, first.topic, first, placement.Meeting)
		}
	}
	return nil
}
