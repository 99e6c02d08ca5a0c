package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Committed implements topiclog.Log.
func (c *Cluster) Committed(ctx context.Context, stable bool, partitions []topiclog.Partition) (map[topiclog.Partition]topiclog.Committed, error) {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = c.settings.ApplicationID
	for name, numbers := range topiclog.ByTopic(partitions) {
		topic := kmsg.NewOffsetFetchRequestGroupTopic()
		topic.Topic, topic.Partitions = name, numbers
		group.Topics = append(group.Topics, topic)
	}
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups, request.RequireStable = append(request.Groups, group), stable
	answer, err := c.fetchOffsets(ctx, request)
	committed := map[topiclog.Partition]topiclog.Committed{}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return committed, nil
	} else if errors.Is(err, kerr.UnknownTopicID) && partitions == nil {
		// A request for all offsets fails if the group still has offsets for a deleted topic.
		return nil, fmt.Errorf("reading the offsets of group %q: %w", group.Group, topiclog.ErrNoTopic)
	} else if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %q: %w", group.Group, Explain(err))
	}

	answered := map[topiclog.Partition]bool{}
	for _, topic := range answer.Topics {
		for _, partition := range topic.Partitions {
			p := topiclog.Partition{Topic: topic.Topic, Number: partition.Partition}
			answered[p] = true
			if err := kerr.ErrorForCode(partition.ErrorCode); errors.Is(err, kerr.UnstableOffsetCommit) {
				return nil, fmt.Errorf("%s: %w", p, topiclog.ErrUnstable)
			} else if err != nil {
				return nil, fmt.Errorf("reading the committed offset of %w", TopicError(topic.Topic, "Describe", err))
			}
			if entry := (topiclog.Committed{Offset: partition.Offset}); entry.Offset >= 0 {
				if partition.Metadata != nil {
					entry.Metadata = *partition.Metadata
				}
				committed[p] = entry
			}
		}
	}
	// The answer should list even a partition with no offset. Taking a missing entry for "no offset" would process the
	// whole partition again.
	for _, p := range partitions {
		if !answered[p] {
			return nil, fmt.Errorf("the coordinator's answer leaves out the committed offset of %s: %w", p, kerr.OffsetNotAvailable)
		}
	}
	return committed, nil
}

func (c *Cluster) fetchOffsets(ctx context.Context, request *kmsg.OffsetFetchRequest) (answer kmsg.OffsetFetchResponseGroup, err error) {
	// RequestSharded also tells us which broker answered. A request for one group has exactly one shard.
	shard := c.admin.RequestSharded(ctx, request)[0]
	if shard.Err != nil {
		return answer, shard.Err
	}
	groups := shard.Resp.(*kmsg.OffsetFetchResponse).Groups
	if len(groups) != 1 {
		return answer, kerr.CoordinatorNotAvailable
	}
	if err := c.confirmCoordinator(ctx, shard.Meta.NodeID); err != nil {
		return answer, err
	}
	return groups[0], kerr.ErrorForCode(groups[0].ErrorCode)
}
