package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// secondOpinionTimeout keeps a silent broker from holding up a start for long.
const secondOpinionTimeout = 2 * time.Second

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
// different times. So a topic is missing only once all that answer have said so.
func (c *Cluster) describe(ctx context.Context, names []string) (existing []kmsg.MetadataResponseTopic, err error) {
	err = Settle(ctx, func() error {
		response, err := metadataRequest(names...).RequestWith(ctx, c.admin)
		if err != nil {
			return fmt.Errorf("describing topics: %w", Explain(err))
		}
		if err := c.completeFromOthers(ctx, response); err != nil {
			return err
		}
		existing = nil
		var failures []error
		for _, topic := range response.Topics {
			switch err := kerr.ErrorForCode(topic.ErrorCode); {
			case err == nil:
				c.missing.Delete(*topic.Topic)
				existing = append(existing, topic)
			case !isMissing(topic):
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

// completeFromOthers fills in the topics that another broker knows. It asks
// once, since callers poll for some topics that may never exist.
func (c *Cluster) completeFromOthers(ctx context.Context, response *kmsg.MetadataResponse) error {
	doubted := map[string]*kmsg.MetadataResponseTopic{}
	for i, topic := range response.Topics {
		if _, agreed := c.missing.Load(*topic.Topic); isMissing(topic) && !agreed {
			doubted[*topic.Topic] = &response.Topics[i]
		}
	}
	if len(doubted) == 0 || len(response.Brokers) == 1 {
		return nil
	}
	for _, topic := range c.describeOnEach(ctx, response.Brokers, slices.Collect(maps.Keys(doubted))) {
		if place := doubted[*topic.Topic]; place != nil && topic.ErrorCode == 0 {
			*place = topic
			delete(doubted, *topic.Topic)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for name := range doubted {
		c.missing.Store(name, true)
	}
	return nil
}

// describeOnEach returns what all the brokers that answer in time say of the topics.
func (c *Cluster) describeOnEach(ctx context.Context, brokers []kmsg.MetadataResponseBroker, names []string) []kmsg.MetadataResponseTopic {
	ctx, cancel := context.WithTimeout(ctx, secondOpinionTimeout)
	defer cancel()
	answers := make([][]kmsg.MetadataResponseTopic, len(brokers))
	var asking sync.WaitGroup
	for i, broker := range brokers {
		asking.Go(func() {
			if response, err := metadataRequest(names...).RequestWith(ctx, c.admin.Broker(int(broker.NodeID))); err == nil {
				answers[i] = response.Topics
			}
		})
	}
	asking.Wait()
	return slices.Concat(answers...)
}
