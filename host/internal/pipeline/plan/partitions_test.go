package plan

import (
	"fmt"
	"testing"
)

// twoSides has a join of the topics a and b. Each %s adds fields: to the source
// a, the source b, the processor behind a, and the processor behind b.
const twoSides = `sources:
  a: {topic: a%s}
  b: {topic: b%s}
processors:
  left: {from: a, plugin: jq%s}
  right: {from: b, plugin: jq%s}
  both: {from: [left, right], plugin: join, stores: s}
plugins: {mine: {module: m}, long: {builtin: int64}}
`

const repartitioned = ", repartition: true"

func TestKeysOfARepartition(t *testing.T) {
	for _, c := range []struct{ a, b, left, right, wantKey, wantTopic string }{
		{", key: json", ", key: int64", repartitioned, "", "int64", "b"},
		{", key: int64", "", repartitioned, "", "", "b"},
		{"", ", key: int64", ", repartition: {key: long}", "", "long", "b"},
		{"", ", key: int64", ", repartition: {key: mine}", "", "mine", "b"},
		{", key: json", ", key: int64", repartitioned, repartitioned, "", "app-left-repartition"},
		{"", "", repartitioned, ", repartition: {key: avro}", "avro", "app-right-repartition"},
	} {
		topology := mustBuild(t, fmt.Sprintf(twoSides, c.a, c.b, c.left, c.right))
		sink := topology.node("source:a").Children[0].To
		equal(t, []string{sink.Key.pluginName(), sink.KeyTopic}, []string{c.wantKey, c.wantTopic})
	}
}

func TestKeyFormatsThatMeet(t *testing.T) {
	mustBuild(t, fmt.Sprintf(twoSides, ", key: string", "", "", ""))
	mustBuild(t, fmt.Sprintf(twoSides, ", key: long", ", key: int64", "", ""))
	mustBuild(t, "sources: {a: {topic: a, key: int64}, b: {topic: b}}\nsinks: {out: {from: [a, b], topic: out}}")
	for _, c := range []struct{ a, b, left, right, want string }{
		{"", ", key: int64", "", "", `4:22: source "b" has the key format "int64", but meets source "a", which has no key format, in store "s", ` +
			"so equal keys would reach different tasks: repartition both"},
		{", key: mine", "", "", "", `4:3: source "b" has no key format, but meets source "a", which has the key format "mine"`},
		{"", "", ", repartition: {key: int64}", "", `6:50: repartition of processor "left" has the key format "int64", but meets source "b"`},
		{"", "", ", repartition: {key: int64}", ", repartition: {key: json}", `7:51: repartition of processor "right" has the key format "json"`},
		{"", "", ", repartition: {partitions: 2}", ", repartition: {partitions: 3}", `7:45: repartition of processor "right" has 3 partitions, but meets`},
	} {
		_, err := build(t, fmt.Sprintf(twoSides, c.a, c.b, c.left, c.right))
		wantError(t, err, c.want)
	}
}

func TestPartitions(t *testing.T) {
	const left, right, changelog = "app-left-repartition", "app-right-repartition", "app-s-changelog"
	const sources = "sources: {a: {topic: a}, b: {topic: b}}\n"
	for name, c := range map[string]struct {
		text   string
		topics map[string]int32
		tasks  []int32
	}{
		"a merge needs no equal counts": {
			sources + "sinks: {out: {from: [a, b], topic: out}}", map[string]int32{}, []int32{6}},
		"a repartition matches the topic that it meets": {
			fmt.Sprintf(twoSides, "", "", repartitioned, ""), map[string]int32{left: 2, changelog: 2}, []int32{6, 2}},
		"repartitions that meet take the largest": {
			fmt.Sprintf(twoSides, "", "", repartitioned, repartitioned), map[string]int32{left: 6, right: 6, changelog: 6}, []int32{6, 2, 6}},
		"one count serves all that meet": {
			fmt.Sprintf(twoSides, "", "", repartitioned, ", repartition: {partitions: 3}"), map[string]int32{left: 3, right: 3, changelog: 3}, []int32{6, 2, 3}},
		"counts pass down a chain": {
			sources + "processors: {right: {from: [left, b], plugin: jq, repartition: true}, left: {from: a, plugin: jq, repartition: {partitions: 4}}}",
			map[string]int32{left: 4, right: 4}, []int32{6, 4, 2, 4}},
		"a changelog has a partition for every task": {
			sources + "processors: {t: {from: b, plugin: table, stores: s}}\nsinks: {out: {from: [a, t], topic: out}}",
			map[string]int32{changelog: 6}, []int32{6}},
		"a join of a source with its own repartition": {
			sources + "processors: {left: {from: a, plugin: jq, repartition: true}, both: {from: [a, left], plugin: join, stores: s}}",
			map[string]int32{left: 6, "app-both-repartition": 6, changelog: 6}, []int32{6, 6, 6, 2}},
		"the same join, with no repartition of its own": {
			sources + "processors: {left: {from: a, plugin: jq, repartition: true}, both: {from: [a, left], plugin: join, stores: s, repartition: false}}",
			map[string]int32{left: 6, changelog: 6}, []int32{6, 2}},
		"a merge of a source with its own repartition": {
			sources + "processors: {left: {from: b, plugin: jq, repartition: true}}\nsinks: {out: {from: [b, left], topic: out}}",
			map[string]int32{left: 2}, []int32{6, 2}},
		"subtopologies that feed each other": {
			sources + "processors:\n  t: {from: b, plugin: table, stores: s}\n  left: {from: t, plugin: jq, repartition: true}\n" +
				"  right: {from: left, plugin: lookup, repartition: true, stores: s}",
			map[string]int32{left: 2, right: 2, changelog: 2}, []int32{6, 2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			layout, err := mustBuild(t, c.text).Partitions(map[string]int32{"a": 6, "b": 2, "out": 1})
			c.topics["a"], c.topics["b"] = 6, 2
			equal(t, err, nil)
			equal(t, layout, Layout{Topics: c.topics, Tasks: c.tasks})
		})
	}
}

func TestPartitionsThatCannotWork(t *testing.T) {
	counts := map[string]int32{"a": 6, "b": 2}
	for text, want := range map[string]string{
		fmt.Sprintf(twoSides, "", "", "", ""): `4:3: source "b": topic "b" has 2 partitions, but meets topic "a", which has 6, in store "s": give both the same count, or add repartition: true`,
		"sources: {a: {topic: a}, b: {topic: b}}\nprocessors: {t: {from: a, plugin: table, stores: s}, l: {from: b, plugin: lookup, stores: s}}": `2:26: source "b": topic "b" has 2`,
		fmt.Sprintf(twoSides, "", "", ", repartition: {partitions: 6}", ""):                                                                      `4:3: source "b": topic "b" has 2 partitions, but meets a repartition that asks for 6`,
		"sources: {c: {topic: c}}": `2:11: source "c": topic "c" does not exist`,
	} {
		_, err := mustBuild(t, text).Partitions(counts)
		wantError(t, err, want)
	}
}
