package tables

import (
	"errors"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var dependants = flag.Int("dependants", 30_000, "how many rows refer to the one that changes")

// keepN consents to an edit that holds for each row from its next change.
const keepN = "stores: {n: {version: 2, migration: keep}}"

func TestAnEditedFilterTakesBackWhatTheOldOneSent(t *testing.T) {
	a := newApp(t)
	write := func(sections, name, program string) {
		a.write(sections, orders, fmt.Sprintf("%s: {from: o, plugin: jq, config: {program: %q}}", name, program),
			"k: {from: "+name+", plugin: rekey, config: {key: group}}", "n: {from: k, plugin: aggregate, stores: [n], config: {fields: {total: sum(n)}}}")
	}
	write("", "first", `{group: "small", n: .}`)
	a.Produce("orders", harness.Record("1", "1"), harness.Record("2", "2"), harness.Record("3", "4"))
	a.drainTo(map[string]string{`"small"`: `{"total":7}`})

	write(keepN, "second", `select(. > 5) | {group: "large", n: (. * 100)}`)
	a.Produce("orders", harness.Record("1", "6"), harness.Record("2", "3"))
	a.drainTo(map[string]string{`"small"`: `{"total":4}`, `"large"`: `{"total":600}`})
	a.Produce("orders", tombstone("3"))
	a.drainTo(map[string]string{`"large"`: `{"total":600}`})
}

func TestTheRowsOfAFanOutAreTakenBackAfterItIsRemoved(t *testing.T) {
	a := newApp(t)
	a.write("", orders, `twice: {from: o, plugin: jq, config: {program: "., ."}}`, "n: {from: twice, "+count)
	a.Produce("orders", harness.Record("1", "1"))
	a.drainTo(map[string]string{"1": `{"n":2}`})
	a.write(keepN, orders, "n: {from: o, "+count)
	a.Produce("orders", harness.Record("1", "2"))
	a.drainTo(map[string]string{"1": `{"n":1}`})
}

func TestARenamedSinkStillGetsItsTombstones(t *testing.T) {
	a := newApp(t)
	a.write("", orders, "k: {from: o, plugin: rekey, config: {key: $value}}")
	a.Produce("orders", harness.Record("7", "1"))
	a.drainTo(map[string]string{"1": "1"})
	a.write("", "rows: {from: orders, plugin: table, stores: [o]}", "k: {from: rows, plugin: rekey, config: {key: $value}}")
	harness.WriteFile(t, a.pipeline, strings.Replace(harness.ReadFile(t, a.pipeline), "out: {", "renamed: {", 1))
	a.Produce("orders", harness.Record("7", "2"))
	a.drainTo(map[string]string{"2": "2"})
}

func TestAResultKeepsTheSpellingOfItsRowsKey(t *testing.T) {
	a := newApp(t)
	a.write("", orders, customers, view)
	a.Produce("orders", harness.Record(`"7"`, `{"customer":7}`), harness.Record(`{"b": 1, "a": 2}`, `{"customer":7}`))
	a.drainTo(map[string]string{})
	a.Produce("customers", harness.Record("7", "1"))
	const result = `{"left":{"customer":7},"right":1}`
	a.drainTo(map[string]string{`"7"`: result, `{"b": 1, "a": 2}`: result})
	a.Produce("orders", tombstone(`"7"`))
	a.Produce("customers", tombstone("7"))
	a.drainTo(map[string]string{})
}

func TestAJoinIsRenamedResetAndDroppedWithItsStages(t *testing.T) {
	a := newApp(t)
	a.write("", orders, customers, view)
	a.Produce("orders", harness.Record("1", `{"customer":"ann"}`))
	a.drainTo(map[string]string{})

	a.write(fmt.Sprintf("stores: {renamed: {changelog: %s}}", a.Topic("view-changelog")), orders, customers,
		"renamed: {was: view, from: [o, c], plugin: join, stores: [renamed], config: {left: o, right: c, foreign_key: customer}}")
	a.Produce("customers", harness.Record("ann", "1"))
	want := map[string]string{"1": `{"left":{"customer":"ann"},"right":1}`}
	a.drainTo(want)

	reset := a.Run("reset", a.pipeline, "--yes").ExpectExit(0)
	for _, topic := range []string{"view.references-changelog", "view.partners-changelog", "view.partners-repartition"} {
		reset.WaitForStdout("Delete the topic " + a.Topic(topic))
	}
	a.drainTo(want)
	a.WaitForRecords("out", 2)

	a.write("stores: {renamed: {drop: true}}", customers, orders)
	a.Drain("a", a.pipeline)
}

func TestAJoinIsDeployedLiveAndQueried(t *testing.T) {
	a := newApp(t)
	a.write("", customers, orders)
	address := harness.Loopback(harness.FreePorts(t, 1))
	running := a.Start("a", a.pipeline, "--set", "application.server="+address, "--watch")
	running.WaitForTasks()
	a.write("", customers, orders, view)
	running.WaitForLog("Deployed")

	a.Produce("customers", harness.Record("ann", "1"))
	a.Produce("orders", harness.Record("1", `{"customer":"ann"}`), harness.Record("2", `{"customer":"nobody"}`))
	harness.ExpectValues(t, a.WaitForRecords("out", 1), `{"left":{"customer":"ann"},"right":1}`)
	a.Run("get", "http://"+address, "view", "1").ExpectExit(0).WaitForStdout(`{"left":{"customer":"ann"},"right":1,`)
	if listed := a.Run("scan", "http://"+address, "view").ExpectExit(0).Stdout(); strings.Count(listed, "\n") != 1 {
		t.Errorf("the join has one result, and its store lists %s", listed)
	}
	running.Stop()
}

func TestTheRowsOfClosedWindowsAreForgotten(t *testing.T) {
	a := newApp(t)
	a.write("", "w: {from: orders, plugin: aggregate, stores: [w], config: {window: {size: 1m}, fields: {n: count}}}",
		`k: {from: w, plugin: jq, config: {record: true, program: '.key = "all"'}}`,
		"n: {from: k, plugin: aggregate, stores: [n], config: {fields: {windows: count, orders: sum(n)}}}")
	for i := range 12 {
		record := harness.Record(strconv.Itoa(i%2), "{}")
		record.Timestamp = time.Now().Truncate(time.Hour).Add(time.Duration(i/4)*time.Minute - time.Hour)
		a.Produce("orders", record)
	}
	a.Drain("a", a.pipeline, "--finish")
	a.drainTo(map[string]string{`"all"`: `{"windows":6,"orders":12}`})
	for store, want := range map[string]int{"w": 0, "n": 1} {
		if entries := harness.Latest(a.Read(store + "-changelog")); len(entries) != want {
			t.Errorf("store %s has %q, want %d entries", store, entries, want)
		}
	}
}

func TestAChangeThatFailedBehindARepartitionIsNotReplayed(t *testing.T) {
	a := newApp(t)
	a.write("", orders, "k: {from: o, plugin: rekey, config: {key: group}}",
		"n: {from: k, on_error: dead-letter, plugin: aggregate, stores: [n], config: {fields: {total: sum(n)}}}")
	row := func(key, n string) *kgo.Record { return harness.Record(key, `{"group":1,"n":`+n+"}") }
	a.Produce("orders", row("1", "1"), row("2", "2"), row("2", `"two"`))
	a.drainTo(map[string]string{"1": `{"total":1}`})
	a.Run("dead-letters", "list", a.pipeline).ExpectExit(0).WaitForStdout("write the row to its topic again")
	a.Produce("orders", row("2", "20"))
	a.drainTo(map[string]string{"1": `{"total":21}`})
}

func TestOneChangeReachesEveryDependantOnceThroughKills(t *testing.T) {
	a := newApp(t)
	a.write("settings:\n  session.timeout.ms: 6s", orders, customers, view)
	var rows []*kgo.Record
	for i := range *dependants {
		rows = append(rows, harness.Record(strconv.Itoa(i), `{"customer":"hot"}`))
	}
	a.Produce("orders", rows...)
	a.Drain("a", a.pipeline)

	a.Produce("customers", harness.Record("hot", "1"), harness.Record("hot", "2"))
	for range 2 {
		before := a.EndOffsets("out")[0]
		running := a.Start("a", a.pipeline)
		harness.Eventually(t, func() error {
			if end := a.EndOffsets("out")[0]; end == before && end < int64(2**dependants) {
				return errors.New("no result has come")
			}
			return nil
		})
		running.Kill()
	}
	a.Drain("a", a.pipeline)

	harness.Eventually(t, func() error {
		seen := map[string]int{}
		a.Scan("out", func(record *kgo.Record) {
			key := string(record.Key)
			seen[key]++
			if want := fmt.Sprintf(`{"left":{"customer":"hot"},"right":%d}`, seen[key]); string(record.Value) != want {
				t.Fatalf("row %s has the result %s, want %s", key, record.Value, want)
			}
		})
		for _, row := range rows {
			if count := seen[string(row.Key)]; count != 2 {
				return fmt.Errorf("row %s has %d results, want 2", row.Key, count)
			}
		}
		return nil
	})
}
