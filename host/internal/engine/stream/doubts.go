package stream

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// This file finds the record that made a broker refuse a batch.
//
// A broker refuses a whole batch for one bad record, long after the task has moved on. That happens when the host may
// not read a topic's limits, when they have changed, or when a managed service adds rules. The thread then drops its
// uncommitted work and repeats it with "doubts": each output that may be at fault is sent alone, while its input can
// still be undone. The doubts are kept, so that the next bad record causes no repeated work, and they narrow as the
// broker accepts records.

const (
	// doubtAllRecords is how many outputs are sent alone when there is no clue to which is at fault.
	doubtAllRecords = 1024
	// maxRefusals limits the refusals between two commits. It is reached only if the broker accepts records one by one
	// that it refuses in a batch.
	maxRefusals = 16
	// cautiousSpell is how long the thread commits early after a refusal, so that another refusal drops little work.
	cautiousSpell = time.Minute
)

// doubts describes the outputs that one topic may refuse, and that are therefore sent alone.
type doubts struct {
	// batchBytes, unless zero, is the size above which a record or a batch may be too large.
	batchBytes int
	// times turns on the check of timestamps against behind and ahead.
	times         bool
	behind, ahead trustedSpan
	nullKeys      bool
	// all is how many of the next outputs are sent alone, whatever they hold.
	all int
	// untraced counts the batches refused for a reason other than size, since a single record was last refused.
	untraced int
}

// trustedSpan is how far from the present, in one direction, timestamps are trusted.
type trustedSpan struct {
	millis int64
	// refused is the smallest distance from the present that the broker has refused, or zero.
	refused int64
}

// note records whether the broker accepted a timestamp at that distance from the present. The span grows a little
// beyond an accepted distance, since a backlog keeps ageing, but stays below a refused one.
func (s *trustedSpan) note(distance int64, taken bool) {
	switch {
	case distance <= 0:
	case !taken && (s.refused == 0 || distance < s.refused):
		s.refused = distance
	case taken:
		s.millis = max(s.millis, distance+distance/16)
		if distance >= s.refused {
			s.refused = 0
		}
	}
	if s.refused > 0 {
		s.millis = min(s.millis, s.refused-s.refused/16-1)
	}
}

func (d *doubts) cover(out *topiclog.Output, now int64) bool {
	return d.all > 0 || d.nullKeys && out.Key == nil || d.batchBytes > 0 && out.Size() > d.batchBytes ||
		d.times && (now-out.Timestamp > d.behind.millis || out.Timestamp-now > d.ahead.millis)
}

// widen extends the doubts after a batch was refused. repeats counts the earlier failures since the last commit.
func (d *doubts) widen(reason topiclog.Reason, maxBytes, repeats int) {
	if reason != topiclog.TooLarge {
		// A commit resets repeats, but need not get closer to the bad record: it may hold only progress reports, or
		// other tasks' work. So count the untraced refusals too.
		repeats = max(repeats, min(d.untraced, maxRefusals))
		d.untraced++
	}
	unexplained := repeats >= 2
	switch reason {
	case topiclog.TooLarge:
		d.batchBytes = max(1, cmp.Or(d.batchBytes, maxBytes)/4)
	case topiclog.BadTimestamp:
		d.times, d.behind.millis, d.ahead.millis = true, 0, 0
	case topiclog.Invalid:
		unexplained, d.nullKeys = repeats > 0 || d.nullKeys, true
	}
	// The number sent alone doubles with each failure, until it is enough to reach a commit or the bad record.
	if unexplained {
		d.all = doubtAllRecords << repeats
	}
}

// note updates the doubts with the broker's answer to an output that was sent alone.
func (d *doubts) note(out *topiclog.Output, now int64, refusal *topiclog.Refusal) {
	d.all = max(0, d.all-1)
	if refusal != nil {
		d.untraced = 0
	}
	switch {
	case refusal == nil || refusal.Reason == topiclog.BadTimestamp:
		d.times = d.times || refusal != nil
		d.behind.note(now-out.Timestamp, refusal == nil)
		d.ahead.note(out.Timestamp-now, refusal == nil)
		d.nullKeys = d.nullKeys && (refusal != nil || out.Key != nil)
	case refusal.Reason == topiclog.Invalid && out.Key != nil:
		d.all = max(d.all, doubtAllRecords)
	}
}

// learnFrom reports whether cause is a broker's refusal of a sink's outputs. If so, it widens the topic's doubts, so
// that the retry can find the record at fault.
func (m *TaskManager) learnFrom(cause error) bool {
	refusal, refused := errors.AsType[*topiclog.Refusal](cause)
	if !refused || m.failures >= maxRefusals {
		return false
	}
	topic := refusal.Topic
	if !m.env.Plan.SinkMayWrite(topic) || slices.Contains(m.env.Plan.Repartitions, topic) || topic == m.env.Settings.DeadLetterTopic {
		return false
	}
	if m.creator.doubts[topic] == nil {
		m.creator.doubts[topic] = &doubts{}
	}
	m.creator.doubts[topic].widen(refusal.Reason, m.env.maxBatchBytes(topic), m.failures)
	m.cautiousUntil = m.env.Now().Add(cautiousSpell)
	return true
}

// Send sends out. For a topic that has refused a batch as too large, it flushes often enough to keep batches small.
func (p *StreamsProducer) Send(out *topiclog.Output) {
	if d := p.doubts[out.Topic]; d != nil && d.batchBytes > 0 {
		p.unflushedBytes += out.Size()
		if p.unflushedBytes > d.batchBytes {
			// The producer keeps the error, and the commit reports it.
			_ = p.Flush()
			p.unflushedBytes = out.Size()
		}
	}
	p.Producer.Send(out)
}

// doubtedTopic implements task.Doubts.
type doubtedTopic struct {
	*doubts
	producer *StreamsProducer
}

func (t doubtedTopic) Cover(out *topiclog.Output) bool {
	return t.cover(out, t.producer.env.Now().UnixMilli())
}

func (t doubtedTopic) Try(out *topiclog.Output) *topiclog.Refusal {
	now, refusal := t.producer.env.Now().UnixMilli(), t.producer.SendAlone(out)
	if t.producer.Err() == nil {
		t.note(out, now, refusal)
	}
	return refusal
}

func (t doubtedTopic) Retract() {
	// Without a transaction, what was written cannot be taken back.
	if t.producer.transactional {
		t.producer.retracted = errors.New("some outputs of a record were written, and then a broker refused another")
	}
}

// Err returns the producer's failure, or else the reason that the open transaction must not be committed.
func (p *StreamsProducer) Err() error { return cmp.Or(p.Producer.Err(), p.retracted) }
