package app

import (
	"context"
	"maps"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// planUnderHistory plans again, now that the cluster can say what state there is. The
// API has answered probes so far, and starts anew if the plan is another.
func (in *instance) planUnderHistory(ctx context.Context) error {
	if len(in.Config.Stores) == 0 {
		return nil
	}
	history, err := in.readHistory(ctx)
	if err != nil {
		return err
	}
	next, err := in.Plan.Under(history)
	if err != nil || next == in.Plan {
		return err
	}
	in.Plan, in.Stats = next, &task.Stats{}
	for _, slot := range next.Slots {
		if node := slot.Node; node.Pinned != "" && slot == node.Processor {
			in.log.Info("A processor keeps its input as its state was built, and stops at a record that is in the wrong task", "node", node.Name, "cause", node.Pinned)
		}
	}
	if err := in.api.Close(); err != nil {
		return err
	}
	in.swaps = in.newSwaps()
	return in.startAPI(ctx)
}

func (in *instance) readHistory(ctx context.Context) (plan.History, error) {
	// Another instance commits before it writes a changelog, so in this order no state lacks its commit.
	var extents map[string]topiclog.Extent
	var existing map[string]topiclog.Topic
	if err := in.cluster.Persist(ctx, "looking at the changelogs", func() (err error) {
		if extents, err = in.cluster.ExistingExtents(ctx, topiclog.HighWatermark, in.Config.ChangelogTopics()...); err == nil {
			existing, err = in.cluster.Topics(ctx, in.Config.InputTopics()...)
		}
		return err
	}); err != nil {
		return plan.History{}, err
	}
	var firsts []topiclog.Partition
	for topic := range existing {
		firsts = append(firsts, topiclog.Partition{Topic: topic})
	}
	last, err := in.commitLog().ReadAll(ctx, firsts)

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
	return history, err
}
