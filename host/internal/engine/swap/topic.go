package swap

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// Modules have a separate partition, so that an instance reads only the modules that it needs.
const (
	recordPartition = 0
	modulePartition = 1
	partitionCount  = 2

	maxChunkBytes = 512 << 10
)

// topicLog is the versionLog that instances share through the plugins topic.
type topicLog struct {
	cluster    *kafka.Cluster
	name       string
	spec       kafka.TopicSpec
	chunkBytes int
	reader     reader

	// mu is held while a session is replaced, or gets its producer.
	mu      sync.Mutex
	session atomic.Pointer[session]
}

// session reads the topic with one topic id, until reading fails. A topic that is created again needs a new session.
type session struct {
	id       string
	producer atomic.Pointer[kgo.Client]
	stop     context.CancelFunc
	// err may be read once done is closed.
	done chan struct{}
	err  error

	mu    sync.Mutex
	next  int64
	moved chan struct{}
}

func (j *topicLog) following() bool {
	s := j.session.Load()
	if s == nil {
		return false
	}
	select {
	case <-s.done:
		return false
	default:
		return true
	}
}

func (j *topicLog) extent(ctx context.Context) (extent topiclog.Extent, err error) {
	err = j.cluster.Persist(ctx, "looking up topic "+j.name, func() error {
		extents, err := j.cluster.Extents(ctx, topiclog.HighWatermark, j.name)
		extent = extents[j.name]
		return err
	})
	return extent, err
}

func (j *topicLog) sync(ctx context.Context, write bool) error {
	extent, err := j.extent(ctx)
	if errors.Is(err, topiclog.ErrNoTopic) {
		if !write {
			return nil
		}
		if _, err = j.cluster.CreateMissing(ctx, []kafka.TopicSpec{j.spec}); err == nil {
			extent, err = j.extent(ctx)
		}
	}
	if err != nil {
		return err
	}
	s, err := j.open(extent)
	if err == nil && write && s.producer.Load() == nil {
		err = j.openProducer(ctx, s, extent)
	}
	if err != nil {
		return err
	}
	return s.reach(ctx, extent.Partitions[recordPartition].End)
}

// open returns a session that follows the topic of extent.
func (j *topicLog) open(extent topiclog.Extent) (*session, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	old, bounds := j.session.Load(), extent.Partitions[recordPartition]
	if j.following() && old.id == extent.ID {
		return old, nil
	}
	consumer, err := j.cluster.Follower("plugins")
	if err != nil {
		return nil, err
	}
	s := &session{id: extent.ID, next: bounds.Start, done: make(chan struct{}), moved: make(chan struct{})}
	if old != nil {
		old.close()
		if old.id == extent.ID && old.next <= bounds.End {
			s.next = max(s.next, old.next)
		} else {
			j.reader.forget()
		}
	}
	consumer.Assign(topiclog.Partition{Topic: j.name, Number: recordPartition}, s.next, bounds.End)
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	go func() {
		defer close(s.done)
		defer consumer.Close()
		s.err = read(ctx, consumer, func(fetched topiclog.Fetched) (bool, error) { return true, s.take(fetched, j.reader) })
	}()
	j.session.Store(s)
	return s, nil
}

