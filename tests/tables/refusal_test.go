package tables

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	count   = "plugin: aggregate, stores: [n], config: {fields: {n: count}}}"
	joinOfX = "j: {from: [x, c], plugin: join, stores: [j], config: {left: x, right: c}}"
)

func TestWhatCannotFollowATableIsRefused(t *testing.T) {
	a := newApp(t)
	for _, c := range []struct {
		says, sections string
		processors     []string
	}{
		{"remove processing.guarantee", "settings:\n  processing.guarantee: at_least_once", []string{view}},
		{`store "o" would expire unseen`, "stores: {o: {ttl: 1h}}", []string{view}},
		{`store "n" would expire unseen`, "stores: {n: {ttl: 1h}}", []string{"n: {from: o, " + count}},
		{`"x" gives events`, "", []string{"x: {from: orders, plugin: jq, config: {program: .}}", joinOfX}},
		{`since processor "x" changes keys`, "", []string{"x: {from: o, plugin: rekey, config: {key: customer}}", joinOfX}},
		{`since processor "x" merges its inputs`, "", []string{"x: {from: [o, c], plugin: jq, config: {program: .}}", joinOfX}},
		{"one for each window", "", []string{"x: {from: orders, plugin: aggregate, stores: [x], config: {window: {size: 1h}, fields: {n: count}}}", joinOfX}},
		{"needs each key's records in their order", "", []string{"x: {from: o, plugin: lookup, stores: [c], config: {key: customer, into: c}}", joinOfX}},
		{`processor "x" has state`, "", []string{"x: {from: o, plugin: dedupe, stores: [x], config: {within: 1h}}", "n: {from: x, " + count}},
		{"takes either tables or events", "", []string{"n: {from: [o, customers], " + count}},
		{"merges a table with events", "", []string{"x: {from: [o, customers], plugin: jq, config: {program: .}}", "n: {from: x, " + count}},
		{"does not hear of every row that goes", "", []string{"x: {from: o, repartition: true, plugin: jq, config: {program: .}}", "t: {from: x, plugin: table, stores: [t]}", "n: {from: t, " + count}},
		{"remove its repartition", "", []string{"x: {from: o, repartition: true, plugin: jq, config: {program: .}}", "n: {from: x, " + count}},
		{"cannot do that with repartition: false", "", []string{"j: {from: [o, c], repartition: false, plugin: join, stores: [j], config: {left: o, right: c, foreign_key: c}}"}},
	} {
		a.write(c.sections, append([]string{orders, customers}, c.processors...)...)
		a.Run("check", a.pipeline).ExpectExit(2, c.says)
	}
}

func TestEditsThatWouldStrandRowsAreRefused(t *testing.T) {
	a := newApp(t)
	const byTier, counted = "k: {from: view, plugin: rekey, config: {key: right}}", "n: {from: k, " + count
	a.write("", orders, customers, view, byTier, counted)
	a.Produce("customers", harness.Record("ann", `"gold"`))
	a.Produce("orders", harness.Record("1", `{"customer":"ann"}`))
	a.drainTo(map[string]string{`"gold"`: `{"n":1}`})

	for _, c := range []struct {
		says, sections string
		processors     []string
	}{
		{"the foreign key buyer", "", []string{"view: {from: [o, c], plugin: join, stores: [view], config: {left: o, right: c, foreign_key: buyer}}", byTier, counted}},
		{"would be `left`", "", []string{"view: {from: [o, c], plugin: join, stores: [view], config: {left: o, right: c, foreign_key: customer, type: left}}", byTier, counted}},
		{"would be `events`", "", []string{view, byTier, "n: {from: k, plugin: aggregate, stores: [n], config: {input: events, fields: {n: count}}}"}},
		{"field more, field n", "", []string{view, byTier, "n: {from: k, plugin: aggregate, stores: [n], config: {fields: {n: count, more: count}}}"}},
		{"its input was `the rows kept in", "", []string{"p: {from: orders, plugin: table, stores: [p]}", "view: {from: [p, c], plugin: join, stores: [view], config: {left: p, right: c, foreign_key: customer}}", byTier, counted}},
		{`it holds the rows of store "c"`, "stores: {c: {version: 2, migration: empty}}", []string{view, byTier, counted}},
		{`it holds the rows of store "view"`, "stores: {view: {version: 2, migration: empty}}", []string{view, byTier, counted}},
	} {
		a.write(c.sections, append([]string{orders, customers}, c.processors...)...)
		refused := a.Start("a", a.pipeline, "--drain").ExpectExit(1, c.says)
		if strings.Contains(refused.Log(), "`view.") {
			t.Errorf("the advice names a store that no file can: %s", refused.Log())
		}
	}
}

func TestTheStoreOfALookupKeepsItsNotesOfAnotherTable(t *testing.T) {
	a := newApp(t)
	processors := []string{
		orders, "c: {from: customers, repartition: true, plugin: table, stores: [c]}", "l: {from: o, plugin: lookup, stores: [c], config: {key: customer, into: c}}",
		"k: {from: l, plugin: rekey, config: {key: region}}", "n: {from: k, " + count,
	}
	a.write("", processors...)
	a.Produce("orders", harness.Record("1", `{"customer":"ann","region":7}`))
	a.drainTo(map[string]string{"7": `{"n":1}`})
	a.write("stores: {c: {version: 2, migration: empty}}", processors...)
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, `store "n": it holds the rows of store "c", or rows that are noted there`)
}

func TestAJoinThatIsAddedBelowLoadedTablesIsRefusedUnlessThatIsMeant(t *testing.T) {
	a := newApp(t)
	a.write("", customers, orders)
	a.Produce("customers", harness.Record("ann", `"gold"`))
	a.Start("a", a.pipeline, "--drain").ExpectExit(0)

	a.write("", customers, orders, view)
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, `would lack the rows that store "c" has already`, "`view: {version: 2, migration: empty}`")
	a.write("stores: {view: {version: 2, migration: empty}}", customers, orders, view)
	a.Start("a", a.pipeline, "--drain").ExpectExit(0)
}
