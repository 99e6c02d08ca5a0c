package task

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// letterOf copies one input of b, as it was read, into a letter. The fields about the failure are left to deadLetter.
func (r *runner) letterOf(b *batch, index int) letter.Letter {
	if r.replaying != nil {
		return *r.replaying
	}
	if b.queue == nil {
		event := &b.inputs[index]
		return letter.Letter{Partition: b.partition, Offset: event.Offset, Key: bytes.Clone(event.Key), Timestamp: event.Timestamp}
	}
	q, place := b.origin(index)
	record := wireRecord(q.raw[place], new(arena))
	l := letter.Letter{Topic: q.topic, Partition: b.partition, Offset: record.Offset, Key: record.Key, Value: record.Value, Headers: record.Headers, Timestamp: record.Timestamp}
	if source := q.source; source.Repartition {
		// The format of repartition records is internal, so the letter gets the value as JSON.
		if key, err := unwrapRepartitioned(&record); err == nil {
			l.SetValue(record.Kind, record.Value)
			l.Target = string(record.Target)
			l.Spelling, l.From = key.json, letter.From(r.ctx.Plan, source.Children[0].To, record.Parent)
		}
	}
	return l
}

// recordOf returns the record in l, in the form that a handler gets.
func recordOf(l *letter.Letter) plugin.Record {
	record := plugin.Record{Key: l.Key, Headers: l.Headers, Timestamp: l.Timestamp, Offset: l.Offset, StreamTime: -1}
	record.SetBytes(l.Value)
	return record
}

// deadLetter fills in the details of f, and sends l to the dead-letter topic, in parts if it is too large.
func (r *runner) deadLetter(f *Failure, l letter.Letter) error {
	if r.collector == nil {
		return errors.New("every instance would send a copy of a global's record; have the handler skip it")
	}
	l.Application, l.Node, l.Time = r.ctx.Application, f.Node.StoredName, r.wallTime
	l.Exception, l.Message = string(f.Stage)+"."+string(f.Kind), f.Message
	l.Stacktrace = strings.Join(append([]string{f.summary().Error()}, f.Stack...), "\n\tat ")
	if source := r.ctx.Plan.Source(l.Input().Topic); source != nil && l.Placement == "" {
		l.Placement = letter.PlacementOf(r.ctx.Plan, source, r.ctx.Layout.Topics[l.Input().Topic])
	}
	topic := r.ctx.DeadLetterTopic
	limits, err := r.collector.lookUp(topic)
	if err != nil {
		return err
	}
	whole := l.Whole(limits.Compacted)
	whole.Topic, whole.Timestamp = topic, l.Timestamp
	// Use the current time if the record's own timestamp may not do: the broker may refuse it, which may be why the
	// record failed, or the topic's retention may delete a letter with an old timestamp at once.
	if limits.Hidden || limits.Retention > 0 || limits.checkTimestamp(whole.Timestamp, r.wallTime) != nil {
		whole.Timestamp = r.wallTime
	}
	if !limits.Exists {
		return limits.check(&whole, r.wallTime)
	}
	if r.collector.producer.SendDeadLetter(&whole) {
		return nil
	}

	parts, err := l.Parts(limits.Compacted, limits.MaxBytes)
	if err != nil {
		return fmt.Errorf("topic %s %w", topic, err)
	}
	for _, part := range parts {
		part.Topic, part.Timestamp = topic, whole.Timestamp
		if !r.collector.producer.SendDeadLetter(&part) {
			return fmt.Errorf("topic %s does not take a part of %d bytes", topic, part.Size())
		}
	}
	return nil
}
