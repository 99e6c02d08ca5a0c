package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/group"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
)

// endTimeout frees the thread for rebalances while a transaction's coordinator is
// away. franz-go would ask it for ever.
const endTimeout = 30 * time.Second

// commit makes the work of tasks, which all write through p, durable in Kafka.
//
// At least once, each step waits for the one before:
//
//  1. Outputs. A crash after them repeats them.
//  2. Changelog records, in the steps of task.Commit. Were they ahead of the
//     outputs, a crash could leave state that says "already emitted" of an
//     output that was lost.
//  3. Commit records. A crash before them applies some input to the state twice.
//  4. Offsets, which point at those records.
//
// Exactly once, all four are one transaction. Either way the local disk comes
// later still, so it never holds what Kafka does not.
//
// After an error the outcome is unknown. The caller must drop the tasks' work,
// fence with a new producer, and read from Kafka where they stand.
func (p *StreamsProducer) commit(tasks []*activeTask) error {
	offsets := map[kafka.Partition]kafka.Committed{}
	// The tasks take each step together.
	var steps [][]task.ChangelogWrite
	for _, t := range tasks {
		commit, err := t.PrepareCommit()
		if err != nil {
			return err
		}
		maps.Copy(offsets, commit.Offsets)
		for i, step := range commit.Steps {
			if i == len(steps) {
				steps = append(steps, nil)
			}
			steps[i] = append(steps[i], step.Writes...)
		}
	}

	now, sent := time.Now().UnixMilli(), map[kafka.Partition]int64{}
	for _, writes := range steps {
		if err := p.barrier(); err != nil {
			return err
		}
		for _, write := range writes {
			sent[write.To] += p.sendChangelog(write, now)
		}
	}
	if err := p.barrier(); err != nil {
		return err
	}
	records := map[kafka.Partition]commits.Record{}
	for _, t := range tasks {
		t.extendChangelogs(sent)
		for _, input := range t.inputs {
			record := t.records[input.Topic]
			record.Offset, record.Task = offsets[input].Offset, []byte(offsets[input].Metadata)
			records[input] = record
		}
	}
	offsets, err := p.env.commits().Write(records, p.produce, p.flush)
	if err != nil {
		return err
	}

	commitOffsets, advance := p.commitPlainly, (*state.Store).Advance
	if p.open != nil {
		commitOffsets, advance = p.commitTransaction, (*state.Store).AdvanceToMarker
	}
	if err := commitOffsets(offsets); err != nil {
		return errors.Join(p.Err(), err)
	}
	for _, t := range tasks {
		for _, store := range t.State.Stores {
			store.Committed()
			advance(store.Store, t.ID.Partition, p.takeLogged(store.Changelog))
		}
	}
	return nil
}

// extendChangelogs notes how far the changelogs reach at the least, once the records
// sent are in. Waiting to hear their offsets would cost each commit a round trip.
func (t *activeTask) extendChangelogs(sent map[kafka.Partition]int64) {
	for _, store := range t.State.Stores {
		count, changelog := sent[store.Changelog], t.changelogs[store.Changelog.Topic]
		if count == 0 {
			continue
		}
		changelog.End = store.Offset(t.ID.Partition) + count
		if store.AtMarker() {
			changelog.End++
		}
		t.changelogs[store.Changelog.Topic] = changelog
	}
}

// barrier orders the steps of a commit that has no transaction.
func (p *StreamsProducer) barrier() error {
	if p.transactionalID != "" {
		return nil
	}
	return p.flush()
}

func (p *StreamsProducer) commitPlainly(offsets map[kafka.Partition]kafka.Committed) error {
	return p.underGeneration(func(g group.Generation) error { return p.sendOffsets(g, offsets) })
}

var (
	errStrayCommit = errors.New("a request of a commit went unanswered, and could still arrive")
	errNewProducer = errors.New("the producer's epoch changed within a transaction, which aborted its earlier writes")
)

func (p *StreamsProducer) commitTransaction(offsets map[kafka.Partition]kafka.Committed) error {
	id, producerEpoch, err := p.client.ProducerID(p.ctx)
	// franz-go recovers from some errors by taking a new epoch, and does not say so.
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
	// franz-go would commit whatever was taken, or abort and report success if nothing
	// was. So this rests on the flush, which found that no record failed.
	ctx, cancel := context.WithTimeout(p.ctx, endTimeout)
	defer cancel()
	if err := p.client.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return fmt.Errorf("committing a transaction: %w", err)
	}
	// Before transaction.version 2, the broker would take a late request for part
	// of the next transaction, and might commit half of it. A new producer shuts it out.
	if p.open = nil; p.strays.any() {
		return errStrayCommit
	}
	return nil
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
