package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// maxPeakMiB is several times what the host needs, and far under what the acts ask for.
const maxPeakMiB = 768

// An act is a record's value, and the dead letter that it must lead to, if any.
type act struct{ value, exception, message string }

// A trial puts acts among good records, and runs them through the unruly plugin.
type trial struct {
	*harness.Env
	t      *testing.T
	limits string
	sink   string
	// key is that of each act, and files are left open in the host.
	key   string
	files []*os.File
}

func newTrial(t *testing.T) *trial {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	env.WriteFile("unruly.wasm", unruly(t))
	// Only time that is meant to run out may, however busy the machine.
	return &trial{Env: env, t: t, limits: "time: 1m", sink: `topic: "{{out}}"`, key: "act"}
}

func (tr *trial) pipeline() string {
	return tr.Pipeline(`
settings:
  session.timeout.ms: 3000
  heartbeat.interval.ms: 200
  commit.interval.ms: 100
plugins:
  unruly: {module: unruly.wasm, limits: {memory: 64MiB, ` + tr.limits + `}}
sources:
  in: {topic: "{{in}}"}
processors:
  acts: {from: in, plugin: unruly, stores: [counts], on_error: dead-letter}
sinks:
  out: {from: acts, on_error: dead-letter, ` + tr.sink + `}
`)
}

// run requires the acts' dead letters, bounded memory and no rebalance. It
// returns the host's log.
func (tr *trial) run(records []*kgo.Record, acts ...act) string {
	t := tr.t
	t.Helper()
	tr.Produce("in", records...)
	cmd := harness.Command(t, tr.Dir, "run", tr.pipeline(), "--set", "state.dir="+tr.StateDir("a"))
	cmd.ExtraFiles = tr.files
	host := harness.StartCommand(t, cmd)
	harness.Eventually(t, func() error {
		if committed := tr.Committed("in")[0]; committed < int64(len(records)) && !host.Exited() {
			return fmt.Errorf("%d of %d records are committed", committed, len(records))
		}
		return nil
	})
	if host.Exited() {
		t.Fatal("the host has ended")
	}
	expectBoundedMemory(t, host)
	host.Stop()
	if count := strings.Count(host.Log(), "Assigned tasks"); count != 1 {
		t.Errorf("tasks were assigned %d times", count)
	}

	acts = slices.DeleteFunc(slices.Clone(acts), func(a act) bool { return a.exception == "" })
	letters := tr.Read("dead-letters")
	if len(letters) != len(acts) {
		t.Fatalf("the dead letters are %q, want %q", harness.Values(letters), acts)
	}
	for i, want := range acts {
		got := act{string(letters[i].Value), harness.Header(letters[i], "__streams.errors.exception"), harness.Header(letters[i], "__streams.errors.message")}
		if got.value != want.value || got.exception != want.exception || !strings.Contains(got.message, want.message) {
			t.Errorf("dead letter %d is %q, want %q", i, got, want)
		}
	}
	return host.Log()
}

// among is run with good records around each act. It also requires each record
// that did not fail to come out once, in order, with a count that no failed one raised.
func (tr *trial) among(acts ...act) string {
	tr.t.Helper()
	var records []*kgo.Record
	var want, got []string
	add := func(key, value string, passes bool) {
		if records = append(records, harness.Record(key, value)); passes {
			want = append(want, fmt.Sprint(key, "=", len(want)+1))
		}
	}
	for i := 0; i <= len(acts); i++ {
		// Enough for batches to grow again, and in a number that moves the act within them.
		for range 20 + i {
			add(strconv.Itoa(len(records)), "good", true)
		}
		if i < len(acts) {
			add(tr.key, acts[i].value, acts[i].exception == "")
		}
	}
	log := tr.run(records, acts...)
	for _, record := range tr.Read("out") {
		got = append(got, fmt.Sprint(string(record.Key), "=", binary.LittleEndian.Uint32(record.Value)))
	}
	if !slices.Equal(got, want) {
		tr.t.Errorf("the output is\n%v, want\n%v", got, want)
	}
	return log
}

func expectBoundedMemory(t *testing.T, host *harness.Process) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Log("peak memory is read on Linux only")
		return
	}
	status := harness.ReadFile(t, fmt.Sprintf("/proc/%d/status", host.PID()))
	kib, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindStringSubmatch(status)[1])
	harness.Check(t, err)
	if t.Logf("peak memory: %d MiB", kib>>10); kib>>10 > maxPeakMiB {
		t.Errorf("that is over %d MiB", maxPeakMiB)
	}
}
