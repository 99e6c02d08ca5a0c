package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// fetchWait is the fetches' max wait. It bounds how long a resumed partition waits for the fetch in flight.
	fetchWait = 200 * time.Millisecond
	// followWait is a Follower's max wait, long so that a quiet topic costs few requests. It adds no latency, since a
	// broker answers as soon as it has a record.
	followWait = 2 * time.Second
	// fetchWarningInterval keeps a partition that fails at every fetch from flooding the log.
	fetchWarningInterval = 10 * time.Second
)

// consumer implements topiclog.Consumer.
type consumer struct {
	cluster *Cluster
	client  *kgo.Client
	cursors map[topiclog.Partition]*cursor
	// topicIDs holds what Expect was told.
	topicIDs map[string]string
	// added and removed are applied together at the next poll, since each change restarts every fetch.
	added, removed []topiclog.Partition
	// invalid holds results with Invalid set, for the next poll to return.
	invalid     []topiclog.Fetched
	heard       fetchClock
	share       fetchShare
	lastProbe   time.Time
	lastWarning time.Time

	mu        sync.Mutex
	woken     bool
	interrupt context.CancelFunc
}

type cursor struct {
	next, end int64
	paused    bool
	moved     time.Time
}

// Consumer returns a consumer with no partitions.
func (c *Cluster) Consumer(name string) (topiclog.Consumer, error) {
	return c.newConsumer(name, fetchWait)
}

// Follower is like Consumer, but its fetches wait longer. The caller must not pause partitions or rely on Heard.
func (c *Cluster) Follower(name string) (topiclog.Consumer, error) {
	return c.newConsumer(name, followWait)
}

func (c *Cluster) newConsumer(name string, wait time.Duration) (*consumer, error) {
	consumer := &consumer{cluster: c, cursors: map[topiclog.Partition]*cursor{}, topicIDs: map[string]string{}}
	consumer.heard.byBroker, consumer.heard.servedBy = map[int32]time.Time{}, map[topiclog.Partition]int32{}
	var err error
	consumer.client, err = c.Client(name,
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		// Transaction markers take up offsets, so a partition's end may be reached only by counting them.
		kgo.KeepControlRecords(),
		kgo.FetchMaxBytes(fetchBytes),
		kgo.WithDecompressor(&consumer.share),
		kgo.RetryBackoffFn(consumer.share.backoff(c.admin.OptValue(kgo.RetryBackoffFn).(func(int) time.Duration))),
		// A broker sends a batch whole, however large, and we do not control the size of an input's batches.
		kgo.BrokerMaxReadBytes(maxFrameLimit),
		kgo.FetchMaxWait(wait),
		kgo.WithHooks(&consumer.heard, &consumer.share),
	)
	return consumer, err
}

func (c *consumer) Close() { c.client.Close() }

func (c *consumer) Assign(p topiclog.Partition, offset, end int64) {
	c.Unassign(p)
	c.cursors[p], c.added = &cursor{next: offset, end: end, moved: time.Now()}, append(c.added, p)
}

// Expect is needed because franz-go reads whichever topic has the name when it first loads the metadata.
func (c *consumer) Expect(topic, id string) {
	if known := c.topicIDs[topic]; known != "" && known != id {
		c.invalid = c.forgetTopic(c.invalid, topic)
	}
	c.topicIDs[topic] = id
}

func (c *consumer) Unassign(p topiclog.Partition) {
	if c.cursors[p] == nil {
		return
	}
	c.Pause(p, false)
	delete(c.cursors, p)
	if i := slices.Index(c.added, p); i >= 0 {
		c.added = slices.Delete(c.added, i, i+1)
	} else {
		c.removed = append(c.removed, p)
	}
}

func (c *consumer) Pause(p topiclog.Partition, paused bool) {
	at := c.cursors[p]
	if at == nil || at.paused == paused {
		return
	}
	at.paused, at.moved = paused, time.Now()
	if paused {
		c.client.PauseFetchPartitions(map[string][]int32{p.Topic: {p.Number}})
	} else {
		c.client.ResumeFetchPartitions(map[string][]int32{p.Topic: {p.Number}})
	}
}

func (c *consumer) Wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.woken = true
	if c.interrupt != nil {
		c.interrupt()
	}
}

func (c *consumer) Poll(ctx context.Context, wait time.Duration) ([]topiclog.Fetched, error) {
	c.client.UpdateFetchMaxBytes(c.share.limits(len(c.cursors)))
	c.applyChanges()
	results := c.invalid
	c.invalid = nil
	fetches := c.fetch(ctx, wait)
	c.share.polled()
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if c.replaced(ctx, topic) {
				results = c.forgetTopic(results, topic.Topic)
				continue
			}
			for i := range topic.Partitions {
				var err error
				if results, err = c.accept(results, topic.Topic, &topic.Partitions[i]); err != nil {
					return nil, err
				}
			}
		}
	}
	return c.passEmptyOffsets(ctx, results), nil
}

func (c *consumer) applyChanges() {
	if len(c.removed) > 0 {
		c.client.RemoveConsumePartitions(topiclog.ByTopic(c.removed))
	}
	if len(c.added) > 0 {
		offsets := map[string]map[int32]kgo.Offset{}
		for _, p := range c.added {
			if offsets[p.Topic] == nil {
				offsets[p.Topic] = map[int32]kgo.Offset{}
			}
			offsets[p.Topic][p.Number] = kgo.NoResetOffset().At(c.cursors[p].next)
		}
		c.client.AddConsumePartitions(offsets)
	}
	c.added, c.removed = nil, nil
}

