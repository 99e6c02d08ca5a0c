package deploy_test

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// summing has no repartition, and its input's keys are its users.
const summing = `
sources:
  in: {topic: "{{in}}", value: json}
processors:
  total: {from: in, plugin: aggregate, stores: [totals], config: {fields: {x: sum(v)}}}
sinks:
  out: {from: total, topic: "{{out}}", value: json}
`

// add sends values under one key, and returns the result after the last.
func (r *rig) add(run func(), values ...int) string {
	for _, v := range values {
		r.Produce("in", harness.Record("k", fmt.Sprintf(`{"v": %d, "w": "k"}`, v)))
		r.sent++
	}
	run()
	records := r.WaitForRecords("out", r.sent)
	return string(records[len(records)-1].Value)
}

func (r *rig) drain() { r.Drain("a", r.pipeline) }

func TestAnEditThatChangesMeaningIsRefusedHoweverItComes(t *testing.T) {
	t.Parallel()
	r := newRig(t, summing)
	a := r.start("a")
	r.add(func() {}, 10, 20, 30)
	const said = "its field x was `sum(v)`, and would be `max(v)`"
	maximum := edit(summing, "sum(v)", "max(v)")

	a.deploy(maximum).ExpectExit(1, said, "migration: PLUGIN", "migration: empty", "migration: keep")
	a.command("plugin swap", "aggregate", "--node", "total", "--config", r.WriteFile("max.yaml", "fields: {x: max(v)}")).ExpectExit(1, said)
	contains(t, r.Run("diff", r.candidate(maximum)).ExpectExit(1).Stdout(), said, "processor:total  changed")
	r.write(maximum)
	a.Signal(syscall.SIGHUP)
	a.WaitForLog(said)
	equal(t, r.add(func() {}, 5), `{"x":65}`)
	a.expectHistory("deployment live")
	a.Stop()
	r.launch("a").ExpectExit(1, said)
}

func TestWhichEditsAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, summing)
	r.add(r.drain, 10)
	for said, yaml := range map[string]string{
		"its field x was":      edit(summing, "sum(v)", "sum(w)"),
		"its window was":       edit(summing, "sum(v)}", "sum(v)}, window: {size: 1h}"),
		"its plugin was":       edit(summing, "aggregate", "table", ", config: {fields: {x: sum(v)}}", ""),
		"its partitioning was": edit(summing, "from: in,", "from: in, repartition: true,"),
		"its key was":          edit(summing, "total: {from: in,", "k: {from: in, plugin: rekey, config: {key: w}}\n  total: {from: k, repartition: false,"),
		"would be left behind": edit(summing, "[totals]", "[sums]"),
	} {
		contains(t, r.Run("diff", r.candidate(yaml)).ExpectExit(1).Stdout(), said)
	}
	for _, yaml := range []string{
		edit(summing, "{x: sum(v)}", "{n: count, x: sum(v)}"),
		edit(summing, "{x: sum(v)}", "{n: count}"),
		edit(summing, "total: {from: in,", "f: {from: in, plugin: jq, config: {program: select(.v > 0)}}\n  total: {from: f,"),
		edit(summing, "total: {", "sums: {", "from: total", "from: sums"),
		edit(summing, "  in: {", "  input: {", "from: in,", "from: input,"),
		edit(summing, "plugin: aggregate", "plugin: mine") + "plugins: {mine: {builtin: aggregate}}",
		summing + "stores: {totals: {ttl: 30d}}",
	} {
		r.Run("diff", r.candidate(yaml), "--exit-code").ExpectExit(3)
	}
	r.Run("diff", r.candidate("# a comment\n"+summing), "--exit-code").ExpectExit(0)
}

func TestAFieldDoesNotComeBackWithAnotherFunction(t *testing.T) {
	t.Parallel()
	r := newRig(t, summing)
	r.add(r.drain, 10)
	r.write(edit(summing, "{x: sum(v)}", "{n: count}"))
	r.drain()
	r.write(edit(summing, "sum(v)", "max(v)"))
	r.launch("a").ExpectExit(1, "its field x was `sum(v)`")
}

func TestTheWaysOnFromARefusal(t *testing.T) {
	t.Parallel()
	for migration, want := range map[string]string{"empty": `{"x":5}`, "keep": `{"x":60}`} {
		t.Run(migration, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, summing)
			a := r.start("a")
			r.add(func() {}, 10, 20, 30)
			raised := "stores: {totals: {version: 2, migration: " + migration + "}}" + edit(summing, "sum(v)", "max(v)", "from: in,", "from: in, repartition: true,")
			var preview struct{ State []struct{ Name, Fate string } }
			harness.Check(t, json.Unmarshal([]byte(r.Run("diff", r.candidate(raised), "--json").ExpectExit(0).Stdout()), &preview))
			equal(t, preview.State[0].Fate, map[string]string{"empty": "emptied", "keep": "kept"}[migration])

			a.deploy(raised).ExpectExit(0, "cannot be rolled back")
			equal(t, r.add(func() {}, 5), want)
			// The consent was for one edit.
			a.deploy(edit(raised, "max(v)", "min(v)")).ExpectExit(1, "version: 3")
			a.command("rollback").ExpectExit(1, "a version never falls")
		})
	}
}

func TestUnreadRecordsOfAStoppedApplicationAreNotStrandedOrMixed(t *testing.T) {
	t.Parallel()
	const poison = `if .id == 5 then error else .below = 1 end`
	r := newRig(t, edit(counting, ".below = 1", poison))
	r.send(1000)
	r.launch("a").ExpectExit(1, "plugin jq failed")

	for said, yaml := range map[string]string{
		"they would meet changed nodes": stamped(counting, 2),
		"no node would read them":       edit(counting, "below: {", "under: {", "from: below", "from: under"),
	} {
		r.write(yaml)
		r.launch("a").ExpectExit(1, said, "--allow-unread")
		r.Run("diff", r.pipeline, "--allow-unread").ExpectExit(0)
	}
	// A fix on one side needs no ceremony.
	r.write(counting)
	r.drain()
	r.write(stamped(counting, 2))
	r.send(10)
	r.drain()
	equal(t, r.auditEvents(), 2)
	r.auditCounts()
}

func TestRecordsOfASlowSenderDoNotMeetTheVersionAfterNext(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting)
	a := r.start("a")
	r.send(100)
	r.WaitForRecords("seen", r.sent)
	above := edit(counting, ".above = 1", ".above = 2")
	a.deploy(above).ExpectExit(0)
	r.send(100)
	r.WaitForRecords("seen", r.sent)
	var slow []*kgo.Record
	for _, record := range r.Read("below-repartition") {
		slow = append(slow, &kgo.Record{Key: record.Key, Value: record.Value})
	}
	a.Stop()
	r.write(edit(above, ".below = 1", ".below = 2"))
	r.Run("diff", r.pipeline).ExpectExit(0)

	// Old records and then a notice, which the readers have not fetched, though they have passed every other.
	r.Produce("below-repartition", slow...)
	r.launch("a").ExpectExit(1, "they would meet changed nodes")
}
