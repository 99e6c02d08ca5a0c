package deploy_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

func TestEachRecordMeetsOneVersionAcrossARepartition(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for name, yaml := range map[string]string{"in any order": counting, "in time order": windowed} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, yaml)
			r.send(40_000)
			fleet := []*instance{r.start("a"), r.start("b", "--set", "num.stream.threads=2")}
			stop := r.load(8)
			for version := 2; version <= 6; version++ {
				fleet[version%2].deploy(stamped(yaml, version)).ExpectExit(0)
			}
			stop()
			if used := r.auditEvents(); used < 4 {
				t.Errorf("only %d versions had records, which proves too little", used)
			}
			if yaml == counting {
				r.auditCounts()
				return
			}
			fleet[0].Stop()
			fleet[1].Stop()
			r.auditWindows()
		})
	}
}

// grown has a second input, a global, a store behind a repartition of its own, and a store beside the first.
var grown = edit(counting,
	"sources:\n", "globals:\n  names: {topic: \"{{names}}\", value: json}\nsources:\n  extra: {topic: \"{{extra}}\", value: json}\n",
	"sinks:\n", `  named: {from: extra, plugin: lookup, globals: [names], config: {into: name}}
  by-name: {from: named, plugin: rekey, config: {key: name}}
  tally: {from: by-name, plugin: aggregate, stores: [tallies], config: {fields: {n: count}}}
  latest: {from: below, plugin: table, stores: [latest]}
sinks:
  tallied: {from: tally, topic: "{{tallied}}", value: json}
`)

func (r *rig) createGrownTopics() {
	r.CreateTopics(2, "extra", "tallied")
	r.CreateTopic("names", 1, map[string]string{"cleanup.policy": "compact"})
	r.Produce("names", harness.Record("k", `"Ann"`))
	r.Produce("extra", harness.Record("k", "{}"), harness.Record("k", "{}"))
}

func TestPartsComeAndGoWhileTheRestRestoresNothing(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for _, guarantee := range []string{"exactly_once_v2", "exactly_once_alpha"} {
		t.Run(guarantee, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, counting, "processing.guarantee: "+guarantee)
			r.createGrownTopics()
			a, b := r.start("a"), r.start("b")
			awaitFleet(a, b)
			stop := r.load(8)
			r.WaitForRecords("out", 100)

			a.deploy(grown).ExpectExit(0)
			equal(t, harness.Latest(r.WaitForRecords("tallied", 2)), map[string]string{"Ann": `{"n":2}`})
			harness.Eventually(t, func() error { return b.get("/v1/stores/latest/keys/u1", new(any)) })

			b.deploy(counting).ExpectExit(1, `store "latest"`, `store "tallies"`, "drop: true")
			b.deploy("stores: {latest: {drop: true}}"+counting, "--allow-dropped-store", "tallies").ExpectExit(0, "cannot be rolled back")
			r.WaitForRecords("out", len(r.Read("out"))+100)
			a.deploy(stamped(counting, 2)).ExpectExit(0)
			// The store has missed records, so it cannot simply come back.
			a.deploy(grown).ExpectExit(1, `store "latest"`, "has missed the records since")
			back := "stores: {latest: {version: 2, migration: empty}}" + grown
			a.deploy(back).ExpectExit(0)
			a.deploy("stores: {latest: {drop: true}, tallies: {drop: true}}" + counting).ExpectExit(0)
			r.WaitForRecords("out", len(r.Read("out"))+100)
			a.deploy(back).ExpectExit(1, "latest: {version: 3, migration: empty}")
			stop()
			r.auditEvents()
			r.auditCounts()
			for _, in := range []*instance{a, b} {
				if log := in.Log(); strings.Contains(log, "Restoring task") || strings.Contains(log, "Rebuilding a store") {
					t.Errorf("an instance has restored:\n%s", log)
				}
			}
		})
	}
}

func TestTasksComeToAPipelineOfGlobalsAlone(t *testing.T) {
	t.Parallel()
	const alone = "globals:\n  names: {topic: \"{{names}}\", value: json}\n"
	r := newRig(t, alone)
	r.createGrownTopics()
	a := r.start("a")
	a.deploy(grown).ExpectExit(0)
	r.WaitForRecords("tallied", 2)
	a.deploy("stores: {latest: {drop: true}, counts: {drop: true}, tallies: {drop: true}}\n" + alone).ExpectExit(0)
	harness.Check(t, a.get("/v1/globals/names/keys/k", new(any)))
	a.Stop()
}

