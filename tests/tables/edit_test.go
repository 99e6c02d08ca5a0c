package tables

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const wouldMix = "the results would mix both"

// sumOf gives a pipeline that adds up what a program makes of each order.
func sumOf(name, program string) []string {
	return []string{
		orders, fmt.Sprintf("%s: {from: o, plugin: jq, config: {program: %q}}", name, program),
		"k: {from: " + name + ", plugin: rekey, config: {key: group}}", "n: {from: k, plugin: aggregate, stores: [n], config: {fields: {total: sum(n)}}}",
	}
}

// serve starts an instance, and returns it with the arguments by which a command finds its API.
func (a *app) serve() (running *harness.Process, target []string) {
	server := "application.server=" + harness.Loopback(harness.FreePorts(a.t, 1))
	running = a.Start("a", a.pipeline, "--set", server)
	running.WaitForTasks()
	return running, []string{"--set", server, "--set", "state.dir=" + a.StateDir("a")}
}

func (a *app) swapJQ(target []string, node, config string) *harness.Process {
	file := harness.WriteFile(a.t, filepath.Join(a.t.TempDir(), "config.yaml"), config)
	return a.Run(append([]string{"plugin", "swap", a.pipeline, "jq", "--node", node, "--config", file}, target...)...)
}

func TestTotalsNeverMixTwoVersionsOfAProgram(t *testing.T) {
	a := newApp(t)
	const euros, cents = `{group: "all", n: .}`, `{group: "all", n: (. * 100)}`
	a.write("", sumOf("shape", euros)...)
	a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
	a.drainTo(map[string]string{`"all"`: `{"total":3}`})

	// A new name is no edit.
	a.write("", sumOf("renamed", euros)...)
	running, target := a.serve()
	a.swapJQ(target, "renamed", fmt.Sprintf("program: %q", cents)).ExpectExit(1, wouldMix)
	a.write("", sumOf("renamed", cents)...)
	a.Run(append([]string{"deploy", a.pipeline, a.pipeline}, target...)...).ExpectExit(1, wouldMix)
	running.Stop()
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, `store "n"`, wouldMix, "`wasmstreams reset`", "`n: {version: 2, migration: keep}`")

	a.Run("reset", a.pipeline, "--yes").ExpectExit(0)
	a.drainTo(map[string]string{`"all"`: `{"total":300}`})
}

func TestEveryEditOnTheWayOfTheRowsIsRefused(t *testing.T) {
	a := newApp(t)
	const (
		first  = "first: {from: o, plugin: jq, config: {program: '. * ${FACTOR:-1}'}}"
		kept   = "t: {from: first, plugin: table, stores: [t]}"
		second = "x: {from: t, plugin: jq, config: {program: '. + 1'}}"
	)
	a.write("", orders, customers, first, kept, second, joinOfX)
	a.Produce("orders", harness.Record("1", "1"))
	a.Produce("customers", harness.Record("1", "7"))
	a.drainTo(map[string]string{"1": `{"left":2,"right":7}`})
	for _, edit := range [][2]string{
		{". + 1", ". + 2"},
		{"FACTOR:-1", "FACTOR:-2"},
		{"t: {from: first", "t: {from: o"},
		{"x: {from: t", "more: {from: t, plugin: jq, config: {program: -.}}\n  x: {from: more"},
	} {
		a.write("", orders, customers, first, kept, second, joinOfX)
		a.edit(edit[0], edit[1])
		a.Start("a", a.pipeline, "--drain").ExpectExit(1, `store "j"`, wouldMix)
	}
}

func TestTotalsNeverMixTheRowsOfATableBeforeAndAfterItsMigration(t *testing.T) {
	a := newApp(t)
	write := func(stores string) {
		a.write(fmt.Sprintf("plugins: {probe: {module: %q}}\nstores: {%s}", harness.GoPlugin(t, "testdata/probe"), stores), sumOf("shape", `{group: "all", n: .}`)...)
	}
	write("")
	a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
	a.drainTo(map[string]string{`"all"`: `{"total":3}`})

	const migrated = "o: {version: 2, migration: probe}"
	for _, stores := range []string{migrated, migrated + ", n: {version: 2, migration: probe}"} {
		write(stores)
		a.Start("a", a.pipeline, "--drain").ExpectExit(1, `store "n": it holds the rows of store "o"`, wouldMix, "`n: {version: 2, migration: keep}`")
	}
	write(migrated + ", n: {version: 2, migration: keep}")
	a.Produce("orders", harness.Record("1", "100"), harness.Record("2", "200"))
	a.drainTo(map[string]string{`"all"`: `{"total":300}`})
}

