package global

import (
	"context"
	"crypto/sha256"
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// A key can have records in several partitions, as after a topic has gained partitions. Kafka gives no order between
// partitions, so instances would disagree on which record came last. The table of such a topic is called scattered:
// each key takes its value from the partition that has its latest timestamp, whatever the order of arrival.
//
// That costs a note in the store for each key. So a table starts without the notes. It is loaded again as scattered
// when its topic gains partitions, or when no known partitioner fits all the keys that it has read.

func (g *table) scattered() bool { return partitioner.Set(g.store.RuledOut()) == partitioner.Known }

// manifest returns the manifest of g's processor.
func (u *UpdateTask) manifest(g *table) plan.Manifest {
	return u.Context.Plugins[g.sub.Nodes[1].Processor.ID].Manifest
}

// keepsLatest reports whether g's processor needs only each key's latest record.
func (u *UpdateTask) keepsLatest(g *table) bool {
	return u.manifest(g).Global == plan.FillsLatest || u.manifest(g).Global == plan.FillsResults
}

// Scatters reports whether the keys in fetched rule out the last known partitioner, so that their table must be loaded
// again as scattered. If some partitioners still fit, it notes in the store which do not.
func (u *UpdateTask) Scatters(fetched topiclog.Fetched) bool {
	g := u.table(fetched.Topic)
	if len(g.ends) < 2 || g.scattered() || !u.keepsLatest(g) {
		return false
	}
	fitting := partitioner.Known &^ partitioner.Set(g.store.RuledOut())
	for _, record := range fetched.Records {
		fitting = fitting.Fitting(record.Key, fetched.Number, int32(len(g.ends)))
	}
	if fitting != 0 {
		g.store.RuleOut(uint8(partitioner.Known &^ fitting))
	}
	return fitting == 0
}

// LoadScattered empties the table of a topic, marks it as scattered, and returns the offsets to load it from.
func (u *UpdateTask) LoadScattered(ctx context.Context, topic string) (Offsets, error) {
	g, offsets := u.table(topic), Offsets{}
	feed, err := u.feedOf(ctx, g)
	if err == nil {
		err = u.checkExpiry(g, feed)
	}
	if err != nil {
		return nil, err
	}
	return offsets, u.loadScattered(feed, g, offsets)
}

func (u *UpdateTask) loadScattered(feed state.Feed, g *table, offsets Offsets) error {
	u.Context.Log.Info("Loading a global again, since its keys may be in several partitions", "global", g.sub.Stores[0].Name)
	if err := u.empty(g); err != nil {
		return err
	}
	g.store.Resume(feed, u.Now())
	g.store.RuleOut(uint8(partitioner.Known))
	return u.resumeIn(feed, g, offsets)
}

// latest drops each record whose key has a later timestamp in another partition, and notes the timestamp and partition
// of the others. A note may reach the disk before its record is applied. After a crash, that record passes again.
func (g *table) latest(records []*kgo.Record) (kept []*kgo.Record, err error) {
	for _, record := range records {
		sum := sha256.Sum256(record.Key)
		name, timestamp := sum[:16], record.Timestamp.UnixMilli()
		note, err := g.store.Note(name)
		if err != nil {
			return nil, err
		}
		if note != nil {
			latest, partition := int64(binary.BigEndian.Uint64(note)), int32(binary.BigEndian.Uint32(note[8:]))
			if partition != record.Partition && (timestamp < latest || timestamp == latest && record.Partition < partition) {
				continue
			}
			timestamp = max(timestamp, latest)
		}
		kept = append(kept, record)
		err = g.store.SetNote(name, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(timestamp)), uint32(record.Partition)))
		g.store.Keep()
		if err == nil && g.store.MustCheckpoint() {
			err = g.store.Checkpoint()
		}
		if err != nil {
			return nil, err
		}
	}
	return kept, nil
}