func TestARenamedNodeKeepsItsWindowsAndItsRepartition(t *testing.T) {
	t.Parallel()
	r := newRig(t, windowed)
	a := r.start("a")
	stop := r.load(8)
	r.WaitForRecords("out", 1)
	renamed := edit(windowed, "count: {", "tally: {", "from: count", "from: tally", "below: {", "under: {", "from: below", "from: under")
	a.deploy(renamed).ExpectExit(1, "was: count")
	r.write(edit(renamed, "tally: {", "tally: {was: count, ", "under: {", "under: {was: below, "))
	a.Signal(syscall.SIGHUP)
	a.WaitForLog("Deployed")
	r.WaitForRecords("out", len(r.Read("out"))+users)
	stop()
	a.Stop()
	r.auditWindows()
	r.auditEvents()
}

func TestAFlawedDeploymentIsRolledBackAndLosesNothing(t *testing.T) {
	long.Only(t)
	t.Parallel()
	for name, flawed := range map[string]string{
		"a changed plugin":  edit(counting, ".below = 1", `if .user == \"u3\" then error else .below = 1 end`),
		"a new node":        edit(counting, "sinks:\n", "  strict: {from: above, plugin: rekey, config: {key: absent}}\nsinks:\n"),
		"a new repartition": edit(counting, "sinks:\n", "  strict: {from: above, repartition: true, plugin: rekey, config: {key: absent}}\nsinks:\n"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, counting)
			a, b := r.start("a", "--set", "plugins.probation.ms=60000"), r.start("b")
			awaitFleet(a, b)
			stop := r.load(8)
			a.deploy(flawed).ExpectExit(1, "was rolled back")
			stop()
			r.auditEvents()
			r.auditCounts()
			b.expectHistory("deployment replaced", "deploy rolled_back", "rollback live")
		})
	}
}

func TestTwoOperatorsUndoOneDeployment(t *testing.T) {
	long.Only(t)
	t.Parallel()
	r := newRig(t, counting)
	a, b := r.start("a"), r.start("b")
	awaitFleet(a, b)
	a.deploy(stamped(counting, 2)).ExpectExit(0)
	a.deploy(stamped(counting, 3), "--if-current", "1").ExpectExit(1, "deployment 2 is live")
	a.deploy(stamped(counting, 3), "--if-current", "2").ExpectExit(0)
	first, second := a.command("rollback"), b.command("rollback")
	equal(t, first.Wait()+second.Wait(), 1)
	b.command("rollback", "--version", "3").ExpectExit(1, "not 3")
	r.send(1)
	equal(t, decode[event](t, r.WaitForRecords("seen", 1)[0]).Below, 2)
	b.command("rollback", "--version", "4").ExpectExit(0)
	contains(t, a.command("history").ExpectExit(0).Stdout(), "rolled back by hand", r.Topic("in")+"[0]@1")
}

func TestARollbackBringsASwapBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting)
	a := r.start("a")
	expect := func(above int) {
		t.Helper()
		r.send(1)
		var last event
		for _, record := range r.WaitForRecords("seen", r.sent) {
			if e := decode[event](t, record); e.ID == r.sent-1 {
				last = e
			}
		}
		equal(t, last.Above, above)
	}
	a.command("plugin swap", "jq", "--node", "above", "--config", r.WriteFile("fix.yaml", `program: ".above = 7"`)).ExpectExit(0)
	a.deploy(edit(counting, "{n: count}", "{n: count, m: max(id)}")).ExpectExit(0, "stays at its swapped version")
	expect(7)
	a.deploy(stamped(counting, 2)).ExpectExit(0)
	expect(2)
	a.command("rollback").ExpectExit(0)
	expect(7)
	a.Stop()
	r.start("a")
	expect(7)
}

