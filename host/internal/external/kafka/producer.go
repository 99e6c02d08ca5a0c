package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

const (
	// Past either of these, Send blocks: that is the back-pressure of a slow broker.
	maxBufferedBytes   = 8 << 20
	maxBufferedRecords = 32 << 10

	// If getting a producer id takes slowProducerID, Fence checks whether the cluster can do transactions. After
	// noCoordinator, it gives up on a cluster that is probably too small; see checkTransactionLog.
	slowProducerID, noCoordinator = time.Second, 20 * time.Second

	abortTimeout   = 3 * time.Second
	maxHeaderNames = 256
)

// producer implements topiclog.Producer.
type producer struct {
	topiclog.ProducerConfig
	// ctx ends when this producer may write no more.
	ctx     context.Context
	cancel  context.CancelFunc
	cluster *Cluster
	client  *kgo.Client
	// open is nil between transactions.
	open       *transaction
	unanswered Unanswered
	held       atomic.Bool

	compressor *compressor
	// largeBytes counts the bytes that SendLarge has sent since the last flush.
	largeBytes int

	slab        *slab
	headerNames map[string]string
	failure     atomic.Pointer[error]
}

// transaction records when an open transaction began, and under which producer id and epoch.
type transaction struct {
	began         time.Time
	producerID    int64
	producerEpoch int16
	// hasGroup means that the consumer group has been added to the transaction, with AddOffsetsToTxn.
	hasGroup bool
}

// Producer implements topiclog.Log.
func (c *Cluster) Producer(ctx context.Context, config topiclog.ProducerConfig) (_ topiclog.Producer, err error) {
	p := &producer{ProducerConfig: config, cluster: c, headerNames: map[string]string{}}
	if p.compressor, err = newCompressor(codecs[c.settings.Compression]); err != nil {
		return nil, err
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	opts := []kgo.Opt{
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(p.placeRecords)),
		kgo.MaxBufferedBytes(p.bufferedBytes()),
		kgo.MaxBufferedRecords(maxBufferedRecords),
		kgo.ProducerBatchMaxBytesFn(p.batchBytes),
		kgo.MaxVersions(c.producerVersions()),
		// By default the client carries on when a broker has lost acknowledged records. Failing instead makes the tasks
		// repeat their work since the last commit.
		kgo.StopProducerOnDataLossDetected(),
	}
	if p.LargeRecords != "" {
		opts = append(opts, kgo.WithCompressor(p.compressor))
	}
	if p.TransactionalID != "" {
		p.unanswered.Kinds = []kmsg.Key{kmsg.TxnOffsetCommit, kmsg.EndTxn}
		opts = append(opts, kgo.TransactionalID(p.TransactionalID), kgo.TransactionTimeout(c.settings.TransactionTimeout), kgo.WithHooks(&p.unanswered))
	} else {
		opts = append(opts, c.guardWrites(p.confirm)...)
	}
	if p.client, err = c.Client(p.Name, opts...); err != nil {
		p.cancel()
		return nil, err
	}
	return p, nil
}

func (p *producer) confirm() error {
	err := p.Confirm(p.ctx)
	if err != nil {
		p.fail(err)
		p.cancel()
	}
	return err
}

// producerVersions caps offset commits at the request versions that identify topics by name. Capping TxnOffsetCommit
// below 5 also keeps franz-go on the older transaction protocol, so that franz-go and includeGroup agree on whether the
// group must be added to a transaction explicitly.
func (c *Cluster) producerVersions() *kversion.Versions {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.OffsetCommit), 9)
	versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 4)
	if c.transactionsV2 {
		versions.SetMaxKeyVersion(int16(kmsg.TxnOffsetCommit), 5)
	}
	return versions
}

func (p *producer) bufferedBytes() int {
	return max(maxBufferedBytes, 2*p.cluster.settings.MaxRequestSize)
}

func (p *producer) batchBytes(topic string) int32 {
	if topic != "" && topic == p.LargeRecords {
		return int32(min(p.bufferedBytes(), maxFrameLimit))
	}
	return int32(max(512, p.MaxBatchBytes(topic)))
}

