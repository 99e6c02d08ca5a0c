package stream

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/group"
	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/task"
)

// commit makes the work of tasks, which all write through p, durable in Kafka.
//
// At least once, each step waits for the one before:
//
//  1. Outputs. A crash after them repeats them.
//  2. Changelog puts. Were they ahead of the outputs, a crash could leave state
//     that says "already emitted" of an output that was lost.
//  3. Changelog deletes. Were they ahead of the puts, a crash could lose a value
//     that moved from one key to another. Steps 2 and 3 are taken for each of
//     Commit.Stages in turn.
//  4. Offsets. A crash before them applies some input to the state twice.
//
// Exactly once, all four are one transaction. Either way the local disk comes
// later still, so it never holds what Kafka does not.
//
// After an error the outcome is unknown. The caller must drop the tasks' work,
// fence with a new producer, and read from Kafka where they stand.
func (p *StreamsProducer) commit(tasks []*activeTask) error {
	commits := make([]task.Commit, len(tasks))
	offsets := map[kafka.Partition]kafka.Committed{}
	stages := 0
	for i, t := range tasks {
		var err error
		if commits[i], err = t.PrepareCommit(); err != nil {
			return err
		}
		stages = max(stages, len(commits[i].Stages))
		for topic, offset := range commits[i].Offsets {
			offsets[kafka.Partition{Topic: topic, Number: t.ID.Partition}] = kafka.Committed{Offset: offset, Metadata: commits[i].Metadata}
		}
	}

	for stage := range stages {
		if err := p.sendStage(tasks, commits, stage); err != nil {
			return err
		}
	}
	if err := p.flush(); err != nil {
		return err
	}
	commitOffsets := p.commitPlainly
	if p.open != nil {
		commitOffsets = p.commitTransaction
	}
	if err := commitOffsets(offsets); err != nil {
		return errors.Join(p.Err(), err)
	}

	for _, t := range tasks {
		for _, store := range t.State.Stores {
			store.Advance(t.ID.Partition, p.takeLogged(changelogOf(store)))
		}
	}
	return nil
}

func (p *StreamsProducer) sendStage(tasks []*activeTask, commits []task.Commit, stage int) error {
	now := time.Now().UnixMilli()
	for _, deletes := range []bool{false, true} {
		if err := p.barrier(); err != nil {
			return err
		}
		for i, commit := range commits {
			if stage >= len(commit.Stages) {
				continue
			}
			for _, store := range commit.Stages[stage] {
				records := commit.Changes[store].Puts
				if deletes {
					records = commit.Changes[store].Deletes
				}
				p.sendChangelog(changelogOf(tasks[i].State.Stores[store]), records, now)
			}
		}
	}
	return nil
}

// barrier orders the steps of a commit that has no transaction.
func (p *StreamsProducer) barrier() error {
	if p.transactionalID != "" {
		return nil
	}
	return p.flush()
}

// commitPlainly commits offsets with no transaction. Exactly once, that happens
// when nothing was written, since franz-go would not end such a transaction.
func (p *StreamsProducer) commitPlainly(offsets map[kafka.Partition]kafka.Committed) error {
	err := p.underGeneration(func(g group.Generation) error { return p.sendOffsets(g, offsets) })
	if p.strays.any() && !incurable(err) {
		// It could yet arrive, and take the offsets back behind a later
		// transaction. Only a new generation shuts it out.
		p.env.Member.Resign(p.epoch, errStrayCommit.Error())
		return group.ErrLost
	}
	return err
}

var (
	errStrayCommit = errors.New("a request of a commit went unanswered, and could still arrive")
	errNewProducer = errors.New("the producer's epoch changed within a transaction, which aborted its earlier writes")
)

func (p *StreamsProducer) commitTransaction(offsets map[kafka.Partition]kafka.Committed) error {
	id, producerEpoch, err := p.client.ProducerID(p.ctx)
	// franz-go takes a new epoch by itself, and fails no record, when a partition
	// that refuses the old one has been purged, as repartitions are.
	if err == nil && (id != p.open.producerID || producerEpoch != p.open.producerEpoch) {
		err = errNewProducer
	}
	if err == nil && !p.env.TransactionsV2 {
		err = p.env.Cluster.Persist(p.ctx, "adding offsets to a transaction", func() error { return p.addGroup(id, producerEpoch) })
	}
	if err == nil {
		err = p.underGeneration(func(g group.Generation) error { return p.sendTransactionalOffsets(id, producerEpoch, g, offsets) })
	}
	if err != nil {
		return err
	}
	if err := p.client.EndTransaction(p.ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing a transaction: %w", err)
	}
	// Before transaction.version 2, the broker would take a late request for part
	// of the next transaction, and might commit half of it. A new producer shuts it out.
	if p.open = nil; p.strays.any() {
		return errStrayCommit
	}
	return nil
}

// strayCommits counts the requests of commits that were sent and not answered.
// The client sends them again without a word, and then two copies are abroad.
type strayCommits struct{ count atomic.Int64 }

func (s *strayCommits) any() bool { return s.count.Load() > 0 }

func (s *strayCommits) add(key int16, n int64) {
	if key := kmsg.Key(key); key == kmsg.OffsetCommit || key == kmsg.TxnOffsetCommit || key == kmsg.EndTxn {
		s.count.Add(n)
	}
}

// OnBrokerWrite implements kgo.HookBrokerWrite.
func (s *strayCommits) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, written int, _, _ time.Duration, err error) {
	if err == nil || written > 0 {
		s.add(key, 1)
	}
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (s *strayCommits) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil {
		s.add(key, -1)
	}
}

// underGeneration repeats send under each new generation for as long as the
// tasks are ours. That is how a rebalance aborts nothing.
func (p *StreamsProducer) underGeneration(send func(group.Generation) error) error {
	for {
		generation, err := p.env.Member.Generation(p.ctx, p.epoch)
		if err != nil {
			return err
		}
		err = p.env.Cluster.Persist(p.ctx, "committing offsets", func() error { return send(generation) })
		switch {
		case err == nil:
			return nil
		case errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress),
			errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.FencedInstanceID):
			if err := p.env.Member.Refresh(p.ctx, p.epoch, generation); err != nil {
				return err
			}
		default:
			return fmt.Errorf("committing offsets: %w", kafka.Explain(err))
		}
	}
}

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
	for name, numbers := range kafka.ByTopic(partitionsOf(offsets)) {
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
	for name, numbers := range kafka.ByTopic(partitionsOf(offsets)) {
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

func partitionsOf(offsets map[kafka.Partition]kafka.Committed) (partitions []kafka.Partition) {
	for partition := range offsets {
		partitions = append(partitions, partition)
	}
	return partitions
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