func TestARollingRestartOntoAnotherTopology(t *testing.T) {
	long.Only(t)
	t.Parallel()
	r := newRig(t, counting)
	r.createGrownTopics()
	a, b := r.start("a"), r.start("b")
	awaitFleet(a, b)
	stop := r.load(8)
	r.WaitForRecords("out", 100)

	a.Stop()
	r.write(edit(counting, "{n: count}", "{n: max(id)}"))
	r.launch("a").ExpectExit(1, "its field n was")
	r.write(stamped(grown, 2))
	a = r.start("a")
	b.WaitForLog("Deployed")
	r.WaitForRecords("tallied", 2)
	b.Stop()
	b = r.start("b")
	awaitFleet(a)

	// This is `kubectl rollout undo`: the old files, on a fresh state directory.
	b.Stop()
	r.write(stamped(grown, 1))
	r.start("fresh")
	a.WaitForLog("version=3 origin=deployment")
	r.WaitForRecords("seen", len(r.Read("seen"))+100)
	stop()
	equal(t, r.auditEvents(), 2)
	r.auditCounts()
}

func TestAnInstanceWithoutTheNewSecretLeavesItsTasksToOthers(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting)
	a := r.start("a")
	stop := r.load(8)
	r.WriteFile("two", "2")
	secret := edit(counting, ".above = 1", ".above = ${file:two}", ".below = 1", ".below = ${file:two}")
	a.deploy(secret).ExpectExit(1, "own file does not have")
	r.write(secret)
	b := r.start("b")
	a.WaitForLog("Giving up all tasks")
	awaitFleet(b)
	a.Signal(syscall.SIGHUP)
	awaitFleet(a)
	stop()
	r.auditEvents()
	r.auditCounts()
}

func TestARestartPublishesNoConfig(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting)
	for version := range 2 {
		r.write(edit(counting, ".above = 1", fmt.Sprintf(`.above = (\"LiteralSalt%d\" | length)`, version)))
		r.send(10)
		r.Drain("a", r.pipeline)
	}
	for _, topic := range []string{"plugins", "task-commits"} {
		r.Scan(topic, func(record *kgo.Record) {
			if strings.Contains(string(record.Value), "LiteralSalt") {
				t.Errorf("%s holds %s", topic, record.Value)
			}
		})
	}
}

func TestTasksAreNotHeldForAnAuthorThatHasDied(t *testing.T) {
	long.Only(t)
	t.Parallel()
	r := newRig(t, counting, "session.timeout.ms: 6000", "heartbeat.interval.ms: 500")
	a, b := r.start("a"), r.start("b")
	awaitFleet(a, b)
	stop := r.load(8)
	// The deployment waits for the frozen instance, so its author dies before it has ended.
	b.Signal(syscall.SIGSTOP)
	command := a.deploy(stamped(counting, 2))
	a.expectHistory("deployment live", "deploy pending")
	a.Kill()
	b.Signal(syscall.SIGCONT)
	command.ExpectExit(1)
	b.expectHistory("deployment live", "deploy refused")
	b.deploy(stamped(counting, 3)).ExpectExit(0)
	stop()
	r.auditEvents()
	r.auditCounts()
}

func TestARollbackThatWouldMixVersionsWaitsForAFix(t *testing.T) {
	long.Only(t)
	t.Parallel()
	r := newRig(t, counting)
	a := r.start("a", "--set", "plugins.probation.ms=60000")
	a.deploy(edit(stamped(counting, 2), ".below = 2", "error"))
	a.WaitForLog("Deployed")
	r.send(100)
	a.WaitForLog("The rollback failed")
	a.deploy(stamped(counting, 2))
	r.auditEvents()
	r.auditCounts()
}

func TestAStartDoesNotWaitForADeadInstanceToPause(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting, "session.timeout.ms: 6000", "heartbeat.interval.ms: 500")
	a := r.start("a")
	r.send(100)
	r.auditEvents()
	a.Kill()
	r.write(stamped(counting, 2))
	r.send(100)
	r.start("fresh")
	equal(t, r.auditEvents(), 2)
}

func TestInstancesStartWithNoUsableTopicOfVersions(t *testing.T) {
	t.Parallel()
	r := newRig(t, counting)
	r.CreateTopics(1, "plugins")
	a := r.start("a")
	awaitFleet(a)
	awaitFleet(r.start("b"))
	a.WaitForLog("Swaps will not work")
}
