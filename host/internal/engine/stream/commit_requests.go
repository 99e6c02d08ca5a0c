package stream

import (
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// franz-go commits offsets only for a group that it has joined itself, so these requests are our own.

func (p *StreamsProducer) addGroup(id int64, producerEpoch int16) error {
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.transactionalID, id, producerEpoch
	request.Group = p.env.Settings.ApplicationID
	response, err := request.RequestWith(p.ctx, p.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (p *StreamsProducer) sendOffsets(g group.Generation, offsets map[kafka.Partition]kafka.Committed) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Generation, request.MemberID, request.InstanceID = p.env.Settings.ApplicationID, g.ID, g.MemberID, &g.InstanceID
	for name, numbers := range kafka.ByTopic(slices.Collect(maps.Keys(offsets))) {
		topic := kmsg.NewOffsetCommitRequestTopic()
		topic.Topic = name
		for _, number := range numbers {
			committed, partition := offsets[kafka.Partition{Topic: name, Number: number}], kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata = number, committed.Offset, &committed.Metadata
			topic.Partitions = append(topic.Partitions, partition)
		}
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(p.ctx, p.client)
	if err != nil {
		return err
	}
	answers := commitAnswers{wanted: len(offsets)}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			answers.add(topic.Topic, partition.ErrorCode)
		}
	}
	return answers.result()
}

func (p *StreamsProducer) sendTransactionalOffsets(id int64, producerEpoch int16, g group.Generation, offsets map[kafka.Partition]kafka.Committed) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.transactionalID, id, producerEpoch
	request.Group, request.Generation, request.MemberID, request.InstanceID = p.env.Settings.ApplicationID, g.ID, g.MemberID, &g.InstanceID
	for name, numbers := range kafka.ByTopic(slices.Collect(maps.Keys(offsets))) {
		topic := kmsg.NewTxnOffsetCommitRequestTopic()
		topic.Topic = name
		for _, number := range numbers {
			committed, partition := offsets[kafka.Partition{Topic: name, Number: number}], kmsg.NewTxnOffsetCommitRequestTopicPartition()
			partition.Partition, partition.Offset, partition.Metadata = number, committed.Offset, &committed.Metadata
			topic.Partitions = append(topic.Partitions, partition)
		}
		request.Topics = append(request.Topics, topic)
	}
	response, err := request.RequestWith(p.ctx, p.client)
	if err != nil {
		return err
	}
	answers := commitAnswers{wanted: len(offsets)}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			answers.add(topic.Topic, partition.ErrorCode)
		}
	}
	return answers.result()
}

// commitAnswers takes a commit for done only when every partition says so.
type commitAnswers struct {
	wanted int
	err    error
}

func (a *commitAnswers) add(topic string, code int16) {
	a.wanted--
	if err := kerr.ErrorForCode(code); errors.Is(err, kerr.TopicAuthorizationFailed) {
		a.err = kafka.TopicError(topic, "Read", err)
	} else if a.err == nil {
		a.err = err
	}
}

func (a *commitAnswers) result() error {
	if a.err == nil && a.wanted != 0 {
		return kerr.UnknownServerError
	}
	return a.err
}
