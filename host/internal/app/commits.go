package app

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func (in *instance) commitLog() commits.Log {
	return commits.Log{Cluster: in.cluster, Topic: in.Config.Settings.CommitsTopic()}
}

// checkCommits compares the pipeline and its topics with the last commits, before
// any topic is created. Each task makes the finer checks of its own partitions.
func (in *instance) checkCommits(ctx context.Context) error {
	var inputs []topiclog.Partition
	for _, sub := range in.Plan.Subtopologies {
		for _, source := range sub.Sources {
			for number := range in.layout.Topics[source.Topic] {
				inputs = append(inputs, topiclog.Partition{Topic: source.Topic, Number: number})
			}
		}
	}
	// Another instance commits before it writes a changelog, so in this order no state lacks its commit.
	var changelogs map[string]topiclog.Extent
	if err := in.cluster.Persist(ctx, "looking at the changelogs", func() (err error) {
		changelogs, err = in.cluster.ExistingExtents(ctx, topiclog.HighWatermark, in.Config.ChangelogTopics()...)
		return err
	}); err != nil {
		return err
	}
	last, err := in.commitLog().ReadAll(ctx, inputs)
	if err != nil {
		return err
	}

	problems := []error{in.checkDroppedStores(ctx, last)}
	for _, sub := range in.Plan.Subtopologies {
		problems = append(problems, in.checkPartitionCounts(sub, last))
		for _, store := range sub.Stores {
			if extent, exists := changelogs[store.Changelog]; exists {
				problems = append(problems, in.checkStateHasCommit(ctx, sub, store, extent, last))
			} else {
				problems = append(problems, in.checkMissingChangelog(ctx, sub, store, last))
			}
		}
	}
	return errors.Join(problems...)
}

func (in *instance) checkPartitionCounts(sub *plan.Subtopology, last commits.Records) error {
	for _, source := range sub.Sources {
		record, count := last[topiclog.Partition{Topic: source.Topic}], in.layout.Topics[source.Topic]
		if source.Placement != nil && record.PartsKeys(count) {
			return source.PartitionsChanged(record.Partitions, count)
		}
	}
	return nil
}

// checkMissingChangelog keeps a changelog that was deleted from being created as if it were new.
func (in *instance) checkMissingChangelog(ctx context.Context, sub *plan.Subtopology, store *plan.Store, last commits.Records) error {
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
	// Another instance may have created it, and committed, since we looked.
	if found, err := in.cluster.Topics(ctx, store.Changelog); err != nil || len(found) > 0 {
		return err
	}
	loss := fmt.Sprintf("%s was deleted, with all %d of its offsets", store.Changelog, total)
	if uncounted {
		loss = store.Changelog + " was deleted, with all that it held"
	}
	return in.env.AcceptChangelogLoss(store.Name, store.Changelog, loss)
}

// checkStateHasCommit refuses state of which nothing says how much input it reflects.
func (in *instance) checkStateHasCommit(ctx context.Context, sub *plan.Subtopology, store *plan.Store, changelog topiclog.Extent, last commits.Records) error {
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
	// It may hold nothing but aborted records, or be another program's.
	errHasState := errors.New("the changelog has state")
	if err := topiclog.Read(ctx, in.cluster, bounds, func(record *kgo.Record) error {
		if _, err := state.ParseChangelogRecord(record.Key, record.Value); err != nil {
			return fmt.Errorf("cannot restore store %s from %s[%d] offset %d: %w", store.Name, record.Topic, record.Partition, record.Offset, err)
		}
		return errHasState
	}); !errors.Is(err, errHasState) {
		return err
	}
	topic := in.Config.Settings.CommitsTopic()
	return in.env.AcceptLoss(topic,
		fmt.Sprintf("store %q has %d offsets in %s, but neither the group nor the topic %s says how far its input was read, so input could count twice or be missed",
			store.Name, total, store.Changelog, topic),
		"to keep the state and read as auto.offset.reset says")
}

// checkDroppedStores refuses to leave behind the state of a store that the last commits knew.
func (in *instance) checkDroppedStores(ctx context.Context, last commits.Records) error {
	dropped := map[string]string{}
	for _, record := range last {
		for changelog, store := range record.Stores() {
			if _, kept := in.layout.Topics[changelog]; !kept && !slices.Contains(in.options.AllowDroppedStores, store) {
				dropped[changelog] = store
			}
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	existing, err := in.cluster.Topics(ctx, slices.Collect(maps.Keys(dropped))...)
	problems := []error{err}
	for _, changelog := range slices.Sorted(maps.Keys(existing)) {
		problems = append(problems, fmt.Errorf("the store %[1]q is no longer in the pipeline, and its state in %[2]s would be left behind\n"+
			"  after a rename, give the new store `changelog: %[2]s` under stores; if this is meant, run with --allow-dropped-store %[1]s", dropped[changelog], changelog))
	}
	return errors.Join(problems...)
}
