package simulation

import (
	"fmt"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// stamps is how many versions above the repartition can be told apart. It divides windowMillis.
const stamps = 8

// design is one version of the pipeline that the scenario "change" edits. The names of
// its output topics end in a store's version, so each result shows which it belongs to.
type design struct {
	// timed puts the windows below the repartition, which is then read in time order.
	timed bool
	// above and below are the versions of the two sides of the repartition. The first picks the field
	// that gives a record its time, which differs by a millisecond from one to the next. The second ends a topic's name.
	above, below int
	// branch has a repartition of its own, and beside shares the task of the totals. Each is its store's version, or 0 for none.
	branch, beside int
	renamed        bool
	// version is that of the totals, which empties says how to reach.
	version int
	empties bool
	// spoils turns their sum into a maximum.
	spoils bool
}

func (d design) file() string {
	below, windows, function, migration := "below", "windows", "sum", "million"
	var wasBelow, wasWindows string
	if d.renamed {
		below, windows, wasBelow, wasWindows = "under", "panes", "was: below, ", "was: windows, "
	}
	if d.spoils {
		function = "max"
	}
	if d.empties {
		migration = "empty"
	}
	windowed := "in"
	if d.timed {
		windowed = below
	}
	var stores, processors, sinks []string
	add := func(to *[]string, format string, args ...any) { *to = append(*to, fmt.Sprintf(format, args...)) }
	sink := func(from, topic string, version int) {
		add(&sinks, "%s-out: {from: %s, topic: %[1]s-%[3]d, value: json}", topic, from, version)
	}
	aggregate := func(name, from, function string, version int, migration string) {
		add(&processors, "%s: {from: %s, repartition: %t, plugin: aggregate, stores: [%[1]s], config: {fields: {n: count, sum: %[4]s(id)}}}", name, from, from != below, function)
		sink(from, name+"-in", version)
		sink(name, name, version)
		if version > 1 {
			add(&stores, "%s: {version: %d, migration: %s}", name, version, migration)
		}
	}

	add(&processors, "by-user: {from: in, plugin: rekey, config: {key: user}}")
	add(&processors, `%s: {%sfrom: by-user, repartition: true, plugin: rekey, config: {key: user}}`, below, wasBelow)
	sink(below, "below", d.below)
	aggregate("totals", below, function, d.version, migration)
	add(&processors, "%s: {%sfrom: %s, repartition: false, plugin: aggregate, stores: [windows], config: {fields: {n: count, sum: sum(id)}, window: {size: 2s}, emit: final}}", windows, wasWindows, windowed)
	sink(windows, "windows", 1)
	if d.branch > 0 {
		add(&processors, "by-group: {from: in, plugin: rekey, config: {key: group}}")
		aggregate("branch", "by-group", "sum", d.branch, "empty")
	}
	if d.beside > 0 {
		aggregate("beside", below, "sum", d.beside, "empty")
	}
	list := func(entries []string) string { return "{" + strings.Join(entries, ",\n  ") + "}" }
	return fmt.Sprintf(`%splugins: {million: {module: ../../../../tests/migration/testdata/million.wasm}}
topics: {in: {partitions: %d}}
sources: {in: {topic: in, value: json, timestamp: t%d}}
stores: %s
processors: %s
sinks: %s
`, settings, partitions, d.above%stamps, list(stores), list(processors), list(sinks))
}

// variant is a design that is ready to run.
type variant struct {
	*app.Pipeline
	design  design
	layout  plan.Layout
	outline *plan.Outline
}

// fullDesign names every plugin and every internal topic.
var fullDesign = design{branch: 1, beside: 1, version: 2}

func (r *rig) variant(d design) *variant {
	if r.variants[d] == nil {
		p := planned(parse(d.file()))
		r.variants[d] = &variant{p, d, must(p.Plan.Partitions(map[string]int32{"in": partitions})), must(p.Versions.Outline(p.Plan))}
	}
	return r.variants[d]
}

func (v *variant) inputs() (inputs []topiclog.Partition) {
	for _, topic := range append([]string{"in"}, v.Plan.Repartitions...) {
		for number := range v.layout.Topics[topic] {
			inputs = append(inputs, topiclog.Partition{Topic: topic, Number: number})
		}
	}
	return inputs
}
