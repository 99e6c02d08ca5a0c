package app

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/letter"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// PlanOn returns the plan that an instance would run on cluster, given the state that is there.
func (p *Pipeline) PlanOn(ctx context.Context, cluster *kafka.Cluster) (*plan.Plan, error) {
	if len(p.Config.Stores) == 0 {
		return p.Plan, nil
	}
	history, err := (&deployment{instance: &instance{cluster: cluster}, Pipeline: &swap.Pipeline{Config: p.Config}}).readHistory(ctx)
	if err != nil {
		return nil, err
	}
	return p.Plan.Under(history)
}

// sampleReplays finds where the requests to replay dead letters end.
func (d *deployment) sampleReplays(ctx context.Context) (end letter.Position, err error) {
	topic := letter.ReplaysTopic(d.Config.Settings.ApplicationID)
	err = d.cluster.Persist(ctx, "looking for requests to replay dead letters", func() error {
		extents, err := d.cluster.ExistingExtents(ctx, topiclog.HighWatermark, topic)
		end = letter.Position{TopicID: extents[topic].ID, Offset: extents[topic].Partitions[0].End}
		// An application that never replays needs no ACL for the topic, and its id may be too long for the topic's
		// name.
		if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.InvalidTopicException) {
			return nil
		}
		return err
	})
	return end, err
}

// awaitReplays returns once every task of the group has committed the replay requests that existed when the drain
// began.
func (d *deployment) awaitReplays(ctx context.Context) error {
	if d.replays.Offset == 0 {
		return nil
	}
	var behind []topiclog.Partition
	for topic, count := range d.Layout.Topics {
		for number := int32(0); d.Plan.Source(topic) != nil && number < count; number++ {
			behind = append(behind, topiclog.Partition{Topic: topic, Number: number})
		}
	}
	for len(behind) > 0 {
		if !d.threads.Commit(ctx, false).CaughtUp && ctx.Err() == nil {
			continue
		}
		behind = slices.DeleteFunc(behind, d.isGone)
		last, err := d.commitLog().Read(ctx, false, behind)
		if err != nil {
			return err
		}
		behind = slices.DeleteFunc(behind, func(p topiclog.Partition) bool {
			return last[p].Metadata().Replays[p.Topic].In(d.replays.TopicID) >= d.replays.Offset
		})
	}
	return nil
}
