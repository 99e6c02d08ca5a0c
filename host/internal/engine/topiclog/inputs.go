package topiclog

import (
	"context"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// SourceTopics lists the topics that the sources of cfg name, and the topics that their patterns match now.
func SourceTopics(ctx context.Context, log Log, cfg *config.Config) ([]string, error) {
	if !cfg.HasPatterns() {
		return cfg.NamedInputs(), nil
	}
	all, err := log.TopicNames(ctx)
	return SourceTopicsAmong(all, cfg), err
}

// SourceTopicsAmong is like SourceTopics, for a caller that has already listed all the cluster's topics.
func SourceTopicsAmong(all []string, cfg *config.Config) []string {
	var applications []string
	for _, topic := range all {
		if id, found := strings.CutSuffix(topic, config.CommitsSuffix); found {
			applications = append(applications, id)
		}
	}
	// Leave out other applications' internal topics, which no source can read. An application is recognised by its
	// commits topic.
	matched := slices.DeleteFunc(slices.Clone(all), func(topic string) bool {
		return !cfg.Matches(topic) || slices.ContainsFunc(applications, func(id string) bool { return config.IsInternalTopic(id, topic) })
	})
	return append(cfg.NamedInputs(), matched...)
}

// InputTopics lists all topics that tasks may read: SourceTopics, and the repartition topics.
func InputTopics(ctx context.Context, log Log, cfg *config.Config) ([]string, error) {
	topics, err := SourceTopics(ctx, log, cfg)
	return append(topics, cfg.RepartitionTopics()...), err
}
