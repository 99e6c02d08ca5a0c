package task

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Placements holds, for each set of topics that meet in a store, what the process
// has seen of their keys. It is safe for concurrent use.
type Placements map[*plan.Placement]*seenKeys

type seenKeys struct {
	// fitting is the set of partitioners that fit every key.
	fitting atomic.Uint32
	// frame is the keyFrame of the first key seen.
	frame atomic.Pointer[keyFrame]
}

// NewPlacements returns Placements that have seen no key.
func NewPlacements(t *plan.Plan) Placements {
	placements := Placements{}
	for _, sub := range t.Subtopologies {
		for _, source := range sub.Sources {
			if source.Placement != nil {
				placements[source.Placement] = new(seenKeys)
				placements[source.Placement].fitting.Store(uint32(source.Placement.Allowed))
			}
		}
	}
	return placements
}

// Check returns a *MisplacedKey for the first record that none of the partitioners still possible would have put in its
// partition. The source's topic has count partitions.
func (p Placements) Check(source *plan.Node, records []*kgo.Record, count int32) error {
	shared := p[source.Placement]
	if shared == nil {
		return nil
	}
	before := partitioner.Set(shared.fitting.Load())
	fitting := before
	for i := 0; fitting != 0 && i < len(records); i++ {
		record := records[i]
		left := fitting.Fitting(record.Key, record.Partition, count)
		if left == 0 {
			return &MisplacedKey{Source: source, Topic: record.Topic, Count: count, record: record, expected: fitting, neighbours: records}
		}
		fitting = left
	}
	// If another thread has narrowed the set meanwhile, check again: the two may have no partitioner in common.
	if fitting != before && !shared.fitting.CompareAndSwap(uint32(before), uint32(fitting)) {
		return p.Check(source, records, count)
	}
	return nil
}

// Excuse stops checking the keys of source, which follow no partitioner that we know.
func (p Placements) Excuse(source *plan.Node) { p[source.Placement].fitting.Store(0) }

// MisplacedKey is a record in a partition where its key does not belong. It is no
// fault of the record, so no handler is asked.
type MisplacedKey struct {
	Source *plan.Node
	Topic  string
	// Count is how many partitions the topic was taken to have.
	Count int32

	record     *kgo.Record
	expected   partitioner.Set
	neighbours []*kgo.Record
}

func (m *MisplacedKey) Error() string { return m.describe(fmt.Sprintf("the key %.60q", m.record.Key)) }

// WithoutData leaves out the key.
func (m *MisplacedKey) WithoutData() string { return m.describe("the key") }

func (m *MisplacedKey) describe(key string) string {
	r, placement := m.record, m.Source.Placement
	text := fmt.Sprintf("%s: %s at %s[%d] offset %d lies in the wrong partition for %s, ", m.Source.Label, key, r.Topic, r.Partition, r.Offset, m.expected)
	others := slices.DeleteFunc(slices.Clone(placement.Topics), func(topic string) bool { return topic == r.Topic })
	if len(others) > 0 {
		text += fmt.Sprintf("so it would miss the equal keys of %s in %s", strings.Join(others, ", "), placement.Meeting)
	} else {
		text += "so it would miss its state in " + placement.Meeting
	}

	fitting := partitioner.Known
	for _, neighbour := range m.neighbours {
		fitting = fitting.Fitting(neighbour.Key, neighbour.Partition, m.Count)
	}
	const repartition = "add repartition: true to the first processor after this source"
	switch {
	case fitting == 0:
		return text + "\n  no partitioner that we know fits the keys of " + r.Topic + ": it has gained partitions, or has producers that differ; " + repartition +
			"\n  if your own code places equal keys alike in every topic, set partitioner: custom on the source"
	case placement.Declared || placement.Allowed != partitioner.Known:
		return text + fmt.Sprintf("\n  the keys of %s fit %s: set partitioner: %[2]s on the source, or %s", r.Topic, fitting, repartition)
	}
	return text + fmt.Sprintf("\n  the keys of %s fit the partitioner %s, and those of the others do not: %s, and name the others' partitioner", r.Topic, fitting, repartition)
}

// checkKeysRewritten checks that the repartition which meets q would send each key of q's head to the partition that it
// was read from. A repartition has only a key's text form, and may serialize it differently from the producer.
func (r *runner) checkKeysRewritten(q *queue) error {
	placement, d := q.source.Placement, q.head
	if placement == nil || placement.Rewriter == nil || q.source.Key == nil || r.ctx.Placements == nil {
		return nil
	}
	keys, sink := r.formatInputs(d.records, d.failures, true), placement.Rewriter
	if len(keys) == 0 {
		return nil
	}
	reply, err := r.call(sink.Key, plugin.Frame{Topic: sink.KeyTopic, Partition: q.partition, Records: keys}, nil)
	if _, isFault := errors.AsType[*plugin.Fault](err); isFault {
		// If the format fails, the repartition's own sink reports that.
		return nil
	} else if err != nil {
		return err
	}
	if reply.RetryAt >= 0 {
		return errRetry
	}
	by, count := r.ctx.Plan.Partitioners[sink.Topic], r.ctx.Layout.Topics[sink.Topic]
	for i := range reply.Records {
		key := &reply.Records[i]
		if raw := q.raw[key.Input]; key.Status == abi.StatusResult && !bytes.Equal(key.Value, raw.Key) && by.Partition(key.Value, count) != q.partition {
			err := fmt.Errorf("%s: the key %.60q at %s[%d] offset %d is written as %.60q by %s, so the two would not meet in %s\n"+
				"  repartition both, with repartition: true on each processor that names the store",
				q.source.Label, raw.Key, raw.Topic, raw.Partition, raw.Offset, key.Value, sink.Label, placement.Meeting)
			return logging.QuotingData(err, fmt.Sprintf("%s: the key at %s[%d] offset %d is written otherwise by %s", q.source.Label, raw.Topic, raw.Partition, raw.Offset, sink.Label))
		}
	}
	return nil
}
