package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// Pattern picks the topics of a source by their names.
type Pattern struct {
	// Ref has the regular expression as it was written.
	Ref
	whole    *regexp.Regexp
	pipeline *Config
}

func (s *Source) readTopics(topic, pattern *yamlfile.Value) {
	if !pattern.IsSet() {
		for _, item := range topic.Required(s.Name).List() {
			if !strings.Contains(item.Text(), ",") {
				checkTopicName(item)
			}
		}
		if topic.IsList() && len(topic.List()) == 0 {
			topic.Errorf("is an empty list: name a topic")
		}
		s.Topics = readRefs(topic)
		return
	}
	if topic.IsSet() {
		pattern.Errorf("cannot stand beside topic: keep topic for a list of names, or pattern for a regular expression")
	}
	// Alone first, since a stray bracket could pair with those around it.
	if _, err := regexp.Compile(pattern.Text()); err != nil {
		pattern.Errorf(`is not a regular expression, such as "orders-.*": %v`, err)
	} else if whole, err := regexp.Compile("^(?:" + pattern.Text() + ")$"); err != nil {
		pattern.Errorf("cannot be matched against a whole name: %v", err)
	} else {
		s.Pattern = &Pattern{Ref: readRef(pattern), whole: whole}
	}
}

func (c *Config) bindPatterns() {
	for _, source := range c.Sources {
		if source.Pattern != nil {
			source.Pattern.pipeline = c
		}
	}
}

// Matches reports whether the source reads topic. It passes over those that have another use in the pipeline, or in another application.
func (p *Pattern) Matches(topic string) bool {
	return p != nil && p.whole.MatchString(topic) && !p.pipeline.hasOtherUse(topic) && !p.isForeign(topic)
}

// foreignTopic has the names that Kafka Streams and wasmstreams give to an application's own topics. One group holds the ending.
var foreignTopic = regexp.MustCompile(`^.+-.+-(changelog|repartition)$|^.+-(dead-letters)$|(?i:^.+-subscription-(?:registration|response)-(?:\d+-)?(topic)$)`)

// isForeign is false if the pattern spells out the ending, as one does that is meant for such topics.
func (p *Pattern) isForeign(topic string) bool {
	found := foreignTopic.FindStringSubmatch(topic)
	return found != nil && !strings.Contains(p.Name, "-"+strings.Join(found[1:], ""))
}

// PassesOver reports whether topic fits a pattern, and is left unread only because its name is like that of an application's own.
func (c *Config) PassesOver(topic string) bool {
	return !c.hasOtherUse(topic) && !c.Matches(topic) &&
		slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Pattern != nil && s.Pattern.whole.MatchString(topic) })
}

// IsInternalTopic reports whether an application keeps topic for itself. It goes by the
// form of the name, since earlier versions of a pipeline have left their topics behind.
func IsInternalTopic(applicationID, topic string) bool {
	s := Settings{ApplicationID: applicationID}
	return strings.HasPrefix(topic, applicationID+"-") && (strings.HasSuffix(topic, "-changelog") || strings.HasSuffix(topic, "-repartition") ||
		slices.Contains([]string{s.CommitsTopic(), s.PluginsTopic(), ReplaysTopic(applicationID)}, topic))
}

func (c *Config) hasOtherUse(topic string) bool {
	return strings.HasPrefix(topic, "__") || IsInternalTopic(c.Settings.ApplicationID, topic) ||
		slices.Contains(c.ChangelogTopics(), topic) || c.IsTopicOfStage(topic) ||
		slices.ContainsFunc(c.DroppedStores, func(store Store) bool { return store.Changelog == topic }) ||
		slices.ContainsFunc(c.Globals, func(global Global) bool { return global.Topic.Name == topic }) ||
		slices.Contains(c.NamedInputs(), topic) || MatchesAny(c.Outputs(), topic)
}

// Outputs lists the topics of the sinks and that of dead letters, as patterns for MatchesAny.
func (c *Config) Outputs() []string {
	outputs := []string{c.Settings.DeadLetterTopic}
	for _, sink := range c.Sinks {
		outputs = append(outputs, sink.Topics...)
		if sink.Topic.Name != "" {
			outputs = append(outputs, sink.Topic.Name)
		}
	}
	return outputs
}

// MatchesAny reports whether topic fits one of patterns, which are written as in a sink's topics.
func MatchesAny(patterns []string, topic string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, topic)
		return matches
	})
}

// Reads reports whether the source names topic, or has a pattern that matches it.
func (s Source) Reads(topic string) bool {
	return slices.ContainsFunc(s.Topics, func(named Ref) bool { return named.Name == topic }) || s.Pattern.Matches(topic)
}

// NamedInputs lists the topics that sources name.
func (c *Config) NamedInputs() (topics []string) {
	for _, source := range c.Sources {
		for _, topic := range source.Topics {
			topics = append(topics, topic.Name)
		}
	}
	return topics
}

// HasPatterns reports whether the topics of some source depend on which there are.
func (c *Config) HasPatterns() bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Pattern != nil })
}

// Matches reports whether the pattern of some source does.
func (c *Config) Matches(topic string) bool {
	return slices.ContainsFunc(c.Sources, func(s Source) bool { return s.Pattern.Matches(topic) })
}
