package swap_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestSwapsUnderLoadAtTheOffsetsInTheHistory(t *testing.T) {
	t.Parallel()
	for _, guarantee := range []string{"at_least_once", "exactly_once_v2", "exactly_once_alpha"} {
		t.Run(guarantee, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 2, counting)
			a := r.start("a", "--set", "processing.guarantee="+guarantee, "--set", "num.stream.threads=2", "--set", "commit.interval.ms=200")
			r.probe("v", "file")
			stop, stamps := r.load(20), map[string]string{digest(stampModule): "file"}
			for _, stamp := range []string{"one_", "two_", "last"} {
				stamps[digest(stamping(stamp))] = stamp
				equal(t, len(a.put(stamping(stamp)).Cutovers), 2)
			}
			stop()
			r.probe("v", "last")
			a.plugin("rollback", "stamp").ExpectExit(0)
			r.probe("v", "two_")
			a.audit(stamps)
			a.expectOutcomes("file replaced", "swap replaced", "swap replaced", "swap rolled_back", "rollback live")
			contains(t, a.plugin("history").ExpectExit(0).Stdout(), digest(stamping("last"))[:12], "rolled back by hand", r.Topic("in")+"[1]@")
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, strings.Replace(counting, "{time: 1m}}", "{module: 1MiB}}\n  pinned: {module: stamp.wasm, sha256: "+digest(stampModule)+"}", 1))
	a, good := r.start("a"), stamping("good")
	for _, c := range []struct {
		name, path, token string
		body              []byte
		status            int
		message           string
	}{
		{"no token", "stamp", "", good, 401, "token"},
		{"wrong token", "stamp", "guess", good, 401, "token"},
		{"not Wasm", "stamp", token, []byte("package main"), 422, "nothing has changed"},
		{"cut short", "stamp", token, good[:len(good)/2], 422, "nothing has changed"},
		{"no plugin", "stamp", token, []byte("\x00asm\x01\x00\x00\x00"), 422, "not a wasmstreams plugin"},
		{"newer ABI", "stamp", token, bytes.Replace(good, []byte("abi_v1"), []byte("abi_v9"), 1), 422, "ABI version 9"},
		{"unknown import", "stamp", token, bytes.Replace(good, []byte("store_get"), []byte("store_gut"), 1), 422, "unknown import"},
		{"traps as it starts", "stamp", token, marked("bad_s1"), 422, "failed to start"},
		{"wrong role", "stamp", token, builtin(t, "skip"), 422, "a processor is needed"},
		{"refuses its config", "stamp", token, builtin(t, "rekey"), 422, "key"},
		{"too large", "stamp", token, padded(good, 1<<20), 413, "limits.module"},
		{"empty", "stamp", token, nil, 400, "empty"},
		{"unknown name", "stump", token, good, 404, "stamp"},
		{"pinned", "pinned", token, good, 403, "pinned"},
		{"other digest", "stamp?if_current=" + digest(good), token, good, 409, digest(stampModule)},
		{"nothing to rebuild", "stamp?rebuild=true", token, good, 422, "feeds no global"},
	} {
		status, answer, err := a.send("PUT", "/v1/plugins/"+c.path, c.token, c.body)
		if harness.Check(t, err); status != c.status || !strings.Contains(string(answer), c.message) {
			t.Errorf("%s: got %d %s, want %d and %q", c.name, status, answer, c.status, c.message)
		}
	}
	for _, route := range []string{"rollback", "shadow"} {
		status, _, err := a.send("POST", "/v1/plugins/stamp/"+route, "", good)
		harness.Check(t, err)
		equal(t, status, http.StatusUnauthorized)
	}
	a.swap(marked("bad_s1")).ExpectExit(1, "failed to start")
	a.plugin("rollback", "stamp").ExpectExit(1, "no earlier version")
	r.probe("v", "file")
	a.expectOutcomes("file live")
	a.swap(good, "--if-current", digest(stampModule)).ExpectExit(0)
	r.probe("v", "good")
}

