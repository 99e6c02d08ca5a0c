package task

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// kindReplay is the kind of failure of a replayed letter that has no route into the current plan.
const kindReplay plugin.FaultKind = "replay"

// replays is a task's progress through the requests to replay dead letters.
type replays struct {
	// done is Metadata.Replays. It is by input topic, so that it stays right if a new plan moves inputs between tasks.
	done map[string]letter.Position
	// pending holds the task's requests that lie before fetched.
	pending []*letter.Request
	fetched letter.Position
}

// resumeReplays takes over what the last commit of q says.
func (t *StreamTask) resumeReplays(q *queue, m Metadata) {
	if position, found := m.Replays[q.topic]; found {
		t.markReplayed(q.topic, position)
	}
}

func (t *StreamTask) markReplayed(topic string, position letter.Position) {
	if t.replays.done == nil {
		t.replays.done = map[string]letter.Position{}
	}
	position.Offset = max(position.Offset, t.replays.done[topic].In(position.TopicID))
	t.replays.done[topic] = position
}

// ReplayOffset is the first offset of the replays topic that the task has not dealt with.
// Busy says that it still has requests in hand, and takes no more.
func (t *StreamTask) ReplayOffset(topicID string) (offset int64, busy bool) {
	offset = math.MaxInt64
	for _, q := range t.queues {
		offset = min(offset, t.replays.done[q.topic].In(topicID))
	}
	return offset, len(t.replays.pending) > 0
}

// AddReplays offers the task all the requests between the offset from and next, and the task keeps those for its own
// partitions. The map inputIDs gives the id of each input topic.
func (t *StreamTask) AddReplays(from int64, next letter.Position, requests []*letter.Request, inputIDs map[string]string) {
	if offset, busy := t.ReplayOffset(next.TopicID); busy || offset < from || offset >= next.Offset {
		return
	}
	for _, request := range requests {
		if request.Letter == nil {
			continue
		}
		input := request.Letter.Input()
		reads := slices.ContainsFunc(t.queues, func(q *queue) bool { return q.topic == input.Topic && q.partition == input.Number })
		if reads && request.InputID == inputIDs[input.Topic] && request.Offset >= t.replays.done[input.Topic].In(next.TopicID) {
			t.replays.pending, t.outOfWork = append(t.replays.pending, request), false
		}
	}
	t.replays.fetched = next
	t.passReplays()
}

// passReplays moves past the requests for other tasks, once this task has no request pending.
func (t *StreamTask) passReplays() {
	t.changed = true
	if len(t.replays.pending) > 0 {
		return
	}
	t.replays.pending = nil
	for _, q := range t.queues {
		t.markReplayed(q.topic, t.replays.fetched)
	}
}

// takeReplay runs the next replay request, and reports whether there was one. It also advances Metadata.Replays, so
// that one commit holds both the letter's effects and the fact that the request is done.
func (t *StreamTask) takeReplay() (bool, error) {
	if len(t.replays.pending) == 0 {
		if awaited := t.ctx.AwaitedReplays; awaited.Offset > 0 {
			if offset, _ := t.ReplayOffset(awaited.TopicID); offset < awaited.Offset {
				return false, errRetry
			}
		}
		return false, nil
	}
	request := t.replays.pending[0]
	if err := t.replay(request.Letter); err != nil {
		return false, err
	}
	t.replays.pending = t.replays.pending[1:]
	t.markReplayed(request.Letter.Input().Topic, letter.Position{TopicID: t.replays.fetched.TopicID, Offset: request.Offset + 1})
	t.passReplays()
	return true, nil
}

