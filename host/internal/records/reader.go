package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
)

const (
	fetchWait = 250 * time.Millisecond
	// idleWait is how long a reader short of its end waits before asking whether the rest was deleted.
	idleWait = 2 * time.Second
	// markerWait allows for commit markers, which a broker writes after it has confirmed the commit.
	markerWait    = 2 * time.Second
	retryInterval = 50 * time.Millisecond
)

// offsets maps partitions to offsets.
type offsets map[int32]int64

// topicReader reads a topic's committed records from its beginning.
type topicReader struct {
	cluster *kafka.Cluster
	topic   string
	client  *kgo.Client
	// next is the offset after the last record or transaction marker taken.
	next offsets
}

type batchFunc func([]*kgo.Record) error

func newTopicReader(cluster *kafka.Cluster, topic string) (*topicReader, error) {
	client, err := cluster.Client("consume",
		kgo.ConsumeTopics(topic),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		// A topic may end in a marker, or in aborted records and then a marker.
		kgo.KeepControlRecords(),
		kgo.FetchMaxWait(fetchWait),
		// This is how soon a new topic or partition is found.
		kgo.MetadataMaxAge(2*time.Second),
	)
	return &topicReader{cluster: cluster, topic: topic, client: client, next: offsets{}}, err
}

func (r *topicReader) close() { r.client.Close() }

// follow reads until ctx ends.
func (r *topicReader) follow(ctx context.Context, visit batchFunc) error {
	for ctx.Err() == nil {
		if _, err := r.poll(ctx, nil, visit); err != nil {
			return err
		}
	}
	return nil
}

// catchUp reads up to where the topic ends now.
func (r *topicReader) catchUp(ctx context.Context, visit batchFunc) error {
	ends, err := r.stableEnds(ctx)
	if err != nil {
		return err
	}
	for idle := true; ; {
		if idle {
			starts, _, err := r.bounds(ctx, kafka.LastStable)
			if err != nil {
				return err
			}
			for partition, start := range starts {
				r.next[partition] = max(r.next[partition], start)
			}
		}
		if r.next.reach(ends) {
			return nil
		}
		wait, cancel := context.WithTimeout(ctx, idleWait)
		idle, err = r.poll(wait, ends, visit)
		cancel()
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
}

func (o offsets) reach(ends offsets) bool {
	for partition, end := range ends {
		if o[partition] < end {
			return false
		}
	}
	return true
}

// poll visits the records of one fetch that lie before ends, unless that is nil.
func (r *topicReader) poll(ctx context.Context, ends offsets, visit batchFunc) (idle bool, err error) {
	fetches := r.client.PollFetches(ctx)
	var batch []*kgo.Record
	for record := range fetches.RecordsAll() {
		r.next[record.Partition] = record.Offset + 1
		if !record.Attrs.IsControl() && (ends == nil || record.Offset < ends[record.Partition]) {
			batch = append(batch, record)
		}
	}
	if err := visit(batch); err != nil {
		return false, err
	}
	for _, failure := range fetches.Errors() {
		if _, wentOn := errors.AsType[*kgo.ErrDataLoss](failure.Err); wentOn {
			r.cluster.Log().Warn("The topic lost records while it was being read", "error", failure.Err)
		} else if !errors.Is(failure.Err, ctx.Err()) {
			return false, kafka.TopicError(r.topic, "Read", failure.Err)
		}
	}
	return fetches.NumRecords() == 0, nil
}

// stableEnds returns where the topic ends, short of any transaction that stays open.
func (r *topicReader) stableEnds(ctx context.Context) (offsets, error) {
	_, ends, err := r.bounds(ctx, kafka.HighWatermark)
	if err != nil {
		return nil, err
	}
	for started := time.Now(); ; time.Sleep(retryInterval) {
		_, stable, err := r.bounds(ctx, kafka.LastStable)
		if err != nil || stable.reach(ends) {
			return ends, err
		}
		if time.Since(started) > markerWait {
			r.cluster.Log().Warn("Stopping at a transaction that is still open", "topic", r.topic)
			for partition := range ends {
				ends[partition] = min(ends[partition], stable[partition])
			}
			return ends, nil
		}
	}
}

// bounds returns where each partition starts and ends.
func (r *topicReader) bounds(ctx context.Context, end kafka.End) (starts, ends offsets, err error) {
	starts, ends = offsets{}, offsets{}
	err = r.cluster.Persist(ctx, "asking where the topic ends", func() error {
		extents, err := r.cluster.Extents(ctx, end, r.topic)
		for partition, bounds := range extents[r.topic].Partitions {
			starts[partition], ends[partition] = bounds.Start, bounds.End
		}
		return err
	})
	return starts, ends, err
}

func requireTopic(ctx context.Context, cluster *kafka.Cluster, topic string) error {
	topics, err := cluster.Topics(ctx, topic)
	if _, exists := topics[topic]; err == nil && !exists {
		return fmt.Errorf("topic %q does not exist: check the name, or declare it under topics: for run and produce to create", topic)
	}
	return err
}