func TestASwapCannotGiveATopicASecondWriterOfRows(t *testing.T) {
	a := newApp(t)
	a.write("", orders, "copy: {from: o, plugin: jq, config: {program: ., tombstones: drop}}", byA)
	a.edit("sinks:", "sinks:\n  second: {from: copy, topic: "+a.Topic("out")+", value: json}")
	running, target := a.serve()
	a.swapJQ(target, "copy", "program: .").ExpectExit(1, "may write rows there too")
	running.Stop()
}

const onlyPositive = `positive: {from: o, plugin: jq, config: {program: "select(. > 0)"}}`

func TestAFilterThatIsAddedTakesRowsOutOfTheSink(t *testing.T) {
	a := newApp(t)
	a.write("", orders)
	a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
	a.drainTo(map[string]string{"1": "1", "2": "2"})
	a.write("", orders, onlyPositive)
	a.Drain("a", a.pipeline)
	a.Produce("orders", harness.Record("1", "-1"))
	a.drainTo(map[string]string{"2": "2"})
}

func TestAFilterThatIsAddedDeletesNoRowOfAnotherTable(t *testing.T) {
	for name, sinks := range map[string]string{
		"in one sink":  "out: {from: [c, %[1]s]",
		"in two sinks": "other: {from: c, topic: %[2]s, value: json}\n  out: {from: %[1]s",
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			write := func(last string, processors ...string) {
				a.write("", processors...)
				a.edit("out: {from: "+last, fmt.Sprintf(sinks, last, a.Topic("out")))
			}
			write("o", customers, orders)
			a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
			a.Produce("customers", harness.Record("3", "30"))
			a.drainTo(map[string]string{"1": "1", "2": "2", "3": "30"})

			write("positive", customers, orders, onlyPositive)
			a.Produce("orders", harness.Record("1", "-1"), harness.Record("3", "-3"))
			a.drainTo(map[string]string{"2": "2", "3": "30"})
		})
	}
}

// returns is a second table with the keys and partitions of the orders.
const returns = "r: {from: returns, plugin: table, stores: [r]}"

// writeWithReturns is like write, but adds that table with a sink of its own, and lets out read from.
func (a *app) writeWithReturns(from string, processors ...string) {
	a.write("", append(processors, returns)...)
	a.edit("sources:", "sources:\n  returns: {topic: "+a.Topic("returns")+", key: json, value: json}")
	a.edit("out: {from: r", "other: {from: r, topic: "+a.Topic("other")+", value: json}\n  out: {from: "+from)
}

func TestAFilterThatIsAddedDeletesNoOtherRowOfATableBelow(t *testing.T) {
	for _, other := range []string{"r", "returns"} {
		t.Run("from "+other, func(t *testing.T) {
			a := newApp(t)
			a.CreateTopics(4, "returns", "other")
			const merged = "m: {from: [%s, %s], plugin: table, stores: [m]}"
			a.writeWithReturns("m", orders, fmt.Sprintf(merged, other, "o"))
			a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
			a.Produce("returns", harness.Record("3", "30"))
			a.drainTo(map[string]string{"1": "1", "2": "2", "3": "30"})

			a.writeWithReturns("m", orders, onlyPositive, fmt.Sprintf(merged, other, "positive"))
			a.Produce("orders", harness.Record("1", "-1"), harness.Record("3", "-3"))
			a.drainTo(map[string]string{"2": "2", "3": "30"})
		})
	}
}

func TestAFilterIsRefusedIfItCouldNotTakeOlderRowsOutOfASharedSink(t *testing.T) {
	for name, earlier := range map[string][]string{
		"in one edit":              {"o"},
		"once the sink is shared":  {"o", "[r, o]"},
		"before the sink is":       {"o", "positive"},
		"after a time without one": {"[r, positive]", "r"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.CreateTopics(4, "returns", "other", "spare")
			write := func(from string) {
				a.writeWithReturns(from, orders, onlyPositive)
				a.edit("sinks:", "sinks:\n  spare: {from: positive, topic: "+a.Topic("spare")+", value: json}")
			}
			a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
			for i, from := range earlier {
				write(from)
				a.Produce("orders", harness.Record("1", fmt.Sprint(i+1)))
				a.Drain("a", a.pipeline)
			}

			write("[r, positive]")
			a.Start("a", a.pipeline, "--drain").ExpectExit(1, `store "o"`, a.Topic("out"), "could not take those rows out", "`o: {version: 2, migration: keep}`")

			a.edit("sources:", "stores: {o: {version: 2, migration: keep}}\nsources:")
			a.Produce("orders", harness.Record("1", "5"))
			a.drainTo(map[string]string{"1": "5", "2": "2"})
			a.Produce("orders", harness.Record("1", "-1"))
			a.drainTo(map[string]string{"2": "2"})
		})
	}
}

