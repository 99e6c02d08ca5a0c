package stream

import (
	"context"
	"sync"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// StreamsProducer writes the outputs and changelogs of tasks, and commits their work.
// After any failure it is closed and replaced, never repaired.
type StreamsProducer struct {
	topiclog.Producer
	// ctx ends when the process gives up on the broker.
	ctx context.Context
	env *Environment
	// epoch is the assignment epoch of the tasks that write through this producer.
	epoch         int64
	transactional bool

	// doubts is shared by the thread's producers, and keyed by topic. unflushedBytes counts the bytes sent, since Send
	// last flushed, to topics that have refused a batch as too large.
	doubts         map[string]*doubts
	unflushedBytes int
	// retracted says why the open transaction must not commit, or is nil.
	retracted error

	// announced holds, for each repartition topic, the deployment step of the last notice sent there.
	announced map[string]int64

	// logged holds, for each changelog partition, the offset after the last acknowledged record. mu guards it.
	mu     sync.Mutex
	logged map[topiclog.Partition]int64
}

// newProducer creates a producer. transactionalID is empty under at-least-once.
func (c *ActiveTaskCreator) newProducer(name, transactionalID string) (p *StreamsProducer, err error) {
	ctx, env, epoch := c.ctx, c.env, c.epoch
	p = &StreamsProducer{
		ctx: ctx, env: env, epoch: epoch, transactional: transactionalID != "", doubts: c.doubts,
		logged: map[topiclog.Partition]int64{}, announced: map[string]int64{},
	}
	config := topiclog.ProducerConfig{
		Name: name, TransactionalID: transactionalID, Partitioners: env.Plan.Partitioners, MaxBatchBytes: env.maxBatchBytes,
		// If the group has evicted this instance, its buffered records must not overwrite the new owner's work.
		Confirm: func(ctx context.Context) error { return env.Member.Confirm(ctx, epoch) },
	}
	if topic := env.Settings.DeadLetterTopic; !env.Plan.SinkMayWrite(topic) {
		config.LargeRecords = topic
	}
	p.Producer, err = env.Cluster.Producer(ctx, config)
	return p, err
}

func (e *Environment) maxBatchBytes(topic string) int {
	if topic == e.Settings.CommitsTopic() {
		return commits.MaxRecordBytes
	}
	return e.Topics.limits(topic).MaxBytes
}

// Limits implements task.Producer.
func (p *StreamsProducer) Limits(topic string) (task.TopicLimits, error) {
	limits, err := p.env.Topics.lookUp(p.ctx, topic)
	if d := p.doubts[topic]; d != nil {
		limits.Doubts = doubtedTopic{d, p}
	}
	return limits, err
}

// SendDeadLetter implements task.Producer.
func (p *StreamsProducer) SendDeadLetter(letter *topiclog.Output) bool {
	return p.SendLarge(letter, p.env.Topics.keepsZstd(letter.Topic))
}

// sendChangelog writes one store's records, notes where they end, and returns their number.
func (p *StreamsProducer) sendChangelog(write task.ChangelogWrite, now int64) (count int64) {
	out := topiclog.Output{Topic: write.To.Topic, Partition: write.To.Number, Timestamp: now}
	for key, value := range write.Records {
		if count > 0 {
			p.Send(&out)
		}
		out.Key, out.Value, count = append(out.Key[:0], key...), append(out.Value[:0], value...), count+1
		if value == nil {
			out.Value = nil
		}
	}
	if count > 0 {
		// Only the last record's offset is needed, which spares the other records a lock each.
		p.SendNoting(&out, func(offset int64) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.logged[write.To] = offset + 1
		})
	}
	return count
}

// takeLogged returns the offset after the last changelog record of this commit, or 0.
func (p *StreamsProducer) takeLogged(partition topiclog.Partition) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset := p.logged[partition]
	delete(p.logged, partition)
	return offset
}
