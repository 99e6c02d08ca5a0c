package task

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Producer takes a task's outputs.
type Producer interface {
	// Send sends a copy of out. If the send fails, so does the next commit.
	Send(out *topiclog.Output)
	// SendDeadLetter is like Send, but returns false if the letter is too large for its topic even when compressed.
	SendDeadLetter(letter *topiclog.Output) (sent bool)
	// Limits returns what topic accepts. It may block to ask the broker.
	Limits(topic string) (TopicLimits, error)
}

// TopicLimits is what a topic accepts. Outputs are checked against it while
// their input can still be undone and handed to a handler.
type TopicLimits struct {
	Exists bool
	// Hidden says that the application is not allowed to read the topic's settings.
	Hidden bool
	// Doubts is nil unless the broker has refused a batch for this topic.
	Doubts Doubts
	// MaxBytes is the size of the largest batch that the topic accepts.
	MaxBytes  int
	Compacted bool
	// MaxAhead and MaxBehind bound timestamps, in milliseconds from now. Zero is no bound.
	MaxAhead, MaxBehind int64
	// Retention is the age, by its own timestamp, at which a record is deleted, or zero.
	// MeantToKeep says that the pipeline declares the topic with no such limit.
	Retention   int64
	MeantToKeep bool
}

const (
	// maxTimestamp, in the year 2262, is the latest timestamp that the Kafka client can write.
	maxTimestamp = math.MaxInt64 / int64(time.Millisecond)
)

func (l *TopicLimits) check(out *topiclog.Output, now int64) error {
	size := out.Size()
	switch {
	case !l.Exists:
		return fmt.Errorf("topic %q does not exist; create it, or declare it under topics", out.Topic)
	case size > l.MaxBytes:
		return fmt.Errorf("the output takes %d bytes, and topic %s takes at most %d; raise max.request.size and the topic's max.message.bytes", size, out.Topic, l.MaxBytes)
	case l.Compacted && out.Key == nil:
		return errors.New("the output has a null key, which the compacted topic " + out.Topic + " does not take")
	}
	return l.checkTimestamp(out.Timestamp, now)
}

func (l *TopicLimits) checkTimestamp(timestamp, now int64) error {
	switch {
	case timestamp < 0 || timestamp > maxTimestamp:
		return fmt.Errorf("the timestamp %d is not between 1970 and 2262 in epoch milliseconds", timestamp)
	case l.MaxAhead > 0 && timestamp-now > l.MaxAhead:
		return fmt.Errorf("the timestamp %d is further ahead than the topic's message.timestamp.after.max.ms or difference.max.ms allows", timestamp)
	case l.MaxBehind > 0 && now-timestamp > l.MaxBehind:
		return fmt.Errorf("the timestamp %d is older than the topic's message.timestamp.before.max.ms or difference.max.ms allows", timestamp)
	}
	return nil
}

// RecordCollector holds a task's outputs back until their input has passed every node.
type RecordCollector struct {
	producer Producer
	limits   map[string]*TopicLimits
	// missing lists the topics in limits that do not exist.
	missing []string
	// staged is the outputs of the attempt in progress. One that tryDoubted has already sent has an empty Topic.
	staged  []topiclog.Output
	watched []watchedOutput
	bytes   arena
}

// NewRecordCollector returns a collector that sends to producer.
func NewRecordCollector(producer Producer) *RecordCollector {
	return &RecordCollector{producer: producer, limits: map[string]*TopicLimits{}}
}

func (c *RecordCollector) lookUp(topic string) (*TopicLimits, error) {
	if limits := c.limits[topic]; limits != nil && limits.Exists {
		return limits, nil
	}
	limits, err := c.producer.Limits(topic)
	if err != nil {
		return nil, err
	}
	c.limits[topic] = &limits
	if !limits.Exists {
		c.missing = append(c.missing, topic)
	}
	return &limits, nil
}

// forgetMissing drops the cached limits of topics that did not exist, so that the broker is asked again. The receiver
// is nil in a global's task.
func (c *RecordCollector) forgetMissing() {
	if c == nil {
		return
	}
	for _, topic := range c.missing {
		delete(c.limits, topic)
	}
	c.missing = nil
}

func (c *RecordCollector) stage(out *topiclog.Output) {
	out.Key, out.Value, out.Headers = c.bytes.copy(out.Key), c.bytes.copy(out.Value), c.bytes.copy(out.Headers)
	c.staged = append(c.staged, *out)
}

func (c *RecordCollector) endAttempt(keep bool) {
	for i := 0; keep && i < len(c.staged); i++ {
		if c.staged[i].Topic != "" {
			c.producer.Send(&c.staged[i])
		}
	}
	c.staged, c.watched = c.staged[:0], c.watched[:0]
	if cap(c.staged) > 16*maxBatchRecords {
		c.staged = nil
	}
	c.bytes.reset()
}

// arena holds copies of byte slices until it is reset. Earlier copies stay valid when it grows.
type arena []byte

func (a *arena) copy(data []byte) []byte {
	if len(data) == 0 {
		if data == nil {
			return nil
		}
		return []byte{}
	}
	start := len(*a)
	*a = append(*a, data...)
	return a.since(start)
}

func (a *arena) since(start int) []byte { return (*a)[start:len(*a):len(*a)] }

func (a *arena) reset() {
	*a = (*a)[:0]
	if cap(*a) > 4*maxBatchBytes {
		*a = nil
	}
}
