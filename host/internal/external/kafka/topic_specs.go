package kafka

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// TopicSpec describes a topic to create.
type TopicSpec struct {
	Name string
	// Partitions of zero takes the broker's default.
	Partitions int32
	// Configs holds the settings that the topic must have.
	Configs map[string]string
	// Tuning holds settings that affect no result. Any that the cluster refuses is left out.
	Tuning map[string]string
	// Declared says that Configs come from the topics section.
	Declared bool
}

// BrokerMessageBytes is the default of a topic's max.message.bytes.
const BrokerMessageBytes = 1048588

// smallSegments lets a broker free the space of purged or compacted records soon. Confluent Cloud allows no smaller
// segments.
func smallSegments() map[string]string { return map[string]string{"segment.bytes": "52428800"} }

// DeclaredTopic returns the spec of an entry in a pipeline's topics section.
func DeclaredTopic(topic config.Topic) TopicSpec {
	return TopicSpec{Name: topic.Name, Partitions: topic.Partitions, Configs: topic.Config, Declared: true}
}

// ChangelogTopic returns a changelog's spec. It has Kafka Streams' settings, except that it never deletes records by
// age, and is compacted sooner.
func ChangelogTopic(name string, partitions int32, s config.Settings) TopicSpec {
	configs := map[string]string{"cleanup.policy": "compact"}
	tuning := promptCompaction()
	tuning["message.timestamp.type"] = "CreateTime"
	return internalTopic(name, partitions, s, takingLargeRecords(configs, s), tuning)
}

// RepartitionTopic has Kafka Streams' settings.
func RepartitionTopic(name string, partitions int32, s config.Settings) TopicSpec {
	configs := config.KeepForever()
	configs["cleanup.policy"], configs["message.timestamp.type"] = "delete", "CreateTime"
	return internalTopic(name, partitions, s, takingLargeRecords(configs, s), smallSegments())
}

// CompactedTopic is for the application's own records, such as its commits and its plugins.
func CompactedTopic(name string, partitions int32, s config.Settings) TopicSpec {
	return internalTopic(name, partitions, s, map[string]string{"cleanup.policy": "compact"}, smallSegments())
}

// DeadLetterTopic returns the spec of the dead-letter topic, which keeps its records for ever. A letter of more than
// messageBytes is compressed, or sent in parts.
func DeadLetterTopic(messageBytes int, s config.Settings) TopicSpec {
	return internalTopic(s.DeadLetterTopic, 0, s, config.KeepForever(), map[string]string{"max.message.bytes": strconv.Itoa(messageBytes)})
}

func takingLargeRecords(configs map[string]string, s config.Settings) map[string]string {
	if s.MaxRequestSize > BrokerMessageBytes {
		configs["max.message.bytes"] = strconv.Itoa(s.MaxRequestSize)
	}
	return configs
}

// internalTopic builds a spec, and adds the user's settings for internal topics. Those count as required, not as
// tuning.
func internalTopic(name string, partitions int32, s config.Settings, configs, tuning map[string]string) TopicSpec {
	for setting, value := range s.InternalTopicConfig {
		configs[setting] = value
		delete(tuning, setting)
	}
	return TopicSpec{Name: name, Partitions: partitions, Configs: configs, Tuning: tuning}
}

// settings returns the spec's Configs and Tuning, except for the names in without.
func (s TopicSpec) settings(without ...string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, s.Tuning)
	maps.Copy(all, s.Configs)
	maps.DeleteFunc(all, func(name, _ string) bool { return slices.Contains(without, name) })
	return all
}
