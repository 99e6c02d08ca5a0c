package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Topics asks the brokers about the named topics. Missing ones are left out.
func (c *Cluster) Topics(ctx context.Context, names ...string) (map[string]topiclog.Topic, error) {
	described, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	topics := make(map[string]topiclog.Topic, len(described))
	for _, topic := range described {
		topics[*topic.Topic] = topiclog.Topic{ID: topicID(topic.TopicID), Partitions: int32(len(topic.Partitions))}
	}
	return topics, nil
}

// TopicNames implements topiclog.Log.
func (c *Cluster) TopicNames(ctx context.Context) (names []string, err error) {
	response, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c.admin)
	if err != nil {
		return nil, fmt.Errorf("listing topics: %w", Explain(err))
	}
	for _, topic := range response.Topics {
		names = append(names, *topic.Topic)
	}
	slices.Sort(names)
	return names, nil
}

func topicID(id [16]byte) string { return hex.EncodeToString(id[:]) }

// describe returns the newest metadata that any broker has for each topic, leaving out missing topics. It sends its own
// requests, because kadm answers from a cache.
func (c *Cluster) describe(ctx context.Context, names []string) (existing []kmsg.MetadataResponseTopic, err error) {
	ask := func(ctx context.Context, whom kmsg.Requestor) (*kmsg.MetadataResponse, error) {
		return metadataRequest(names...).RequestWith(ctx, whom)
	}
	err = RetryBriefly(ctx, func() error {
		response, err := ask(ctx, c.admin)
		if err != nil {
			return fmt.Errorf("describing topics: %w", Explain(err))
		}
		var others []*kmsg.MetadataResponse
		if len(response.Brokers) > 1 {
			if others, err = askEveryBroker(ctx, c, ask); err != nil {
				return err
			}
		}
		existing = nil
		var failures []error
		for _, topic := range response.Topics {
			for _, other := range others {
				catchUp(&topic, other)
			}
			if err := kerr.ErrorForCode(topic.ErrorCode); err == nil {
				existing = append(existing, topic)
			} else if !errors.Is(err, kerr.UnknownTopicOrPartition) {
				failures = append(failures, TopicError(*topic.Topic, "Describe", err))
			}
		}
		return errors.Join(failures...)
	})
	return existing, err
}

// catchUp updates topic with anything newer in another broker's response: that the topic exists, more partitions, or
// later leaders.
func catchUp(topic *kmsg.MetadataResponseTopic, other *kmsg.MetadataResponse) {
	for _, theirs := range other.Topics {
		switch {
		case *theirs.Topic != *topic.Topic || theirs.ErrorCode != 0:
		case topic.ErrorCode != 0:
			*topic = theirs
		case theirs.TopicID == topic.TopicID:
			latest := map[int32]kmsg.MetadataResponseTopicPartition{}
			for _, p := range slices.Concat(topic.Partitions, theirs.Partitions) {
				if known, seen := latest[p.Partition]; !seen || p.LeaderEpoch > known.LeaderEpoch {
					latest[p.Partition] = p
				}
			}
			topic.Partitions = slices.Collect(maps.Values(latest))
		}
	}
}