func (c *consumer) fetch(ctx context.Context, wait time.Duration) kgo.Fetches {
	//nolint:staticcheck // A nil context is how franz-go is told not to wait.
	if fetches := c.client.PollFetches(nil); len(fetches) > 0 || wait <= 0 {
		return fetches
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	c.mu.Lock()
	c.interrupt = cancel
	if c.woken {
		cancel()
	}
	c.mu.Unlock()

	fetches := c.client.PollFetches(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interrupt, c.woken = nil, false
	// franz-go reports the end of the wait as a fetch with the context's error.
	if err := ctx.Err(); err != nil && errors.Is(fetches.Err0(), err) {
		return nil
	}
	return fetches
}

func (c *consumer) accept(results []topiclog.Fetched, topic string, fetched *kgo.FetchPartition) ([]topiclog.Fetched, error) {
	p, err := topiclog.Partition{Topic: topic, Number: fetched.Partition}, fetched.Err
	if errors.Is(err, errPollFull) {
		return results, nil
	}
	if Fatal(err) {
		return nil, TopicError(topic, "Read", err)
	}
	at := c.cursors[p]
	if at == nil {
		// An error of a whole topic or broker comes as partition -1.
		c.warn(p, err)
		return results, nil
	}
	if cause := at.invalid(fetched); cause != nil {
		c.Unassign(p)
		return append(results, topiclog.Fetched{Partition: p, Invalid: fmt.Errorf("cannot read %s at offset %d: %w", p, at.next, cause)}), nil
	}

	if records := fetched.Records; len(records) > 0 {
		at.next, at.moved = records[len(records)-1].Offset+1, time.Now()
		at.end = max(at.end, at.next, fetched.LastStableOffset)
		records = slices.DeleteFunc(records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
		results = append(results, topiclog.Fetched{Partition: p, Records: records, Next: at.next, End: max(at.next, fetched.LastStableOffset)})
	}
	if undecodable(fetched) {
		return nil, fmt.Errorf("cannot read %s at offset %d: %w", p, at.next, err)
	}
	c.warn(p, err)
	return results, nil
}

// undecodable reports whether a batch arrived that the client cannot decode. The client would fetch it again for ever
// or, if its magic byte is unknown, skip it. The high watermark tells this case from errors that happen before a fetch,
// which the client retries: those have none.
func undecodable(fetched *kgo.FetchPartition) bool {
	_, answered := errors.AsType[*kerr.Error](fetched.Err)
	return fetched.Err != nil && !answered && fetched.HighWatermark > 0
}

func (c *consumer) warn(p topiclog.Partition, err error) {
	if err != nil && time.Since(c.lastWarning) >= fetchWarningInterval {
		c.lastWarning = time.Now()
		c.cluster.log.Warn("Fetching failed, and will be retried", "partition", p.String(), "error", Explain(err))
	}
}

func (at *cursor) invalid(fetched *kgo.FetchPartition) error {
	if _, truncated := errors.AsType[*kgo.ErrDataLoss](fetched.Err); truncated || outOfRange(fetched.Err) {
		return fetched.Err
	}
	// If the client lacks the topic's metadata, it silently moves an out-of-range start offset into range.
	if len(fetched.Records) > 0 {
		if first := fetched.Records[0].Offset; first < at.next || first > at.next && fetched.LogStartOffset > at.next {
			return kerr.OffsetOutOfRange
		}
	}
	return nil
}

func outOfRange(err error) bool { return errors.Is(err, kerr.OffsetOutOfRange) }

// replaced reports whether the fetched topic was deleted or recreated. A fetch gets the same error if the leader has
// yet to learn of a new topic, so this asks the brokers. If that fails, the next fetch brings the error again.
func (c *consumer) replaced(ctx context.Context, fetched kgo.FetchTopic) bool {
	if expected := c.topicIDs[fetched.Topic]; expected != "" {
		if id := c.idOf(ctx, fetched); id != [16]byte{} && expected != topicID(id) {
			return true
		}
	}
	if !slices.ContainsFunc(fetched.Partitions, func(p kgo.FetchPartition) bool { return errors.Is(p.Err, kerr.UnknownTopicID) }) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*answerTimeout)
	defer cancel()
	topics, err := c.cluster.Topics(ctx, fetched.Topic)
	now, exists := topics[fetched.Topic]
	return err == nil && (!exists || now.ID != topicID(fetched.TopicID))
}

// idOf returns the id of the topic whose records were fetched, or zero. Before Kafka 3.1 a fetch names the topic
// without its id, and would continue into a recreated topic. In that case idOf asks the partition's leader.
func (c *consumer) idOf(ctx context.Context, fetched kgo.FetchTopic) [16]byte {
	i := slices.IndexFunc(fetched.Partitions, func(p kgo.FetchPartition) bool { return len(p.Records) > 0 })
	if fetched.TopicID != [16]byte{} || i < 0 {
		return fetched.TopicID
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	leader, _, _ := c.client.PartitionLeader(fetched.Topic, fetched.Partitions[i].Partition)
	answer, err := metadataRequest(fetched.Topic).RequestWith(ctx, c.client.Broker(int(leader)))
	if err != nil || len(answer.Topics) != 1 {
		return [16]byte{}
	}
	return answer.Topics[0].TopicID
}

// forgetTopic unassigns a topic's partitions, and adds them to results as invalid. It also purges the topic from the
// client, which can then read a new topic of the same name.
func (c *consumer) forgetTopic(results []topiclog.Fetched, topic string) []topiclog.Fetched {
	for p := range c.cursors {
		if p.Topic == topic {
			c.Unassign(p)
			results = append(results, topiclog.Fetched{Partition: p, Invalid: fmt.Errorf("cannot read %s: %w", p, topiclog.ErrRecreated)})
		}
	}
	c.client.PurgeTopicsFromConsuming(topic)
	return results
}
