package failover

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/tests/harness"
	"github.com/wasmstreams/wasmstreams/tests/long"
)

// countingLarge keeps a long text beside each count, and gives the count only while that text is right.
const countingLarge = `
settings:
  commit.interval.ms: 50
  heartbeat.interval.ms: 100
sources:
  in: {topic: "{{in}}", value: json}
processors:
  texts: {from: in, plugin: jq, config: {record: true, program: '.value.text = .key + "x" * 200000'}}
  counts: {from: texts, plugin: aggregate, stores: [counts], config: {fields: {n: count, text: first(text)}}}
  checked: {from: counts, plugin: jq, config: {record: true, program: '.value = if .value.text == .key + "x" * 200000 then {n: .value.n} else "a wrong text" end'}}
sinks:
  out: {from: checked, topic: "{{out}}", value: json}
`

// valueFiles returns the number of the value log's newest file, and how many it has.
func (a *app) valueFiles() (newest, count int) {
	paths, err := filepath.Glob(filepath.Join(a.StateDir("a"), a.App, "db", "*.values"))
	harness.Check(a.t, err)
	for _, path := range paths {
		number, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), ".values"))
		harness.Check(a.t, err)
		newest = max(newest, number)
	}
	return newest, len(paths)
}

// writeUntilAFileIsFull returns as a collection begins.
func (a *app) writeUntilAFileIsFull(keys int) {
	before, _ := a.valueFiles()
	for deadline, next := time.Now().Add(harness.Patience), int64(0); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if newest, _ := a.valueFiles(); newest > before+1 {
			return
		}
		if a.Committed("in")[0] >= next {
			a.send(keys)
			next = a.EndOffsets("in")[0]
		}
	}
	a.t.Fatal("no file of the value log has filled up")
}

func TestKillsWhileLargeValuesAreWrittenAndCollectedChangeNoResult(t *testing.T) {
	long.Only(t)
	// The keys that are seldom written have their values moved by collections.
	const keys, busyKeys = 90, 40
	a := newApp(t, v2, 1, noCache)
	a.pipeline = a.Pipeline(countingLarge)
	process, logs := a.start("a"), ""
	for _, delay := range []time.Duration{0, 10, 30, 100} {
		a.round(keys)
		a.writeUntilAFileIsFull(busyKeys)
		time.Sleep(delay * time.Millisecond)
		process.Kill()
		logs += process.Log()
		process = a.start("a")
	}
	a.round(keys)
	a.writeUntilAFileIsFull(busyKeys)
	harness.Eventually(t, func() error {
		if newest, count := a.valueFiles(); count > 3 {
			return fmt.Errorf("%d of %d files are still there", count, newest)
		}
		return nil
	})
	a.round(keys)
	if strings.Contains(logs+process.Log(), "Rebuilding") {
		t.Error("a kill has damaged the local state")
	}
}
