package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// randomPipeline draws the entries of each section of a valid pipeline.
func randomPipeline(t *rapid.T) map[string][]string {
	sections := map[string][]string{"plugins": {"mine: {module: m}"}}
	var nodes []string
	some := func(names []string, least int) string {
		return strings.Join(rapid.SliceOfNDistinct(rapid.SampledFrom(names), least, min(2, len(names)), rapid.ID).Draw(t, "names"), ", ")
	}
	for i := range rapid.IntRange(1, 4).Draw(t, "sources") {
		nodes = append(nodes, fmt.Sprint("s", i))
		sections["sources"] = append(sections["sources"], fmt.Sprintf("s%d: {topic: t%[1]d}", i))
	}
	for i := range rapid.IntRange(0, 8).Draw(t, "processors") {
		sections["processors"] = append(sections["processors"], fmt.Sprintf("p%d: {plugin: mine, from: [%s], stores: [%s], repartition: %v}",
			i, some(nodes, 1), some([]string{"u", "v", "w", "x", "y", "z"}, 0), rapid.Bool().Draw(t, "repartition")))
		nodes = append(nodes, fmt.Sprint("p", i))
	}
	for i := range rapid.IntRange(0, 2).Draw(t, "sinks") {
		sections["sinks"] = append(sections["sinks"], fmt.Sprintf("k%d: {topic: out, from: [%s]}", i, some(nodes, 1)))
	}
	return sections
}

func inAnyOrder(t *rapid.T, sections map[string][]string) (text string) {
	for _, name := range []string{"plugins", "sources", "processors", "sinks"} {
		text += name + ": {" + strings.Join(rapid.Permutation(sections[name]).Draw(t, name), ", ") + "}\n"
	}
	return text
}

func subtopologiesByNode(topology *Plan) map[string]int {
	ids := map[string]int{}
	for _, node := range topology.View().Nodes {
		ids[node.ID] = *node.Subtopology
	}
	return ids
}

func TestTheOrderOfTheFileChangesNoID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sections := randomPipeline(t)
		one, other := mustBuild(t, inAnyOrder(t, sections)), mustBuild(t, inAnyOrder(t, sections))
		equal(t, subtopologiesByNode(one), subtopologiesByNode(other))
		equal(t, one.Hash, other.Hash)
	})
}

// reach adds the topics and stores that records get to from node, within a task.
func reach(sub *Subtopology, node *Node, topics, stores map[string]bool) {
	if node.Kind == Sink && node.Repartition {
		topics[node.Topic] = true
	}
	for _, index := range node.Stores {
		stores[sub.Stores[index].Name] = true
	}
	for _, edge := range node.Children {
		reach(sub, edge.To, topics, stores)
	}
}

func TestEveryTopologyKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topology := mustBuild(t, inAnyOrder(t, randomPipeline(t)))
		counts := map[string]int32{}
		for i := range 4 {
			counts[fmt.Sprint("t", i)] = rapid.Int32Range(1, 3).Draw(t, "partitions")
		}
		// Only counts that differ can be refused.
		if _, err := topology.Partitions(map[string]int32{"t0": 2, "t1": 2, "t2": 2, "t3": 2}); err != nil {
			t.Fatal(err)
		}
		layout, err := topology.Partitions(counts)
		storeHomes, storeCounts := map[string]int{}, map[string]int32{}
		for id, sub := range topology.Subtopologies {
			equal(t, sub.ID, id)
			for index, node := range sub.Nodes {
				equal(t, node.Index, index)
				for _, edge := range node.Children {
					if edge.To.Index <= index || sub.Nodes[edge.To.Index] != edge.To {
						t.Fatalf("%s does not follow %s in its subtopology", edge.To.ID, node.ID)
					}
				}
			}
			for _, store := range sub.Stores {
				storeHomes[store.Name]++
				if storeHomes[store.Name] > 1 {
					t.Fatalf("store %s is in two subtopologies", store.Name)
				}
			}
			for _, source := range sub.Sources {
				topics, stores := map[string]bool{}, map[string]bool{}
				reach(sub, source, topics, stores)
				for topic := range topics {
					if slices.Index(topology.Repartitions, topic) <= slices.Index(topology.Repartitions, source.Topic) {
						t.Fatalf("%s feeds %s, but the order is %v", source.Topic, topic, topology.Repartitions)
					}
				}
				if err != nil {
					continue
				}
				count := layout.Topics[source.Topic]
				if count < 1 || count > layout.Tasks[id] || (!source.Repartition && count != counts[source.Topic]) {
					t.Fatalf("%s has %d partitions in %v", source.Topic, count, layout)
				}
				for store := range stores {
					if other := storeCounts[store]; other != 0 && other != count {
						t.Fatalf("store %s is fed by %d and by %d partitions", store, other, count)
					}
					storeCounts[store] = count
				}
			}
		}
	})
}
