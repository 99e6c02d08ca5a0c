package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// A source with a list or a pattern is one node, and a task reads its partition of each of the topics.
// The plan is the same whichever topics a pattern matches: only the Layout has those.

// ReadsMany reports whether n is a source with a list of topics, or a pattern.
func (n *Node) ReadsMany() bool { return n.Kind == Source && n.Topic == "" }

// Reads reports whether n is a source of topic.
func (n *Node) Reads(topic string) bool {
	return n.Kind == Source && topic != "" && (n.Topic == topic || slices.Contains(n.Topics, topic) || n.Pattern.Matches(topic))
}

// NamedTopics lists the topics of a source, unless it has a pattern.
func (n *Node) NamedTopics() []string {
	if n.Topic != "" {
		return []string{n.Topic}
	}
	return n.Topics
}

// Input stands for all that a source reads: its topics with commas between, or its pattern.
func (n *Node) Input() string {
	if n.Pattern != nil {
		return n.Pattern.Name
	}
	return strings.Join(n.NamedTopics(), ",")
}

// TopicsOf lists the topics that a source reads, in order of name.
func (l Layout) TopicsOf(source *Node) []string {
	if source.Pattern != nil {
		return l.matches[source.ID]
	}
	return source.NamedTopics()
}

// Inputs lists the topics that the tasks of p read.
func (l Layout) Inputs(p *Plan) (topics []string) {
	for _, sub := range p.Subtopologies {
		for _, source := range sub.Sources {
			topics = append(topics, l.TopicsOf(source)...)
		}
	}
	return topics
}

// HasPattern reports whether a source reads topic through a pattern.
func (p *Plan) HasPattern(topic string) bool { return p.config != nil && p.config.Matches(topic) }

// SparedOutputs lists the pipeline's output topics, which its patterns do not match. It is nil if there is no pattern.
func (p *Plan) SparedOutputs() []string {
	if !p.config.HasPatterns() {
		return nil
	}
	return p.config.Outputs()
}

func (n *Node) setTopics(source config.Source) {
	n.Topics, n.Pattern = names(source.Topics), source.Pattern
	slices.Sort(n.Topics)
	if len(n.Topics) == 1 {
		n.Topic, n.Topics = n.Topics[0], nil
	}
}

// knownTopics lists the topics that a source names, and the topics matching its pattern that have ever fed a store.
func (b *builder) knownTopics(source *Node) []string {
	topics := slices.Clone(source.NamedTopics())
	for _, inputs := range b.history.Inputs {
		topics = append(topics, slices.DeleteFunc(slices.Clone(inputs), func(topic string) bool { return !source.Pattern.Matches(topic) })...)
	}
	return slices.Compact(slices.Sorted(slices.Values(topics)))
}

// match finds, for each source with a pattern, the topics in counts that the pattern matches.
func (p *Plan) match(counts map[string]int32, report *yamlfile.Report) map[string][]string {
	if !p.config.HasPatterns() {
		return nil
	}
	matches, readers := map[string][]string{}, map[string]*Node{}
	for _, topic := range slices.Sorted(maps.Keys(counts)) {
		for _, g := range p.groups {
			for _, source := range g.direct {
				if !source.Pattern.Matches(topic) {
					continue
				}
				if first := readers[topic]; first != nil {
					report.Addf(source.Pattern.Pos, "%s: its pattern matches topic %q, and so does that of %s, but a topic has one reader: narrow one of the patterns",
						source.Label, topic, first.Label)
				}
				matches[source.ID], readers[topic] = append(matches[source.ID], topic), source
			}
		}
	}
	return matches
}

// sharesTopic reports whether two sources, of different plans, are known to read a topic in common.
func sharesTopic(a, b *Node) bool {
	return slices.ContainsFunc(a.NamedTopics(), b.Reads) || slices.ContainsFunc(b.NamedTopics(), a.Reads) ||
		a.Pattern != nil && b.Pattern != nil && a.Pattern.Name == b.Pattern.Name
}

// firstTopic returns the first topic that a source names, or "" if it has a pattern.
func (n *Node) firstTopic() string { return cmp.Or(n.NamedTopics()...) }

// Config returns the file that the plan was made from.
func (p *Plan) Config() *config.Config { return p.config }