// replay runs l like a record that has just come out of order. It moves no clock.
func (r *runner) replay(l *letter.Letter) error {
	r.replaying = l
	defer func() { r.replaying = nil }()
	route, err := l.Route(r.ctx.Plan, r.ctx.Layout.Topics[l.Input().Topic])
	if err != nil {
		// The plan has changed since the request was made.
		f := refuse(&plugin.Record{}, StageProcess, r.ctx.Plan.Source(l.Input().Topic), nil, "%v", err)
		f.Kind, f.Topic, f.Partition, f.Offset = kindReplay, l.Topic, l.Partition, l.Offset
		return r.returnLetter(f)
	}

	b, err := r.replayBatch(l, route)
	var pace pacer
	for done := 0; done == 0 && err == nil; {
		done, err = r.run(b, &pace)
	}
	f, failed := errors.AsType[*Failure](err)
	if !failed {
		return err
	}
	if b.inputs == nil {
		// Decoding failed, so no node has had the record. Starting at the source keeps resolve from running it again.
		b.start = r.nodes[route.Source.Index]
	}
	_, err = r.resolve(f, b, recordOf(l), func() error {
		again, err := r.replayBatch(l, route)
		if err != nil {
			return err
		}
		return r.attempt(again)
	})
	if f, stops := errors.AsType[*Failure](err); stops {
		return r.returnLetter(f)
	}
	return err
}

// returnLetter dead-letters the letter that is being replayed once more. A replay request cannot be withdrawn, so
// stopping instead would stop the application again at every start.
func (r *runner) returnLetter(f *Failure) error {
	if err := r.deadLetter(f, *r.replaying); err != nil {
		return fmt.Errorf("%w\n  and it cannot be dead-lettered again: %w", f.summary(), err)
	}
	stats := r.nodes[f.Node.Index].stats
	stats.DeadLettered.Add(1)
	if stats.failureLog.allow(r.wallTime, 20) {
		r.ctx.Log.Warn("A replayed record is a dead letter again", "node", f.Node.Name, "topic", f.Topic, "partition", f.Partition, "offset", f.Offset, "error", f.Message)
	}
	return nil
}

// replayBatch returns a batch of l alone. It has no input after an error.
func (r *runner) replayBatch(l *letter.Letter, route letter.Route) (b batch, err error) {
	b = batch{start: r.nodes[route.Start.Index], topic: l.Topic, partition: l.Partition}
	record, key := recordOf(l), spelling{text: l.Key, json: l.Spelling}
	if l.Kind == "" && !route.Source.Repartition {
		record, key, err = r.decodeLetter(l, r.nodes[route.Source.Index])
	} else if record.Kind, record.Value, err = l.TypedValue(); err != nil {
		err = refuse(&record, StageDeserialize, route.Source, nil, "the letter's value is not the JSON of a document: %v", err)
	}
	if err != nil {
		return b, err
	}
	if l.Target != "" {
		record.Target = []byte(l.Target)
	}
	record.Parent, record.Progress = route.Parent, b.start.progress()
	record.Source = r.nodes[route.Source.Index].sourceAt(l.Partition, l.Offset)
	// Use the current stream time, or a TTL could at once expire the entries that the record writes.
	record.StreamTime = max(r.streamTime, r.plausible(record.Timestamp))
	b.inputs, b.spellings = []plugin.Record{record}, []spelling{key}
	return b, nil
}

// decodeLetter runs l through the formats of source. It uses a temporary queue and clock, to leave the task's alone.
func (r *runner) decodeLetter(l *letter.Letter, source *node) (record plugin.Record, key spelling, err error) {
	raw := &kgo.Record{Topic: l.Topic, Partition: l.Partition, Offset: l.Offset, Key: l.Key, Value: l.Value, Timestamp: time.UnixMilli(l.Timestamp)}
	q := &queue{source: source, topic: l.Topic, partition: l.Partition, clock: &eventClock{}, raw: []*kgo.Record{raw}}
	for name, value := range l.Headers.All() {
		raw.Headers = append(raw.Headers, kgo.RecordHeader{Key: string(name), Value: value})
	}
	for q.head == nil {
		if err := r.decode(q); err != nil {
			return record, key, err
		}
	}
	defer r.release(q)
	if f := q.head.failures[0]; f != nil {
		return record, key, f
	}
	record = q.head.records[0]
	record.Key, record.Value, record.Headers = slices.Clone(record.Key), slices.Clone(record.Value), l.Headers
	if len(q.head.spellings) > 0 {
		key = spelling{text: record.Key, json: slices.Clone(q.head.spellings[0].json)}
	}
	return record, key, nil
}