func TestAFlawedVersionIsRolledBackEverywhere(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, impatient)
	a, b := r.start("a", probation(time.Minute)...), r.start("b")
	awaitFleet(t, a, b)
	stamps := map[string]string{digest(stampModule): "file"}
	for i, mark := range []string{"trapt1", "loopl1"} {
		stamps[digest(marked(mark))] = mark[:4]
		command := a.swap(marked(mark))
		for _, in := range []*instance{a, b} {
			in.WaitForLog(fmt.Sprintf("version=%d origin=swap", 2*i+1))
		}
		r.probe("v", mark[:4])
		// One instance finds the flaw, and both go back.
		r.ProduceTo("in", int32(i), harness.Record(fmt.Sprint("key-", i), "!"))
		command.ExpectExit(1, "was rolled back", "plugin stamp failed at")
		// The cause may name the instance whose log has the rest of it.
		listed := strings.ReplaceAll(command.Stdout(), "log of instance 127.0.0.1:", "")
		equal(t, strings.Count(listed, "127.0.0.1:"), 2)
		r.probe("!", "file")
	}
	a.expectOutcomes("file replaced", "swap rolled_back", "rollback replaced", "swap rolled_back", "rollback live")
	a.audit(stamps)
	equal(t, len(r.Read("dead-letters")), 0)
}

func TestASecondBadVersionIsNotJudgedAgainstTheFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, counting)
	a := r.start("a", probation(time.Hour)...)
	for _, mark := range []string{"bad1t1", "bad2t1"} {
		a.call("PUT", "/v1/plugins/stamp?wait=false", marked(mark), new(any))
		a.WaitForLog("origin=swap sha256=" + digest(marked(mark)))
	}
	r.probe("!", "file")
	a.WaitForLog("origin=rollback")
	equal(t, a.history()[3].SHA256, digest(stampModule))
	equal(t, len(r.Read("dead-letters")), 0)
}

func TestProbationSparesAVersionThatIsNotToBlame(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, counting)
	a := r.start("a", probation(time.Minute)...)
	a.call("PUT", "/v1/plugins/stamp?wait=false", marked("fusye1"), new(any))
	a.WaitForLog("Swapped plugin")
	// The old version traps on the first too, and the new one refuses the second on purpose.
	r.Produce("in", harness.Record("key-0", "#"), harness.Record("key-0", "!"))
	equal(t, harness.Values(r.WaitForRecords("dead-letters", 2)), []string{"#", "!"})
	r.probe("v", "fusy")
	equal(t, parse(t, r.Read("out")[0]).count, 1)
	equal(t, len(a.history()), 2)
}

func TestAfterProbationATrapGoesToTheHandler(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, counting)
	a := r.start("a", probation(100*time.Millisecond)...)
	a.swap(marked("latet1")).ExpectExit(0)
	r.broadcast("!")
	r.WaitForRecords("dead-letters", 1)
	a.expectOutcomes("file replaced", "swap live")
}

func TestAnInstanceThatCannotLoadAVersionRollsItBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, strings.Replace(counting, "time: 1m", `module: "${file:limit}"`, 1))
	r.WriteFile("limit", "1MiB")
	a := r.start("a")
	r.WriteFile("limit", "4KiB")
	awaitFleet(t, a, r.start("b"))
	a.swap(padded(stamping("wide"), 8<<10)).ExpectExit(1, "was rolled back", "limits.module")
	r.probe("v", "file")
}

func TestLateJoinersAndRestartsRunTheCurrentVersion(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, counting)
	a := r.start("a")
	// This is larger than any message that the broker takes.
	a.swap(padded(stamping("huge"), 3<<20)).ExpectExit(0)
	a.Stop()
	for round, name := range []string{"a", "new"} {
		r.broadcast("v")
		r.Drain(name, r.pipeline).WaitForLog("Running the fleet's version")
		for _, record := range r.WaitForRecords("out", 2*round+2) {
			equal(t, parse(t, record).stamp, "huge")
		}
	}

	r.Run("reset", r.pipeline, "--yes", "--set", "state.dir="+r.StateDir("a")).ExpectExit(0)
	a = r.start("a")
	r.probe("v", "huge")
	a.Stop()
	r.DeleteTopic("plugins")
	r.start("a").WaitForLog("no longer in the topic")
	r.probe("v", "file")
}

