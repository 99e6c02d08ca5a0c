package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// franz-go commits offsets only for a group that it has joined itself, so this file builds the commit requests.

// endTimeout limits EndTransaction, so that the thread can handle rebalances while the transaction coordinator is
// unreachable. franz-go would retry for ever.
const endTimeout = 30 * time.Second

var (
	errUnansweredCommit = errors.New("a request of a commit went unanswered, and could still arrive")
	errNewProducer      = errors.New("the producer's epoch changed within a transaction, which aborted its earlier writes")
)

func (p *producer) CommitOffsets(g topiclog.Generation, offsets map[topiclog.Partition]topiclog.Committed) error {
	send := func() error { return p.sendOffsets(g, offsets) }
	if p.open != nil {
		if err := p.includeGroup(); err != nil {
			return errors.Join(p.Err(), err)
		}
		send = func() error { return p.sendTransactionalOffsets(p.open.producerID, p.open.producerEpoch, g, offsets) }
	}
	var deleted error
	switch err := p.cluster.Persist(p.ctx, "committing offsets", func() error {
		err := send()
		// A coordinator gives the same error for a new topic that it has yet to learn of, so check before giving up.
		if errors.Is(err, kerr.UnknownTopicOrPartition) {
			if deleted = p.findDeleted(offsets); deleted != nil {
				return nil
			}
		}
		return err
	}); {
	case err == nil:
		return deleted
	case errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress),
		errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.FencedInstanceID):
		return fmt.Errorf("%w: %w", topiclog.ErrStaleGeneration, err)
	default:
		return errors.Join(p.Err(), fmt.Errorf("committing offsets: %w", Explain(err)))
	}
}

// findDeleted returns an error if one of the partitions is known to be gone.
func (p *producer) findDeleted(offsets map[topiclog.Partition]topiclog.Committed) error {
	partitions := slices.Collect(maps.Keys(offsets))
	topics, err := p.cluster.Topics(p.ctx, slices.Collect(maps.Keys(topiclog.ByTopic(partitions)))...)
	for _, partition := range partitions {
		if err == nil && partition.Number >= topics[partition.Topic].Partitions {
			return fmt.Errorf("cannot commit the offset of %s: %w", partition, topiclog.ErrRecreated)
		}
	}
	return nil
}

// includeGroup checks that the open transaction is still the one that began, and adds the group to it if necessary.
func (p *producer) includeGroup() error {
	id, producerEpoch, err := p.client.ProducerID(p.ctx)
	// franz-go recovers from some errors by taking a new epoch, and does not say so.
	if err == nil && (id != p.open.producerID || producerEpoch != p.open.producerEpoch) {
		err = errNewProducer
	}
	if err == nil && !p.cluster.transactionsV2 && !p.open.hasGroup {
		err = p.cluster.Persist(p.ctx, "adding offsets to a transaction", func() error { return p.addGroup(id, producerEpoch) })
		p.open.hasGroup = err == nil
	}
	return err
}

// EndTransaction must follow a Flush in which no record failed. Otherwise franz-go would commit the records that the
// brokers accepted or, if there were none, abort and report success.
func (p *producer) EndTransaction() error {
	ctx, cancel := context.WithTimeout(p.ctx, endTimeout)
	defer cancel()
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return errors.Join(p.Err(), fmt.Errorf("committing a transaction: %w", err))
	}
	// An unanswered request may still arrive. Before transaction.version 2, the broker would count it as part of the
	// next transaction, and might commit half of that. Failing here brings a new producer, which fences this one.
	p.open = nil
	if p.unanswered.Count() > 0 {
		return errUnansweredCommit
	}
	return nil
}

func (p *producer) addGroup(id int64, producerEpoch int16) error {
	request := kmsg.NewPtrAddOffsetsToTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.TransactionalID, id, producerEpoch
	request.Group = p.cluster.settings.ApplicationID
	response, err := request.RequestWith(p.ctx, p.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (p *producer) sendOffsets(g topiclog.Generation, offsets map[topiclog.Partition]topiclog.Committed) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.Generation, request.MemberID, request.InstanceID = p.cluster.settings.ApplicationID, g.ID, g.MemberID, &g.InstanceID
	for name, numbers := range topiclog.ByTopic(slices.Collect(maps.Keys(offsets))) {
		topic := kmsg.NewOffsetCommitRequestTopic()
		topic.Topic = name
		for _, number := range numbers {
			committed, partition := offsets[topiclog.Partition{Topic: name, Number: number}], kmsg.NewOffsetCommitRequestTopicPartition()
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

func (p *producer) sendTransactionalOffsets(id int64, producerEpoch int16, g topiclog.Generation, offsets map[topiclog.Partition]topiclog.Committed) error {
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch = p.TransactionalID, id, producerEpoch
	request.Group, request.Generation, request.MemberID, request.InstanceID = p.cluster.settings.ApplicationID, g.ID, g.MemberID, &g.InstanceID
	for name, numbers := range topiclog.ByTopic(slices.Collect(maps.Keys(offsets))) {
		topic := kmsg.NewTxnOffsetCommitRequestTopic()
		topic.Topic = name
		for _, number := range numbers {
			committed, partition := offsets[topiclog.Partition{Topic: name, Number: number}], kmsg.NewTxnOffsetCommitRequestTopicPartition()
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

// commitAnswers collects the partitions' error codes. A commit succeeds only if every partition reports success.
type commitAnswers struct {
	wanted int
	err    error
}

func (a *commitAnswers) add(topic string, code int16) {
	a.wanted--
	if err := kerr.ErrorForCode(code); errors.Is(err, kerr.TopicAuthorizationFailed) {
		a.err = TopicError(topic, "Read", err)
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