// read passes each fetch of consumer to visit, until visit returns false or an error.
func read(ctx context.Context, consumer topiclog.Consumer, visit func(topiclog.Fetched) (bool, error)) error {
	for ctx.Err() == nil {
		polled, err := consumer.Poll(ctx, time.Second)
		if err != nil {
			return err
		}
		for _, fetched := range polled {
			if fetched.Invalid != nil {
				return fetched.Invalid
			}
			if more, err := visit(fetched); !more || err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (s *session) take(fetched topiclog.Fetched, r reader) error {
	messages := make([]message, len(fetched.Records))
	for i, record := range fetched.Records {
		messages[i] = message{string(record.Key), record.Value}
	}
	if err := r.fold(messages); err != nil {
		return fmt.Errorf("%s: %w", fetched.Partition, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.moved)
	s.next, s.moved = fetched.Next, make(chan struct{})
	return nil
}

// reach waits until every record before offset has been applied to the ledger.
func (s *session) reach(ctx context.Context, offset int64) error {
	for {
		s.mu.Lock()
		next, moved := s.next, s.moved
		s.mu.Unlock()
		if next >= offset {
			return nil
		}
		select {
		case <-moved:
		case <-s.done:
			return s.err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *session) close() {
	s.stop()
	<-s.done
	if producer := s.producer.Load(); producer != nil {
		producer.Close()
	}
}

func (j *topicLog) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if s := j.session.Load(); s != nil {
		s.close()
	}
}

// openProducer checks the topic's partitions and cleanup policy, and then gives the session a producer.
func (j *topicLog) openProducer(ctx context.Context, s *session, extent topiclog.Extent) error {
	configs, err := j.cluster.TopicConfigs(ctx, j.name)
	if err != nil {
		return err
	}
	if policy := configs[j.name]["cleanup.policy"]; policy != "compact" || len(extent.Partitions) != partitionCount {
		return fmt.Errorf("the topic %s has %d partitions and cleanup.policy=%s, and swaps need %d and compact; create it so, or delete it",
			j.name, len(extent.Partitions), policy, partitionCount)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if s.producer.Load() != nil || j.session.Load() != s {
		return nil
	}
	producer, err := j.cluster.Client("plugins", kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	s.producer.Store(producer)
	return err
}

// produce returns the session that it wrote through, and the records with their offsets.
func (j *topicLog) produce(ctx context.Context, partition int32, messages []message) (*session, []*kgo.Record, error) {
	if !j.following() || j.session.Load().producer.Load() == nil {
		if err := j.sync(ctx, true); err != nil {
			return nil, nil, err
		}
	}
	s := j.session.Load()
	producer := s.producer.Load()
	if producer == nil {
		return nil, nil, kafka.TopicError(j.name, "Write", topiclog.ErrRecreated)
	}
	records := make([]*kgo.Record, len(messages))
	for i, m := range messages {
		records[i] = &kgo.Record{Topic: j.name, Partition: partition, Key: []byte(m.key), Value: m.value}
	}
	// ProduceSync ignores ctx once a record is in flight. Run it in a goroutine, so that a dead broker cannot block a
	// shutdown.
	result := make(chan error, 1)
	go func() { result <- producer.ProduceSync(ctx, records...).FirstErr() }()
	select {
	case err := <-result:
		if err != nil {
			return nil, nil, kafka.TopicError(j.name, "Write", err)
		}
		return s, records, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (j *topicLog) append(ctx context.Context, messages []message) error {
	s, records, err := j.produce(ctx, recordPartition, messages)
	if err != nil {
		return err
	}
	return s.reach(ctx, records[len(records)-1].Offset+1)
}

func (j *topicLog) upload(ctx context.Context, wasm []byte) (upload, error) {
	u := upload{ID: rand.Text()}
	var chunks []message
	for chunk := range slices.Chunk(wasm, j.chunkBytes) {
		chunks = append(chunks, message{u.key(len(chunks)), chunk})
	}
	_, records, err := j.produce(ctx, modulePartition, chunks)
	if err == nil {
		u.Offset, u.Chunks = records[0].Offset, len(chunks)
	}
	return u, err
}

func (j *topicLog) download(ctx context.Context, u upload) (wasm []byte, err error) {
	extent, err := j.extent(ctx)
	if err != nil {
		return nil, err
	}
	bounds := extent.Partitions[modulePartition]
	if u.Offset < bounds.Start || u.Offset >= bounds.End {
		return nil, errModuleGone
	}
	consumer, err := j.cluster.Consumer("modules")
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	consumer.Assign(topiclog.Partition{Topic: j.name, Number: modulePartition}, u.Offset, bounds.End)
	chunks := 0
	err = read(ctx, consumer, func(fetched topiclog.Fetched) (bool, error) {
		for _, record := range fetched.Records {
			if record.Value != nil && string(record.Key) == u.key(chunks) {
				wasm, chunks = append(wasm, record.Value...), chunks+1
			}
		}
		if chunks < u.Chunks && fetched.Next >= bounds.End {
			return false, errModuleGone
		}
		return chunks < u.Chunks, nil
	})
	return wasm, err
}

func (j *topicLog) discard(ctx context.Context, uploads []upload) error {
	var tombstones []message
	for _, u := range uploads {
		for chunk := range u.Chunks {
			tombstones = append(tombstones, message{key: u.key(chunk)})
		}
	}
	if len(tombstones) == 0 {
		return nil
	}
	_, _, err := j.produce(ctx, modulePartition, tombstones)
	return err
}
