package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// secondOpinionTimeout keeps a silent broker from holding up the news of a deleted topic.
const secondOpinionTimeout = 5 * time.Second

// Topic describes a topic that exists.
type Topic struct {
	ID         [16]byte
	Partitions int32
}

// Topics asks a broker about the named topics. Missing ones are left out.
func (c *Cluster) Topics(ctx context.Context, names ...string) (map[string]Topic, error) {
	described, err := c.describe(ctx, names)
	if err != nil {
		return nil, err
	}
	topics := make(map[string]Topic, len(described))
	for _, topic := range described {
		topics[*topic.Topic] = Topic{ID: topic.TopicID, Partitions: int32(len(topic.Partitions))}
	}
	return topics, nil
}

// describe sends its own request, because kadm answers from a cache.
//
// Each request goes to another broker, and brokers learn of a new topic at
// different times. So a topic that was there is missing only once all agree.
func (c *Cluster) describe(ctx context.Context, names []string) (existing []kmsg.MetadataResponseTopic, err error) {
	err = Settle(ctx, func() error {
		response, err := metadataRequest(names...).RequestWith(ctx, c.admin)
		if err != nil {
			return fmt.Errorf("describing topics: %w", Explain(err))
		}
		existing = nil
		var failures []error
		for _, topic := range response.Topics {
			if _, seen := c.seen.Load(*topic.Topic); seen && isMissing(topic) {
				if topic = c.askOthers(ctx, response.Brokers, topic); ctx.Err() != nil {
					return context.Cause(ctx)
				}
			}
			switch err := kerr.ErrorForCode(topic.ErrorCode); {
			case err == nil:
				c.seen.Store(*topic.Topic, true)
				existing = append(existing, topic)
			case isMissing(topic):
				c.seen.Delete(*topic.Topic)
			default:
				failures = append(failures, TopicError(*topic.Topic, "Describe", err))
			}
		}
		return errors.Join(failures...)
	})
	return existing, err
}

func isMissing(topic kmsg.MetadataResponseTopic) bool {
	return topic.ErrorCode == kerr.UnknownTopicOrPartition.Code
}

// askOthers returns the topic from the first broker that knows it, or else missing.
func (c *Cluster) askOthers(ctx context.Context, brokers []kmsg.MetadataResponseBroker, missing kmsg.MetadataResponseTopic) kmsg.MetadataResponseTopic {
	ctx, cancel := context.WithTimeout(ctx, secondOpinionTimeout)
	defer cancel()
	answers := make(chan []kmsg.MetadataResponseTopic, len(brokers))
	for _, broker := range brokers {
		go func() {
			if response, err := metadataRequest(*missing.Topic).RequestWith(ctx, c.admin.Broker(int(broker.NodeID))); err != nil {
				answers <- nil
			} else {
				answers <- response.Topics
			}
		}()
	}
	for range brokers {
		if topics := <-answers; len(topics) == 1 && !isMissing(topics[0]) {
			return topics[0]
		}
	}
	return missing
}
