package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

const (
	// Past either of these, Send blocks: that is the back-pressure of a slow broker.
	maxBufferedBytes   = 8 << 20
	maxBufferedRecords = 32 << 10

	// A producer id that takes this long is looked into, and after noCoordinator given up on.
	slowProducerID, noCoordinator = time.Second, 20 * time.Second

	abortTimeout   = 3 * time.Second
	maxHeaderNames = 256
)

// StreamsProducer writes outputs and changelogs, and commits offsets. After any
// failure it is closed and replaced, never repaired.
type StreamsProducer struct {
	// process ends when the process gives up on the broker, and ctx also when
	// this producer may write no more.
	process, ctx context.Context
	cancel       context.CancelFunc
	env          *Environment
	client       *kgo.Client
	// epoch is that of the tasks which write through it.
	epoch int64
	// transactionalID is empty under at-least-once.
	transactionalID string
	// open is nil between transactions.
	open   *transaction
	strays strayCommits
	// held says that the coordinator gives no producer id until an earlier transaction has ended.
	held atomic.Bool

	compressor *deadLetterCompressor
	// deadLetterBytes is the size of those that were sent since the last flush.
	deadLetterBytes int

	slab        *slab
	headerNames map[string]string
	failure     atomic.Pointer[error]

	// logged holds, for each changelog partition, the offset after the last that the broker took.
	mu     sync.Mutex
	logged map[kafka.Partition]int64
}

// transaction is when, and as which producer, a transaction began.
type transaction struct {
	began         time.Time
	producerID    int64
	producerEpoch int16
}

func newStreamsProducer(ctx context.Context, env *Environment, epoch int64, name, transactionalID string) (p *StreamsProducer, err error) {
	p = &StreamsProducer{
		process: ctx, env: env, epoch: epoch, transactionalID: transactionalID,
		headerNames: map[string]string{}, logged: map[kafka.Partition]int64{},
	}
	if p.compressor, err = newDeadLetterCompressor(env.Cluster.Compression()); err != nil {
		return nil, err
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	opts := []kgo.Opt{
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(env.placeRecords)),
		kgo.MaxBufferedBytes(env.bufferedBytes()),
		kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.ProducerBatchMaxBytesFn(env.batchBytes),
		kgo.MaxVersions(producerVersions(env)),
		// By default the client goes on when a broker has lost records that it took.
		// As a failure, that has the work since the last commit done again.
		kgo.StopProducerOnDataLossDetected(),
	}
	if env.Plan.DeadLetterTopic != "" {
		opts = append(opts, kgo.WithCompressor(p.compressor))
	}
	if transactionalID != "" {
		opts = append(opts, kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(env.Settings.TransactionTimeout), kgo.WithHooks(&p.strays))
	} else {
		opts = append(opts, env.Cluster.GuardWrites(p.confirm)...)
	}
	if p.client, err = env.Cluster.Client(name, opts...); err != nil {
		p.cancel()
	}
	return p, err
}

// confirm stands in for fencing where there is no transaction. It comes before
// every write to a broker, retries included, so that what an evicted instance
// still has buffered cannot overwrite the work of the tasks' new owner.
func (p *StreamsProducer) confirm() error {
	err := p.env.Member.Confirm(p.ctx, p.epoch)
	if err != nil {
		p.fail(err)
		p.cancel()
	}
	return err
}

// producerVersions keeps offset commits at versions that name their topics. A
// cap below 5 also keeps franz-go on the older transaction protocol, so both
// agree on whether the group must be added to a transaction by hand.
func producerVersions(env *Environment) *kversion.Versions {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.OffsetCommit), 9)
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	if env.TransactionsV2 {
		versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 5)
	}
	return versions
}

func (e *Environment) bufferedBytes() int { return max(maxBufferedBytes, 2*e.Settings.MaxRequestSize) }

func (e *Environment) batchBytes(topic string) int32 {
	switch {
	case topic == e.Settings.CommitsTopic():
		return commits.MaxRecordBytes
	case topic != "" && topic == e.Plan.DeadLetterTopic && !e.Plan.SinkMayWrite(topic):
		return int32(min(e.bufferedBytes(), 1<<30))
	}
	return int32(max(512, e.Topics.limits(topic).MaxBytes))
}

// placeRecords places keys as Java clients do, unless a source says how its topic is
// written. Null keys stay on one partition for a while, which keeps batches large.
func (e *Environment) placeRecords(topic string) func(*kgo.Record, int) int {
	const stickyRecords = 256
	by := e.Plan.Partitioners[topic]
	unkeyed := int(time.Now().UnixNano() & 0xFFFFF)
	return func(record *kgo.Record, partitions int) int {
		switch {
		case record.Partition >= 0:
			return int(record.Partition)
		case record.Key != nil:
			return int(by.Partition(record.Key, int32(partitions)))
		}
		unkeyed = (unkeyed + 1) & 0x3FFFFFFF
		return unkeyed / stickyRecords % partitions
	}
}

