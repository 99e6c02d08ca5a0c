package kafka

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// promptCompaction returns the tuning that keeps a changelog near the size of its live state, so that restores are
// short. A broker never compacts the active segment, and by default rolls it only after 1 GiB or a week.
// max.compaction.lag.ms bounds how many small segments gather in a changelog that is large and seldom written.
func promptCompaction() map[string]string {
	tuning := smallSegments()
	tuning["segment.ms"], tuning["max.compaction.lag.ms"] = "3600000", "604800000"
	return tuning
}

// TuneChangelogs applies promptCompaction to existing topics, as far as their specs have those settings as Tuning. It
// leaves alone a value that is set on the topic itself, or is already lower. No result depends on the tuning, so
// failures are only logged.
func (c *Cluster) TuneChangelogs(ctx context.Context, specs []TopicSpec) {
	wanted := map[string]map[string]string{}
	for _, spec := range specs {
		wanted[spec.Name] = spec.Tuning
	}
	if len(wanted) == 0 || c.Embedded() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, briefRetryTimeout)
	defer cancel()
	topics, err := c.Admin().DescribeTopicConfigs(ctx, slices.Collect(maps.Keys(wanted))...)
	if err != nil {
		c.log.Info("Changelogs are left untuned", "error", Explain(err))
		return
	}
	// A policy refuses all of a topic's changes if it forbids one, so each setting is a separate request.
	for name, value := range promptCompaction() {
		var untuned []string
		for _, topic := range topics {
			if wanted[topic.Name][name] == value && inheritsMore(topic.Configs, name, value) {
				untuned = append(untuned, topic.Name)
			}
		}
		if len(untuned) > 0 {
			c.tune(ctx, untuned, name, value)
		}
	}
}

// inheritsMore reports whether a topic inherits a setting from the cluster, and the inherited value is above value.
func inheritsMore(configs []kadm.Config, name, value string) bool {
	limit, _ := strconv.ParseInt(value, 10, 64)
	return slices.ContainsFunc(configs, func(config kadm.Config) bool {
		given, _ := strconv.ParseInt(config.MaybeValue(), 10, 64)
		return config.Key == name && config.Source != kmsg.ConfigSourceDynamicTopicConfig && given > limit
	})
}

func (c *Cluster) tune(ctx context.Context, topics []string, name, value string) {
	answers, err := c.Admin().AlterTopicConfigs(ctx, []kadm.AlterConfig{{Op: kadm.SetConfig, Name: name, Value: &value}}, topics...)
	for _, answer := range answers {
		err = cmp.Or(err, answer.Err)
	}
	if err != nil {
		c.log.Info("Changelogs do without some tuning, so restores may read more", "topics", topics, "setting", name+"="+value, "error", Explain(err))
	} else {
		c.log.Info("Tuned changelogs", "topics", topics, "setting", name+"="+value)
	}
}
