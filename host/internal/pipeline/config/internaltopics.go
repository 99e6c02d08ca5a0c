package config

import (
	"slices"
	"strings"
)

// topicPrefix marks a setting of the internal topics, as in Kafka Streams.
const topicPrefix = "topic."

// fixedTopicSettings decide whether an internal topic keeps its records and their times.
var fixedTopicSettings = []string{"cleanup.policy", "retention.ms", "retention.bytes", "message.timestamp.type"}

// isTopicSetting is false for librdkafka's own settings with that prefix.
func isTopicSetting(name string) bool {
	if !strings.HasPrefix(name, topicPrefix) || name == topicPrefix {
		return false
	}
	_, isClients := unsupported(name, nil)
	return !isClients
}

// readInternalTopicConfig leaves it to the broker to judge the other names, and the values.
func (s *Settings) readInternalTopicConfig(given givenSettings) {
	for name, v := range given.values {
		if !isTopicSetting(name) || !v.IsSet() {
			continue
		}
		name = strings.TrimPrefix(name, topicPrefix)
		if slices.Contains(fixedTopicSettings, name) {
			v.Errorf("cannot be set, since an internal topic could then lose state, records or their times: remove it; to limit dead letters, declare their topic under topics")
		}
		if s.InternalTopicConfig == nil {
			s.InternalTopicConfig = map[string]string{}
		}
		s.InternalTopicConfig[name] = v.Text()
	}
}