// fence gets the producer id, which ends whatever transaction a predecessor
// with the same transactional id left open. Any goroutine may call it.
func (p *StreamsProducer) fence(ctx context.Context) error {
	if p.transactionalID == "" {
		return nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	check := func(suspect bool) {
		if !p.env.hadProducerID.Load() {
			if err := p.env.Cluster.CheckTransactionLog(ctx, suspect); err != nil {
				giveUp(err)
			}
		}
	}
	// The client asks for a coordinator for half a minute before it reports that there is none.
	defer time.AfterFunc(slowProducerID, func() { check(false) }).Stop()
	started := time.Now()

	var refusal error
	err := p.env.Cluster.Persist(ctx, "getting a producer id", func() error {
		_, _, err := p.client.ProducerID(ctx)
		p.held.Store(errors.Is(err, kerr.ConcurrentTransactions))
		if err == nil {
			p.env.hadProducerID.Store(true)
		} else if errors.Is(err, kerr.CoordinatorNotAvailable) {
			check(time.Since(started) > noCoordinator)
		}
		// The client keeps this answer for good, so only a new one would ask again.
		if errors.Is(err, kerr.UnknownServerError) {
			refusal, err = err, nil
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("getting a producer id: %w", kafka.Explain(err))
	}
	return nil
}

// Limits implements task.Producer.
func (p *StreamsProducer) Limits(topic string) (task.TopicLimits, error) {
	return p.env.Topics.lookUp(p.process, topic)
}

// Send implements task.Producer.
func (p *StreamsProducer) Send(out *task.Output) {
	if !p.begin() {
		return
	}
	if p.slab == nil {
		p.slab = newSlab(p)
	} else if p.slab.full(out) {
		p.slab.release()
		p.slab = newSlab(p)
	}
	p.client.Produce(p.ctx, p.slab.add(out), p.slab.promise)
}

// begin reports whether there is any point in sending.
func (p *StreamsProducer) begin() bool {
	if p.transactionalID != "" && p.open == nil && p.Err() == nil {
		p.open = &transaction{began: time.Now()}
		err := p.client.BeginTransaction()
		if err == nil {
			p.open.producerID, p.open.producerEpoch, err = p.client.ProducerID(p.ctx)
		}
		if err != nil {
			p.fail(fmt.Errorf("beginning a transaction: %w", err))
		}
	}
	return p.Err() == nil
}

// overdue reports whether the open transaction is old enough for the broker to have aborted it.
func (p *StreamsProducer) overdue() bool {
	return p.open != nil && time.Since(p.open.began) > p.env.Settings.TransactionTimeout
}

func (p *StreamsProducer) headerName(name []byte) string {
	text, known := p.headerNames[string(name)]
	if !known {
		if text = string(name); len(p.headerNames) < maxHeaderNames && len(text) < 256 {
			p.headerNames[text] = text
		}
	}
	return text
}

func (p *StreamsProducer) answered(record *kgo.Record, err error) {
	if err != nil {
		p.fail(fmt.Errorf("cannot write to %w", kafka.TopicError(record.Topic, "Write", err)))
	}
}

func (p *StreamsProducer) fail(err error) { p.failure.CompareAndSwap(nil, &err) }

// Err is the first send that failed.
func (p *StreamsProducer) Err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// sendChangelog writes one store's records, notes where they end, and returns their number.
func (p *StreamsProducer) sendChangelog(write task.ChangelogWrite, now int64) (count int64) {
	out := task.Output{Topic: write.To.Topic, Partition: write.To.Number, Timestamp: now}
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
		// The last has a promise of its own, so that the others need not each take a lock.
		last := &kgo.Record{Topic: out.Topic, Partition: out.Partition, Key: out.Key, Value: out.Value, Timestamp: time.UnixMilli(now)}
		p.produce(last, func(offset int64) {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.logged[write.To] = offset + 1
		})
	}
	return count
}

// produce sends record, and tells written its offset if the broker takes it.
func (p *StreamsProducer) produce(record *kgo.Record, written func(offset int64)) {
	if !p.begin() {
		return
	}
	p.client.Produce(p.ctx, record, func(record *kgo.Record, err error) {
		if p.answered(record, err); err == nil {
			written(record.Offset)
		}
	})
}

// takeLogged returns the offset after the last changelog record of this commit, or 0.
func (p *StreamsProducer) takeLogged(partition kafka.Partition) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	offset := p.logged[partition]
	delete(p.logged, partition)
	return offset
}

// flush waits until the broker has taken all that was sent.
func (p *StreamsProducer) flush() error {
	if err := p.Err(); err != nil {
		return err
	}
	p.deadLetterBytes = 0
	// Flush reports no record's failure, and does not wait to hear of one that
	// the end of p.ctx kept out of the buffer.
	return errors.Join(cmp.Or(p.client.Flush(p.ctx), p.ctx.Err()), p.Err())
}

// Close drops what is buffered and aborts the open transaction, so that readers
// need not wait for it to time out.
func (p *StreamsProducer) Close() {
	if p.open != nil {
		ctx, cancel := context.WithTimeout(p.ctx, abortTimeout)
		defer cancel()
		// If this fails, as it does after a commit that went unanswered, a successor's
		// fence or the transaction's timeout ends it.
		if p.client.AbortBufferedRecords(ctx) == nil {
			_ = p.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	p.cancel()
	p.client.Close()
}

// incurable reports whether a failed write or commit would fail again with a new producer.
func incurable(err error) bool {
	for _, code := range []error{
		kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.InvalidTopicException,
		kerr.InvalidCommitOffsetSize, kerr.UnsupportedVersion, kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat,
		kafka.ErrNoTopic, context.Canceled,
	} {
		if errors.Is(err, code) {
			return true
		}
	}
	return kafka.Fatal(err)
}
