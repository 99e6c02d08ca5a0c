package kafka

import (
	"bytes"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

var reasons = map[*kerr.Error]topiclog.Reason{
	kerr.MessageTooLarge:    topiclog.TooLarge,
	kerr.RecordListTooLarge: topiclog.TooLarge,
	kerr.InvalidTimestamp:   topiclog.BadTimestamp,
	kerr.InvalidRecord:      topiclog.Invalid,
	kerr.CorruptMessage:     topiclog.Invalid,
}

// refusalOf returns nil unless err is about the records of a batch.
func refusalOf(topic string, err error) *topiclog.Refusal {
	code, _ := errors.AsType[*kerr.Error](err)
	if reason, found := reasons[code]; found {
		return &topiclog.Refusal{Topic: topic, Reason: reason, Err: err}
	}
	return nil
}

// SendAlone flushes first, because a refusal would put the sequence numbers of other batches in flight out of step.
func (p *producer) SendAlone(out *topiclog.Output) *topiclog.Refusal {
	p.flushOrFail()
	if !p.begin() {
		return nil
	}
	record := &kgo.Record{Topic: out.Topic, Partition: out.Partition, Key: bytes.Clone(out.Key), Value: bytes.Clone(out.Value), Timestamp: time.UnixMilli(out.Timestamp)}
	for name, value := range out.Headers.All() {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: string(name), Value: bytes.Clone(value)})
	}
	answer := make(chan error, 1)
	p.client.Produce(p.ctx, record, func(_ *kgo.Record, err error) { answer <- err })
	p.flushOrFail()
	if p.Err() != nil {
		return nil
	}
	err := <-answer
	refusal := refusalOf(out.Topic, err)
	if refusal == nil {
		p.answered(record, err)
	}
	return refusal
}
