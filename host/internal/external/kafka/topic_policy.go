package kafka

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Managed services forbid some topic settings, and cap others. Their errors name the setting in no standard way, if at
// all, so dry runs of the creation find out which setting it is.

// pinned lists the required settings that may be left out of a request if the cluster's default has the same value.
var pinned = []string{"cleanup.policy", "message.timestamp.type", "retention.bytes", "retention.ms"}

func refusesSettings(answer kmsg.CreateTopicsResponseTopic) bool {
	return answer.ErrorCode == kerr.PolicyViolation.Code || answer.ErrorCode == kerr.InvalidConfig.Code
}

// createWithLess retries a creation that the cluster has refused, and returns the cluster's final answer. It leaves out
// as few settings as it can, choosing among the tuning and the pinned settings whose default is right.
func (c *Cluster) createWithLess(ctx context.Context, spec TopicSpec, refusal kmsg.CreateTopicsResponseTopic) (kmsg.CreateTopicsResponseTopic, error) {
	tuning := slices.Sorted(maps.Keys(spec.Tuning))
	optional := slices.Concat(tuning, slices.DeleteFunc(slices.Clone(pinned), func(name string) bool { return spec.Configs[name] == "" }))
	for _, without := range subsets(optional) {
		answers, err := c.askToCreate(ctx, true, c.creation(spec, without...))
		switch answer := answers[spec.Name]; {
		case err != nil || answer.ErrorCode != 0 && !refusesSettings(answer):
			return answer, err
		case answer.ErrorCode == 0 && keepsNeeded(answer, spec, without):
			if dropped := slices.DeleteFunc(slices.Clone(without), func(name string) bool { return spec.Configs[name] != "" }); len(dropped) > 0 {
				c.log.Info("The cluster refuses some tuning of a topic, which does without it", "topic", spec.Name, "settings", strings.Join(dropped, ","))
			}
			answers, err = c.askToCreate(ctx, false, c.creation(spec, without...))
			return answers[spec.Name], err
		case answer.ErrorCode != 0 && slices.Equal(without, tuning):
			// Refused even without any tuning, so this error is about a required setting, and is the one to report.
			refusal = answer
		}
	}
	return refusal, nil
}

// keepsNeeded reports whether a dry run shows that each required setting in without would get its value by default.
func keepsNeeded(answer kmsg.CreateTopicsResponseTopic, spec TopicSpec, without []string) bool {
	return !slices.ContainsFunc(without, func(name string) bool {
		return spec.Configs[name] != "" && !slices.ContainsFunc(answer.Configs, func(given kmsg.CreateTopicsResponseTopicConfig) bool {
			return given.Name == name && given.Value != nil && *given.Value == spec.Configs[name]
		})
	})
}

// subsets returns the non-empty subsets of names, the smallest first.
func subsets(names []string) [][]string {
	all := [][]string{nil}
	for _, name := range names {
		for _, subset := range all {
			all = append(all, append(slices.Clone(subset), name))
		}
	}
	slices.SortStableFunc(all, func(a, b []string) int { return len(a) - len(b) })
	return all[1:]
}

func (c *Cluster) adviceOnRefusal(spec TopicSpec) string {
	var needed []string
	for _, name := range slices.Sorted(maps.Keys(spec.Configs)) {
		needed = append(needed, name+"="+spec.Configs[name])
	}
	settings := strings.Join(needed, ", ")
	switch {
	case spec.Declared:
		return "it was to have " + settings + "; under topics, give it partitions and a config that the cluster allows"
	case spec.Name == c.settings.DeadLetterTopic:
		return "it was to have " + settings + ", so that no dead letter expires; to let them, declare it under topics with a config that the cluster allows"
	}
	return "it needs " + settings + "; ask the cluster's administrator to allow that, or to create the topic so\n" +
		"  if the cluster wants something more, set replication.factor or topic.SETTING; see docs/brokers.md"
}
