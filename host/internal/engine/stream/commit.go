package stream

import (
	"errors"
	"maps"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// commit makes the work of tasks, which all write through p, durable in Kafka.
//
// Under at-least-once, each of these writes waits for the one before:
//
//  1. Outputs. A crash after them repeats them.
//  2. Changelog records, in the steps of task.Commit. If they came before the outputs, a crash could leave state that
//     says "already emitted" of an output that was lost.
//  3. Commit records. A crash before them applies some input to the state twice.
//  4. Offsets, which point at those records.
//
// Under exactly-once, all four are one transaction. Either way the local disk is written later still, so it never holds
// what Kafka does not.
//
// After an error the outcome is unknown. The caller must drop the tasks' work, fence with a new producer, and read
// their last commits from Kafka.
func (p *StreamsProducer) commit(tasks []*activeTask) error {
	if p.retracted != nil {
		return p.retracted
	}
	offsets := map[topiclog.Partition]topiclog.Committed{}
	// Merge the tasks' changelog steps, so that one flush for each step serves all tasks.
	var steps [][]task.ChangelogWrite
	for _, t := range tasks {
		commit, err := t.PrepareCommit(p.transactional)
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

	now, sent := p.env.Now().UnixMilli(), map[topiclog.Partition]int64{}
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
	records := map[topiclog.Partition]commits.Record{}
	for _, t := range tasks {
		t.extendChangelogs(sent)
		for _, input := range t.inputs {
			record := t.records[input.Topic]
			record.Offset, record.Task = offsets[input].Offset, []byte(offsets[input].Metadata)
			records[input] = record
		}
	}
	offsets, err := p.env.commits().Write(p, records, now)
	if err == nil {
		err = p.commitOffsets(offsets)
	}
	advance := (*state.Store).Advance
	if err == nil && p.transactional {
		advance, err = (*state.Store).AdvanceToMarker, p.EndTransaction()
	}
	if err != nil {
		return err
	}
	for _, t := range tasks {
		for _, store := range t.State.Stores {
			store.Committed()
			advance(store.Store, t.ID.Partition, p.takeLogged(store.Changelog))
		}
	}
	return nil
}

// extendChangelogs records the least offset that each changelog will reach once the sent records are written. Waiting
// for their actual offsets would cost each commit a round trip.
func (t *activeTask) extendChangelogs(sent map[topiclog.Partition]int64) {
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

// barrier flushes between the steps of a commit, to keep them in order. A transaction does not need that.
func (p *StreamsProducer) barrier() error {
	if p.transactional {
		return nil
	}
	return p.Flush()
}

// commitOffsets retries under each new group generation for as long as this instance owns the tasks. So a rebalance
// does not abort a transaction.
func (p *StreamsProducer) commitOffsets(offsets map[topiclog.Partition]topiclog.Committed) error {
	for {
		generation, err := p.env.Member.Generation(p.ctx, p.epoch)
		if err != nil {
			return err
		}
		if err := p.CommitOffsets(generation, offsets); !errors.Is(err, topiclog.ErrStaleGeneration) {
			return err
		}
		if err := p.env.Member.Refresh(p.ctx, p.epoch, generation); err != nil {
			return err
		}
	}
}