// placeRecords returns a topic's partitioner. It keeps null keys on one partition for a while, which keeps batches
// large.
func (p *producer) placeRecords(topic string) func(*kgo.Record, int) int {
	const stickyRecords = 256
	by := p.Partitioners[topic]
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

func (p *producer) Fence(ctx context.Context) error {
	if p.TransactionalID == "" {
		return nil
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	check := func(suspect bool) {
		if !p.cluster.hadProducerID.Load() {
			if err := p.cluster.checkTransactionLog(ctx, suspect); err != nil {
				giveUp(err)
			}
		}
	}
	// Check early, because the client looks for a coordinator for half a minute before it reports that there is none.
	defer time.AfterFunc(slowProducerID, func() { check(false) }).Stop()
	started := time.Now()

	var refusal error
	err := p.cluster.Persist(ctx, "getting a producer id", func() error {
		_, _, err := p.client.ProducerID(ctx)
		p.held.Store(errors.Is(err, kerr.ConcurrentTransactions))
		switch {
		case err == nil:
			p.cluster.hadProducerID.Store(true)
		case errors.Is(err, kerr.CoordinatorNotAvailable):
			check(time.Since(started) > noCoordinator)
		// Stop retrying: the client caches this error for good, so only a new producer would ask the broker again.
		case errors.Is(err, kerr.UnknownServerError):
			refusal, err = err, nil
		}
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("getting a producer id: %w", Explain(err))
	}
	return nil
}

func (p *producer) Held() bool { return p.held.Load() }

func (p *producer) Send(out *topiclog.Output) {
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

// SendNoting gives the record its own callback, whereas Send uses one callback for a whole slab. It sends no headers.
func (p *producer) SendNoting(out *topiclog.Output, written func(offset int64)) {
	if !p.begin() {
		return
	}
	record := &kgo.Record{Topic: out.Topic, Partition: out.Partition, Key: bytes.Clone(out.Key), Value: bytes.Clone(out.Value), Timestamp: time.UnixMilli(out.Timestamp)}
	p.client.Produce(p.ctx, record, func(record *kgo.Record, err error) {
		p.answered(record, err)
		if err == nil {
			written(record.Offset)
		}
	})
}

// begin begins a transaction if one is needed. It returns false if the producer has failed.
func (p *producer) begin() bool {
	if p.TransactionalID != "" && p.open == nil && p.Err() == nil {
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

func (p *producer) Overdue() bool {
	return p.open != nil && time.Since(p.open.began) > p.cluster.settings.TransactionTimeout
}

func (p *producer) headerName(name []byte) string {
	text, known := p.headerNames[string(name)]
	if !known {
		text = string(name)
		if len(p.headerNames) < maxHeaderNames && len(text) < 256 {
			p.headerNames[text] = text
		}
	}
	return text
}

func (p *producer) answered(record *kgo.Record, err error) {
	if err == nil {
		return
	}
	if refusal := refusalOf(record.Topic, err); refusal != nil {
		err = refusal
	}
	p.fail(fmt.Errorf("cannot write to %w", TopicError(record.Topic, "Write", err)))
}

func (p *producer) fail(err error) { p.failure.CompareAndSwap(nil, &err) }

func (p *producer) Err() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (p *producer) Flush() error {
	if err := p.Err(); err != nil {
		return err
	}
	p.largeBytes = 0
	// The client's Flush does not report failed records. Nor does it wait for the failure of a record that was never
	// buffered because p.ctx had ended. So check p.Err and p.ctx too.
	return errors.Join(cmp.Or(p.client.Flush(p.ctx), p.ctx.Err()), p.Err())
}

// Close aborts the open transaction, so that readers need not wait for it to time out.
func (p *producer) Close() {
	if p.open != nil {
		ctx, cancel := context.WithTimeout(p.ctx, abortTimeout)
		defer cancel()
		// The abort may fail, as it does after a commit that went unanswered. The transaction then ends when the next
		// producer fences this one, or when it times out.
		if p.client.AbortBufferedRecords(ctx) == nil {
			_ = p.client.EndTransaction(ctx, kgo.TryAbort)
		}
	}
	p.cancel()
	p.client.Close()
}
