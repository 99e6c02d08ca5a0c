package plan

import (
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Surroundings is the input and output topics of a processor, for a plugin such as a Redpanda transform, which knows
// topics and not nodes.
type Surroundings struct {
	// Input is the topic of the first source above it.
	Input string
	// Outputs begins with the topics of the main output. Those of named outputs follow in the order of the file.
	Outputs []OutputTopic
}

// OutputTopic is a topic that one of a processor's outputs leads to.
type OutputTopic struct {
	Output, Topic string
	// Chosen says that Topic comes from a sink with topics, where the processor chooses each record's topic.
	Chosen bool
}

// IsPattern reports whether Topic stands for many topics.
func (o OutputTopic) IsPattern() bool { return strings.ContainsAny(o.Topic, `*?[\`) }

// Surroundings returns the topics around the slot of a task's processor. Each output gets the topics of the first sink
// below it that has a topic which no earlier output has taken. If there is no such sink, the output's name serves as
// its topic.
func (s *Slot) Surroundings() Surroundings {
	c := s.pipeline
	if c == nil {
		return Surroundings{}
	}
	around := Surroundings{Input: topicAbove(c, s.Node.Name, map[string]bool{})}
	outputs := outputsRead(c, s.Node.Name)
	for _, output := range outputs {
		before, from := len(around.Outputs), strings.TrimSuffix(s.Node.Name+"."+output, ".")
		for _, sink := range sinksBelow(c, from, map[string]bool{}) {
			topics := sink.Topics
			if topics == nil {
				topics = []string{sink.Topic.Name}
			}
			for _, topic := range topics {
				if !around.hasTopic(topic) {
					around.Outputs = append(around.Outputs, OutputTopic{output, topic, sink.Topics != nil})
				}
			}
			if len(around.Outputs) > before {
				break
			}
		}
		if len(around.Outputs) == before && output != "" {
			around.Outputs = append(around.Outputs, OutputTopic{Output: output, Topic: output})
		}
	}
	// Writes that name no topic go to the first, so the main output must have one.
	hasMain := slices.ContainsFunc(around.Outputs, func(o OutputTopic) bool { return o.Output == "" && !o.IsPattern() })
	if outputs[0] == "" && !hasMain {
		name := s.Node.Name
		for around.hasTopic(name) {
			name += ".main"
		}
		around.Outputs = slices.Insert(around.Outputs, 0, OutputTopic{Topic: name})
	}
	return around
}

func (s Surroundings) hasTopic(topic string) bool {
	return slices.ContainsFunc(s.Outputs, func(o OutputTopic) bool { return o.Topic == topic })
}

func topicAbove(c *config.Config, node string, seen map[string]bool) string {
	for _, source := range c.Sources {
		if source.Name == node && source.Pattern != nil {
			return source.Pattern.Name
		} else if source.Name == node {
			return source.Topics[0].Name
		}
	}
	for _, processor := range c.Processors {
		if processor.Name == node && !seen[node] && len(processor.From) > 0 {
			seen[node] = true
			parent, _ := config.SplitFrom(processor.From[0].Name)
			return topicAbove(c, parent, seen)
		}
	}
	return ""
}

// outputsRead lists the main output of a node, and then the named ones that sinks and processors read.
// It leaves the main output out if only named ones are read.
func outputsRead(c *config.Config, node string) []string {
	var readers []config.Ref
	for _, sink := range c.Sinks {
		readers = append(readers, sink.From...)
	}
	for _, processor := range c.Processors {
		readers = append(readers, processor.From...)
	}
	slices.SortStableFunc(readers, func(a, b config.Ref) int { return a.Pos.Line - b.Pos.Line })
	outputs := []string{""}
	for _, from := range readers {
		if output, reads := strings.CutPrefix(from.Name, node+"."); reads && !slices.Contains(outputs, output) {
			outputs = append(outputs, output)
		}
	}
	if len(outputs) > 1 && !slices.Contains(names(readers), node) {
		return outputs[1:]
	}
	return outputs
}

// sinksBelow lists the sinks that read from, and then those that the main outputs of its readers lead to.
func sinksBelow(c *config.Config, from string, seen map[string]bool) (sinks []config.Sink) {
	for _, sink := range c.Sinks {
		if slices.Contains(names(sink.From), from) {
			sinks = append(sinks, sink)
		}
	}
	for _, processor := range c.Processors {
		if !seen[processor.Name] && slices.Contains(names(processor.From), from) {
			seen[processor.Name] = true
			sinks = append(sinks, sinksBelow(c, processor.Name, seen)...)
		}
	}
	return sinks
}