func TestDeploymentsAndSwapsRank(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, counting)
	restart := func(name, file, want string) *instance {
		t.Helper()
		r.WriteFile("stamp.wasm", string(stamping(file)))
		in := r.start(name)
		r.probe("v", want)
		return in
	}
	a := restart("a", "old_", "old_")
	a.put(stamping("fix1"))
	a.Stop()
	restart("straggler", "old_", "fix1").Stop()
	a = restart("a", "new_", "new_")
	// It has only been restarted, before the rollout has reached it.
	restart("straggler", "old_", "new_").Stop()
	a.put(stamping("fix2"))
	a.Stop()
	// The rollout of the same deployment goes on.
	restart("straggler", "new_", "fix2").Stop()
	// An instance that starts afresh on older files does so on purpose.
	a = restart("fresh", "old_", "old_")
	a.expectOutcomes("file replaced", "swap replaced", "deployment replaced", "swap replaced", "deployment live")
}

func TestConcurrentSwapsSettleOnOneWinner(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2, counting)
	fleet := []*instance{r.start("a"), r.start("b")}
	awaitFleet(t, fleet...)
	var requests sync.WaitGroup
	statuses := make([]int, 6)
	for i := range statuses {
		requests.Go(func() {
			statuses[i], _, _ = fleet[i%2].send("PUT", "/v1/plugins/stamp?if_current="+digest(stampModule), token, stamping(fmt.Sprint("try", i)))
		})
	}
	requests.Wait()
	var winners []string
	for i, status := range statuses {
		if status != http.StatusConflict {
			equal(t, status, http.StatusOK)
			winners = append(winners, fmt.Sprint("try", i))
		}
	}
	equal(t, len(winners), 1)
	r.probe("v", winners[0])
	fleet[1].expectOutcomes("file replaced", "swap live")
}

func TestFormatsHandlersAndConfigsAreSwapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, `
plugins:
  reader: {builtin: string}
  writer: {builtin: json}
  triage: {builtin: skip}
sources:
  in: {topic: "{{in}}", value: reader, on_error: triage}
processors:
  keyed: {from: in, plugin: rekey, config: {key: $key}}
sinks:
  out: {from: keyed, topic: "{{out}}", value: writer}
`)
	a, sent := r.start("a"), 0
	expect := func(value, want string) {
		t.Helper()
		r.Produce("in", harness.Record("k", value))
		sent++
		last := r.WaitForRecords("out", sent)[sent-1]
		equal(t, string(last.Key)+" "+string(last.Value), want)
	}
	expect(`{"id": "x"}`, `k "{\"id\": \"x\"}"`)
	a.plugin("swap", "reader", r.file(builtin(t, "json"))).ExpectExit(0)
	expect(`{"id": "x"}`, `k {"id":"x"}`)
	a.plugin("swap", "rekey", "--node", "keyed", "--config", r.WriteFile("bad.yaml", "kee: id")).ExpectExit(1, "nothing has changed")
	a.plugin("swap", "rekey", "--node", "keyed", "--config", r.WriteFile("config.yaml", "key: id")).ExpectExit(0)
	expect(`{"id": "x"}`, `x {"id":"x"}`)
	a.plugin("rollback", "rekey").ExpectExit(0)
	a.plugin("swap", "writer", r.file(builtin(t, "string"))).ExpectExit(0)
	expect(`"text"`, `k text`)

	// A handler that would stop the application fails its probation.
	a.Stop()
	a = r.start("a", probation(time.Minute)...)
	command := a.plugin("swap", "triage", r.file(builtin(t, "fail")))
	a.WaitForLog("Swapped plugin")
	r.Produce("in", harness.Record("k", "not JSON"))
	command.ExpectExit(1, "was rolled back")
	expect(`"on"`, `k on`)
}

func TestTimersCarryOver(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, `
sources:
  in: {topic: "{{in}}", value: json, timestamp: at}
processors:
  counted: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}, window: {size: 1s}, emit: final}}
sinks:
  out: {from: counted, topic: "{{out}}", value: json}
`)
	a := r.start("a", "--set", "commit.interval.ms=50")
	r.Produce("in", harness.Record("early", `{"at": 1000}`), harness.Record("early", `{"at": 1500}`))
	r.WaitCommitted("in")
	a.plugin("swap", "aggregate", r.file(padded(builtin(t, "aggregate"), 1))).ExpectExit(0)
	// Only the timer that the old version set knows of the key early.
	r.Produce("in", harness.Record("other", `{"at": 5000}`))
	contains(t, harness.Latest(r.WaitForRecords("out", 1))["early"], `"n":2`)
}
