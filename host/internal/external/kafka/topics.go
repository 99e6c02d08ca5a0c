package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// CreateMissing creates the topics that do not exist, and returns their names
// once each of their partitions has a leader. Instances may race to do so.
func (c *Cluster) CreateMissing(ctx context.Context, specs []TopicSpec) (created []string, err error) {
	var names, awaited []string
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	// Under ZooKeeper, a topic that is being deleted is not listed, and cannot be created yet either.
	err = RetryBriefly(ctx, func() error {
		// Look first, so that a user whose topics all exist needs no ACL to create topics.
		existing, err := c.Topics(ctx, names...)
		if err != nil {
			return err
		}
		var missing []TopicSpec
		for _, spec := range specs {
			if _, exists := existing[spec.Name]; !exists {
				missing, awaited, existing[spec.Name] = append(missing, spec), append(awaited, spec.Name), topiclog.Topic{}
			}
		}
		if len(missing) > 0 {
			more, err := c.create(ctx, missing)
			created = append(created, more...)
			if err != nil {
				return err
			}
		}
		return c.checkLeaders(ctx, 1, awaited...)
	})
	slices.Sort(created)
	return created, err
}

// creation returns the request entry that creates spec, without the settings named in without.
func (c *Cluster) creation(spec TopicSpec, without ...string) kmsg.CreateTopicsRequestTopic {
	const brokerDefault = -1
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic = spec.Name
	topic.NumPartitions = cmp.Or(spec.Partitions, brokerDefault)
	topic.ReplicationFactor = cmp.Or(c.settings.ReplicationFactor, brokerDefault)
	if c.Embedded() {
		// A pipeline written for a real cluster should run here as it is.
		topic.ReplicationFactor = 1
	}
	for name, value := range spec.settings(without...) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	return topic
}

// askToCreate returns the answer for each topic, by name. With dryRun, none is created.
func (c *Cluster) askToCreate(ctx context.Context, dryRun bool, topics ...kmsg.CreateTopicsRequestTopic) (map[string]kmsg.CreateTopicsResponseTopic, error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	// The default timeout would leave RetryBriefly no time for another try.
	request.TimeoutMillis = int32(briefRetryTimeout.Milliseconds() / 4)
	request.Topics, request.ValidateOnly = topics, dryRun
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return nil, fmt.Errorf("creating topics: %w", Explain(err))
	}
	answers := map[string]kmsg.CreateTopicsResponseTopic{}
	for _, answer := range response.Topics {
		answers[answer.Topic] = answer
	}
	if len(answers) < len(topics) {
		return nil, fmt.Errorf("creating topics: the answer leaves some out: %w", kerr.RequestTimedOut)
	}
	return answers, nil
}

func (c *Cluster) create(ctx context.Context, specs []TopicSpec) (created []string, err error) {
	var topics []kmsg.CreateTopicsRequestTopic
	for _, spec := range specs {
		topics = append(topics, c.creation(spec))
	}
	answers, err := c.askToCreate(ctx, false, topics...)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, spec := range specs {
		answer := answers[spec.Name]
		if refusesSettings(answer) {
			if answer, err = c.createWithLess(ctx, spec, answer); err != nil {
				return created, err
			}
		}
		switch err := withMessage(kerr.ErrorForCode(answer.ErrorCode), answer.ErrorMessage); {
		case answer.ErrorCode == 0:
			created = append(created, spec.Name)
		case errors.Is(err, kerr.TopicAlreadyExists):
		case refusesSettings(answer):
			failures = append(failures, fmt.Errorf("cannot create topic %q: %w\n  %s", spec.Name, err, c.adviceOnRefusal(spec)))
		case errors.Is(err, kerr.InvalidReplicationFactor):
			failures = append(failures, fmt.Errorf("cannot create topic %q: %w\n  lower replication.factor, or add brokers", spec.Name, err))
		default:
			failures = append(failures, fmt.Errorf("cannot create %w", TopicError(spec.Name, "Create", err)))
		}
	}
	return created, errors.Join(failures...)
}

// AddPartitions adds partitions to a topic until it has count. Instances may race to do so.
func (c *Cluster) AddPartitions(ctx context.Context, topic string, count int32) error {
	responses, err := c.Admin().UpdatePartitions(ctx, int(count), topic)
	if err = cmp.Or(err, responses.Error()); err != nil && !errors.Is(err, kerr.InvalidPartitions) {
		return fmt.Errorf("cannot add partitions to %w", TopicError(topic, "Alter", err))
	}
	return RetryBriefly(ctx, func() error { return c.checkLeaders(ctx, int(count), topic) })
}

func (c *Cluster) checkLeaders(ctx context.Context, partitions int, names ...string) error {
	if len(names) == 0 {
		return nil
	}
	topics, err := c.describe(ctx, names)
	if err != nil {
		return err
	}
	leaderless := func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 }
	for _, name := range names {
		i := slices.IndexFunc(topics, func(t kmsg.MetadataResponseTopic) bool { return *t.Topic == name })
		if i < 0 || len(topics[i].Partitions) < partitions || slices.ContainsFunc(topics[i].Partitions, leaderless) {
			return fmt.Errorf("topic %q was created but is not ready: %w", name, kerr.LeaderNotAvailable)
		}
	}
	return nil
}

// TopicConfigs returns the configuration of each named topic, defaults included.
// The topics must exist.
func (c *Cluster) TopicConfigs(ctx context.Context, names ...string) (map[string]map[string]string, error) {
	configs := make(map[string]map[string]string, len(names))
	if len(names) == 0 {
		return configs, nil
	}
	// kadm's form of this request does not say which topic was refused.
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	err := RetryBriefly(ctx, func() error {
		response, err := request.RequestWith(ctx, c.admin)
		if err != nil {
			return fmt.Errorf("reading the configuration of topics: %w", Explain(err))
		}
		for _, topic := range response.Resources {
			if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
				return fmt.Errorf("cannot read the configuration of %w", TopicError(topic.ResourceName, "DescribeConfigs", err))
			}
			configs[topic.ResourceName] = make(map[string]string, len(topic.Configs))
			for _, entry := range topic.Configs {
				if entry.Value != nil {
					configs[topic.ResourceName][entry.Name] = *entry.Value
				}
			}
		}
		return nil
	})
	return configs, err
}

// VisibleConfigs implements topiclog.Log.
func (c *Cluster) VisibleConfigs(ctx context.Context, topic string) (configs map[string]string, exists bool, err error) {
	if found, err := c.Topics(ctx, topic); errors.Is(err, kerr.InvalidTopicException) {
		return nil, false, nil
	} else if err != nil || len(found) == 0 {
		return nil, false, err
	}
	all, err := c.TopicConfigs(ctx, topic)
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = nil
	}
	return all[topic], true, err
}

// DeleteRecords implements topiclog.Log.
func (c *Cluster) DeleteRecords(ctx context.Context, before map[topiclog.Partition]int64) error {
	var offsets kadm.Offsets
	for p, offset := range before {
		offsets.Add(kadm.Offset{Topic: p.Topic, Partition: p.Number, At: offset})
	}
	responses, err := c.Admin().DeleteRecords(ctx, offsets)
	responses.Each(func(response kadm.DeleteRecordsResponse) {
		if response.Err != nil {
			err = TopicError(response.Topic, "Delete", response.Err)
		}
	})
	return Explain(err)
}

// withMessage adds the broker's own words to an error code.
func withMessage(err error, message *string) error {
	if message == nil || *message == "" {
		return err
	}
	return fmt.Errorf("%w (%s)", err, *message)
}