func TestANewVersionOfATableStillLacksTheKeysOfItsOlderRows(t *testing.T) {
	a := newApp(t)
	a.CreateTopics(4, "returns", "other")
	a.writeWithReturns("o", orders)
	a.Produce("orders", harness.Record("1", "1"))
	a.drainTo(map[string]string{"1": "1"})

	const raised = "stores: {o: {version: 2, migration: keep}}\nsources:"
	a.writeWithReturns("[r, o]", orders)
	a.edit("sources:", raised)
	a.Produce("orders", harness.Record("1", "2"))
	a.drainTo(map[string]string{"1": "2"})

	a.writeWithReturns("[r, positive]", orders, onlyPositive)
	a.edit("sources:", raised)
	a.Start("a", a.pipeline, "--drain").ExpectExit(1, "could not take those rows out", "`o: {version: 3, migration: keep}`")
}

func TestAnEditThatGivesUpTheKeysOfASharedSinkCannotBeRolledBack(t *testing.T) {
	a := newApp(t)
	a.CreateTopics(4, "returns", "other")
	a.writeWithReturns("[r, positive]", orders, onlyPositive)
	a.Produce("orders", harness.Record("1", "1"))
	a.drainTo(map[string]string{"1": "1"})

	running, target := a.serve()
	a.writeWithReturns("o", orders)
	diff := a.Run(append([]string{"diff", a.pipeline}, target...)...)
	diff.WaitForStdout(`could not be rolled back, since store "o" would no longer keep the keys`)
	diff.ExpectExit(0)
	running.Stop()
}

func TestAFilterKeepsItsNotesWhenItsSinkLosesAnotherTable(t *testing.T) {
	a := newApp(t)
	a.CreateTopics(4, "returns", "other")
	a.writeWithReturns("[r, positive]", orders, onlyPositive)
	a.Produce("orders", harness.Record("1", "1"), harness.Record("3", "-3"))
	a.Produce("returns", harness.Record("3", "30"))
	a.drainTo(map[string]string{"1": "1", "3": "30"})

	a.writeWithReturns("positive", orders, onlyPositive)
	a.Produce("orders", harness.Record("1", "-1"), harness.Record("3", "-4"))
	a.drainTo(map[string]string{"3": "30"})
}

func TestAFilterThatIsAddedTakesRowsOutOfATableBelow(t *testing.T) {
	for name, filter := range map[string]string{
		"of values":  onlyPositive,
		"of records": `positive: {from: o, plugin: jq, config: {record: true, program: "select(.value > 0)"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t)
			a.write("", orders, "copy: {from: o, plugin: table, stores: [copy]}")
			a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"))
			a.drainTo(map[string]string{"1": "1", "2": "2"})
			a.write("", orders, filter, "copy: {from: positive, plugin: table, stores: [copy]}")
			a.Drain("a", a.pipeline)
			a.Produce("orders", harness.Record("1", "-1"), harness.Record("2", "3"))
			a.drainTo(map[string]string{"2": "3"})
		})
	}
}

func TestTheNotesOfARemovedSinkAreSwept(t *testing.T) {
	a := newApp(t)
	a.CreateTopics(1, "other")
	write := func(sinks string) {
		a.write("", orders, onlyPositive)
		a.edit("sinks:", "sinks:"+sinks)
	}
	expectEntries := func(want int) {
		t.Helper()
		harness.Eventually(t, func() error {
			entries := map[string]bool{}
			for _, record := range a.Read("o-changelog") {
				if key := fmt.Sprintf("%d %s", record.Partition, record.Key); record.Value == nil {
					delete(entries, key)
				} else {
					entries[key] = true
				}
			}
			if len(entries) != want {
				return fmt.Errorf("the table's store has %d entries, want %d", len(entries), want)
			}
			return nil
		})
	}
	const rows = 1500
	other := "\n  other: {from: positive, topic: " + a.Topic("other") + ", key: json, value: json}"
	write(other)
	var records []*kgo.Record
	for i := range rows {
		records = append(records, harness.Record(fmt.Sprint(i), "1"))
	}
	a.Produce("orders", records...)
	a.Drain("a", a.pipeline)
	expectEntries(3 * rows)

	write("")
	running, _ := a.serve()
	expectEntries(2 * rows)
	running.Stop()

	// The sink that comes back has no notes, and must lose the row all the same.
	write(other)
	a.Produce("orders", harness.Record("7", "-1"))
	a.Drain("a", a.pipeline)
	for _, topic := range []string{"out", "other"} {
		if got := harness.Latest(a.WaitForRecords(topic, rows+1)); len(got) != rows-1 {
			t.Errorf("topic %s has %d rows, want %d", topic, len(got), rows-1)
		}
	}
}
