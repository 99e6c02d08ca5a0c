package change

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/commits"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/task"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// commit is the last commit of one input partition.
type commit struct {
	commits.Record
	input    topiclog.Partition
	metadata task.Metadata
	// current says that the plan which ran last reads the input.
	current bool
}

// lastCommits returns the last commits of the plan that ran last, and those of inputs, oldest first. It leaves out the
// commits of earlier plans for topics that are no longer read, since they do not describe the current state.
func (c *Change) lastCommits(ctx context.Context, inputs []topiclog.Partition) ([]commit, error) {
	records, err := c.commitLog().ReadAll(ctx, inputs)
	// A pipeline of globals alone needs no group.
	if err != nil && (len(c.Plan.Subtopologies) > 0 || !errors.Is(err, kerr.GroupAuthorizationFailed)) {
		return nil, err
	}
	return c.relevant(records), nil
}

func (c *Change) commitLog() commits.Log {
	return commits.Log{Cluster: c.Cluster, Topic: c.Config.Settings.CommitsTopic()}
}

// relevant parses records, sorts them oldest first, and drops the ones that lastCommits leaves out.
func (c *Change) relevant(records commits.Records) []commit {
	var all []commit
	var newest task.Metadata
	for _, p := range slices.SortedStableFunc(slices.Values(slices.SortedFunc(maps.Keys(records), topiclog.Partition.Compare)), func(a, b topiclog.Partition) int {
		return records[a].Compare(records[b])
	}) {
		// Ignore metadata that cannot be parsed: the task reports that error when it starts.
		metadata, _ := task.ParseMetadata(string(records[p].Task))
		all = append(all, commit{Record: records[p], input: p, metadata: metadata})
		if metadata.Plan != "" {
			newest = metadata
		}
	}
	for i := range all {
		// While a deployment spreads, the tasks of two plans commit in any order.
		plan := all[i].metadata.Plan
		all[i].current = plan == newest.Plan || plan != "" && newest.Reads[all[i].input.Topic] > 0 || c.Admitted && plan == c.Plan.Hash
	}
	return slices.DeleteFunc(all, func(last commit) bool { return !last.current && c.Plan.Source(last.input.Topic) == nil })
}

// absentFrom lists, in order, the partitions that have no commit in present. It considers inputs, and every partition
// that the plans of those commits read.
func absentFrom(present []commit, inputs []topiclog.Partition) []topiclog.Partition {
	absent := map[topiclog.Partition]bool{}
	for _, p := range inputs {
		absent[p] = true
	}
	for _, last := range present {
		for topic, count := range last.metadata.Reads {
			for number := range count {
				absent[topiclog.Partition{Topic: topic, Number: number}] = true
			}
		}
	}
	for _, last := range present {
		delete(absent, last.input)
	}
	return slices.SortedFunc(maps.Keys(absent), topiclog.Partition.Compare)
}

// holding returns, for each partition of a changelog, the newest commit of a task that had that changelog's store.
func holding(all []commit, changelog string) []commit {
	newest := map[int32]commit{}
	for _, last := range all {
		if last.Stores()[changelog] != "" {
			newest[last.input.Number] = last
		}
	}
	var held []commit
	for _, number := range slices.Sorted(maps.Keys(newest)) {
		held = append(held, newest[number])
	}
	return held
}

func (c *Change) isRepartition(topic string) bool {
	if source := c.Plan.Source(topic); source != nil {
		return source.Repartition
	}
	return strings.HasPrefix(topic, c.Config.Settings.ApplicationID+"-") && strings.HasSuffix(topic, "-repartition")
}

func (c *Change) inputTopics(ctx context.Context) (topics []string, err error) {
	err = c.Cluster.Persist(ctx, "listing topics", func() (err error) {
		topics, err = topiclog.InputTopics(ctx, c.Cluster, c.Config)
		return err
	})
	return topics, err
}

func (c *Change) extents(ctx context.Context, topics ...string) (extents map[string]topiclog.Extent, err error) {
	if len(topics) == 0 {
		return nil, nil
	}
	err = c.Cluster.Persist(ctx, "looking at the internal topics", func() (err error) {
		extents, err = c.Cluster.ExistingExtents(ctx, topiclog.HighWatermark, topics...)
		return err
	})
	return extents, err
}

func isFilled(extent topiclog.Extent) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(extent.Partitions)), func(b topiclog.Bounds) bool { return b.End > b.Start })
}
