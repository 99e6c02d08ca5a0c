package plan

import (
	"cmp"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// Layout holds the partition counts and the numbers of tasks with which a Plan runs.
type Layout struct {
	// Topics holds the partition count of every topic that a task reads, and of
	// every changelog. Those of globals are not among them.
	Topics map[string]int32
	// Tasks holds the number of tasks of each subtopology, which is the largest partition count among its sources. If
	// another source has fewer partitions, some tasks do not read that source.
	Tasks []int32

	// matches holds the topics of each source with a pattern, by Node.ID.
	matches map[string][]string
}

// Partitions works out the Layout from the partition counts of the topics that sources read directly. A pattern reads
// every topic in counts that it matches. An error is config.Errors.
//
// As in Kafka Streams, a repartition takes the count that the file gives it, or else the count of the topics that it
// meets in a store, or else the largest count upstream. In that last case, a repartition that is already in counts
// keeps its count, so that its keys stay with their state when an input gains partitions.
func (p *Plan) Partitions(counts map[string]int32) (Layout, error) {
	layout := Layout{Topics: map[string]int32{}, Tasks: make([]int32, len(p.Subtopologies))}
	var report yamlfile.Report
	var derived []*copartitionGroup
	layout.matches = p.match(counts, &report)
	for _, g := range p.groups {
		count := g.fixedCount(layout, counts, &report)
		for _, source := range g.direct {
			for _, topic := range layout.TopicsOf(source) {
				layout.Topics[topic], layout.Tasks[g.subtopology] = counts[topic], max(layout.Tasks[g.subtopology], counts[topic])
			}
		}
		if count > 0 {
			layout.set(g, count)
		} else if len(g.repartitioned) > 0 {
			derived = append(derived, g)
		}
	}
	if err := report.Err(); err != nil {
		return Layout{}, err
	}
	// Subtopologies can feed each other, so repeat until nothing grows.
	for grew := true; grew; {
		grew = false
		for _, g := range derived {
			for _, feeder := range g.feeders {
				if count := layout.Tasks[feeder.ID]; count > layout.Topics[g.repartitioned[0].Topic] {
					layout.set(g, count)
					grew = true
				}
			}
		}
	}
	for _, sub := range p.Subtopologies {
		for _, store := range sub.Stores {
			layout.Topics[store.Changelog] = layout.Tasks[sub.ID]
		}
	}
	return layout, nil
}

// set sizes the repartitions of g.
func (l Layout) set(g *copartitionGroup, count int32) {
	l.Tasks[g.subtopology] = max(l.Tasks[g.subtopology], count)
	for _, source := range g.repartitioned {
		l.Topics[source.Topic] = count
	}
}

// fixedCount returns the count that a topic, the file or an existing repartition dictates, or zero.
func (g *copartitionGroup) fixedCount(layout Layout, counts map[string]int32, report *yamlfile.Report) int32 {
	var first *Node
	var firstTopic string
	var fixed int32
	for _, source := range g.direct {
		for _, topic := range layout.TopicsOf(source) {
			switch count := counts[topic]; {
			case count <= 0:
				report.Addf(g.places[source], "%s: topic %q does not exist: create it, or list it under topics", source.Label, topic)
			case first == nil:
				first, firstTopic, fixed = source, topic, count
			case count != fixed && len(g.stores) > 0:
				report.Addf(g.places[source], "%s: topic %q has %d partitions, but meets topic %q, which has %d, in %s: "+
					"give both the same count, or add repartition: true to the first processor on one side",
					source.Label, topic, count, firstTopic, fixed, g.meeting())
			}
		}
	}
	if first != nil && g.partitions > 0 && g.partitions != fixed {
		report.Addf(g.places[first], "%s: topic %q has %d partitions, but meets a repartition that asks for %d in %s: "+
			"remove partitions from the repartition, and it will match", first.Label, firstTopic, fixed, g.partitions, g.meeting())
	}
	var existing int32
	for _, source := range g.repartitioned {
		existing = max(existing, counts[source.Topic])
	}
	return cmp.Or(fixed, g.partitions, existing)
}
