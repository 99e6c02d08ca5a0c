package app

import (
	"context"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// planUnderHistory plans the pipeline again, taking into account the state that the application already has in Kafka.
func (d *deployment) planUnderHistory(ctx context.Context) error {
	if len(d.Config.Stores) == 0 {
		return nil
	}
	history, err := d.readHistory(ctx)
	if err != nil {
		return err
	}
	next, err := d.Plan.Under(history)
	if err != nil || next == d.Plan {
		return err
	}
	d.Plan = next
	for _, slot := range next.Slots {
		if node := slot.Node; node.Pinned != "" && slot == node.Processor {
			d.log.Info("A processor keeps its input as its state was built, and stops at a record that is in the wrong task", "node", node.Name, "cause", node.Pinned)
		}
	}
	return nil
}

func (d *deployment) readHistory(ctx context.Context) (plan.History, error) {
	// Look at the changelogs before the commits, for the same reason as in checkCommits.
	var extents map[string]topiclog.Extent
	var existing map[string]topiclog.Topic
	if err := d.cluster.Persist(ctx, "looking at the changelogs", func() (err error) {
		inputs, err := topiclog.InputTopics(ctx, d.cluster, d.Config)
		if err == nil {
			extents, err = d.cluster.ExistingExtents(ctx, topiclog.HighWatermark, d.Config.ChangelogTopics()...)
		}
		if err == nil {
			existing, err = d.cluster.Topics(ctx, inputs...)
		}
		return err
	}); err != nil {
		return plan.History{}, err
	}
	var firsts []topiclog.Partition
	for topic := range existing {
		firsts = append(firsts, topiclog.Partition{Topic: topic})
	}
	last, err := d.commitLog().ReadAll(ctx, firsts)

	history := plan.History{Inputs: map[string][]string{}, Filled: map[string]bool{}, Routes: map[string]string{}}
	for changelog, extent := range extents {
		history.Filled[changelog] = slices.ContainsFunc(slices.Collect(maps.Values(extent.Partitions)), func(b topiclog.Bounds) bool { return b.End > b.Start })
	}
	for p, record := range last {
		history.Routes[p.Topic] = record.Route
		for changelog := range record.Stores() {
			if !slices.Contains(history.Inputs[changelog], p.Topic) {
				history.Inputs[changelog] = append(history.Inputs[changelog], p.Topic)
			}
		}
	}
	for name, store := range d.Config.Stores {
		if changelog := d.Config.ChangelogTopic(name); store.Migration.Name == config.MigrateEmpty && !hasHadVersion(last, changelog, store.Version) {
			// The migration is about to empty the store, so its keys are free to move to other partitions.
			delete(history.Filled, changelog)
			delete(history.Inputs, changelog)
		}
	}
	return history, err
}

// hasHadVersion reports whether some task has committed the store of changelog at that version or a later one.
func hasHadVersion(last commits.Records, changelog string, version int64) bool {
	for _, record := range last {
		if record.Metadata().VersionOf(changelog) >= version {
			return true
		}
	}
	return false
}
