package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func (d *deployment) commitLog() commits.Log {
	return commits.Log{Cluster: d.cluster, Topic: d.Config.Settings.CommitsTopic()}
}

// checkCommits compares the pipeline and its topics with the last commits, before any changelog is created. Each
// task later checks its own partitions in more detail.
func (d *deployment) checkCommits(ctx context.Context) error {
	var inputs []topiclog.Partition
	for _, topic := range d.Layout.Inputs(d.Plan) {
		for number := range d.Layout.Topics[topic] {
			inputs = append(inputs, topiclog.Partition{Topic: topic, Number: number})
		}
	}
	// Look at the changelogs before the commits. A task commits before it first writes a changelog, so in this order
	// any state that another instance has just written is seen with its commit.
	var changelogs map[string]topiclog.Extent
	if err := d.cluster.Persist(ctx, "looking at the changelogs", func() (err error) {
		changelogs, err = d.cluster.ExistingExtents(ctx, topiclog.HighWatermark, d.Config.ChangelogTopics()...)
		return err
	}); err != nil {
		return err
	}
	last, err := d.commitLog().ReadAll(ctx, inputs)
	if err != nil {
		return err
	}

	problems := []error{d.env.CheckDeletions(ctx, d.Plan)}
	for _, sub := range d.Plan.Subtopologies {
		problems = append(problems, d.checkPartitionCounts(sub, last))
		for _, store := range sub.Stores {
			if extent, exists := changelogs[store.Changelog]; exists {
				problems = append(problems, d.checkStateHasCommit(ctx, sub, store, extent, last))
			} else {
				problems = append(problems, d.checkMissingChangelog(ctx, sub, store, last))
			}
		}
	}
	return errors.Join(problems...)
}

func (d *deployment) checkPartitionCounts(sub *plan.Subtopology, last commits.Records) error {
	for _, source := range sub.Sources {
		for _, topic := range d.Layout.TopicsOf(source) {
			record, count := last[topiclog.Partition{Topic: topic}], d.Layout.Topics[topic]
			if source.Placement != nil && record.SeparatesKeysFromState(count) {
				return source.PartitionsChanged(topic, record.Partitions, count)
			}
		}
	}
	return nil
}

// checkMissingChangelog fails if the commits show that a missing changelog held state. Otherwise the topic would be
// created again, empty, as if the store were new.
func (d *deployment) checkMissingChangelog(ctx context.Context, sub *plan.Subtopology, store *plan.Store, last commits.Records) error {
	offsets, uncounted := map[int32]int64{}, false
	for p, record := range last {
		c := record.Changelogs[store.Changelog]
		offsets[p.Number] = max(offsets[p.Number], c.End-c.Start)
		uncounted = uncounted || record.MayHaveHad(store.Changelog) && (record.Source == commits.Version1 || sub.Reads(p.Topic))
	}
	var total int64
	for _, count := range offsets {
		total += count
	}
	if total == 0 && !uncounted {
		return nil
	}
	// Another instance may have created the topic, and committed, since checkCommits looked.
	if found, err := d.cluster.Topics(ctx, store.Changelog); err != nil || len(found) > 0 {
		return err
	}
	loss := fmt.Sprintf("%s was deleted, with all %d of its offsets", store.Changelog, total)
	if uncounted {
		loss = store.Changelog + " was deleted, with all that it held"
	}
	return d.env.AcceptChangelogLoss(store.Name, store.Changelog, loss)
}

// checkStateHasCommit fails if a changelog holds state, but no commit says how much input that state reflects.
func (d *deployment) checkStateHasCommit(ctx context.Context, sub *plan.Subtopology, store *plan.Store, changelog topiclog.Extent, last commits.Records) error {
	for p, record := range last {
		if record.Stores()[store.Changelog] != "" || sub.Reads(p.Topic) {
			return nil
		}
	}
	var total int64
	bounds := map[topiclog.Partition]topiclog.Bounds{}
	for number, b := range changelog.Partitions {
		total, bounds[topiclog.Partition{Topic: store.Changelog, Number: number}] = total+b.End-b.Start, b
	}
	if total == 0 {
		return nil
	}
	// The topic may hold only aborted records, or belong to another program, so look at its first record.
	errHasState := errors.New("the changelog has state")
	if err := topiclog.Read(ctx, d.cluster, bounds, func(record *kgo.Record) error {
		if _, err := state.ParseChangelogRecord(record.Key, record.Value); err != nil {
			return fmt.Errorf("cannot restore store %s from %s[%d] offset %d: %w", store.Name, record.Topic, record.Partition, record.Offset, err)
		}
		return errHasState
	}); !errors.Is(err, errHasState) {
		return err
	}
	topic := d.Config.Settings.CommitsTopic()
	return d.env.AcceptLoss(topic,
		fmt.Sprintf("store %q has %d offsets in %s, but neither the group nor the topic %s says how far its input was read, so input could count twice or be missed",
			store.Name, total, store.Changelog, topic),
		"to keep the state and read as auto.offset.reset says")
}
