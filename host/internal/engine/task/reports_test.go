package task

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

const sending = `
sources: {in: {topic: in, value: json}}
processors: {count: {from: in, repartition: true, plugin: aggregate, stores: [counts], config: {fields: {n: count}, window: {size: 1m}}}}
sinks: {out: {from: count, topic: out, value: json}}`

func (r *rig) report() progress.Report {
	r.t.Helper()
	check(r.t, r.work())
	for _, report := range r.Reports() {
		return report
	}
	r.t.Fatal("the task makes no report")
	return progress.Report{}
}

func committedAfterOneRecord(metadata string) map[string]InputStart {
	return map[string]InputStart{"in": {Offset: 1, End: 1, Committed: 1, Metadata: metadata}}
}

func TestASenderThatRestartsReportsAsItDidBefore(t *testing.T) {
	first := newRig(t, sending)
	first.fetch("in", wallTime-1000, "{}", 0)
	check(t, first.work())
	first.Prove("in", 1, wallTime)
	want := first.report()
	metadata, err := first.metadata()
	check(t, err)

	second := newRigOf(t, sending, 0, committedAfterOneRecord(metadata["in"]))
	second.Prove("in", 1, wallTime)
	if got := second.report(); got != want || got.Deadline != wallTime+1000 {
		t.Errorf("it reports %+v, and reported %+v before", got, want)
	}
}

func TestAMissingOrDistantDeadlineGivesTheLongestWait(t *testing.T) {
	distant := fmt.Sprintf(`{"wasmstreams":1,"time":5,"inputs":{"in":{"time":5,"deadline":%d}}}`, int64(2*wallTime))
	for _, metadata := range []string{`{"wasmstreams":1,"time":5}`, distant} {
		for drains, want := range map[bool]int64{false: wallTime + 5000, true: wallTime} {
			r := newRig(t, sending)
			r.ctx.Drains = drains
			check(t, r.Start(committedAfterOneRecord(metadata), wallTime))
			if got := r.report(); got.Time != 5 || got.Deadline != want {
				t.Errorf("after %s it reports %+v, want the deadline %d", metadata, got, want)
			}
		}
	}
}

// Only counts above 1 reach the repartition, dated half a minute before their window.
const sendingRetimed = `
sources: {in: {topic: in, value: json}}
processors:
  minutes: {from: in, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m, grace: 0s}, emit: final}}
  busy: {from: minutes, plugin: jq, config: {record: true, program: 'select(.value.n > 1) | .timestamp = .value.window_start - 30000'}}
  hours: {from: busy, repartition: true, plugin: aggregate, stores: [hours], config: {fields: {n: count}, window: {size: 1h}}}
sinks: {out: {from: hours, topic: out, value: json}}`

// busyReport is the report of a task that has processed these records, and has another still to fetch.
func (r *rig) busyReport(now int64, timestamps ...int64) progress.Report {
	r.t.Helper()
	for _, timestamp := range timestamps {
		r.fetch("in", timestamp, "{}", 1)
	}
	check(r.t, r.work())
	r.wallTime = now
	r.Prove("in", r.offsets["in"], now)
	return r.report()
}

func TestOpenWindowsHoldReadersBackWhileASenderThatSetsTimestampsIsSilent(t *testing.T) {
	const later = wallTime + 10_000
	first := newRig(t, sendingRetimed)
	// The next result will be dated 90,000, when the clock reaches 180,000.
	if got := first.busyReport(later, 60_000, 61_000, 120_000, 179_999); got.Time != 30_000 || got.Quiet != (progress.Quiet{At: later, Hold: 89_999}) {
		t.Errorf("before the next window closes, it reports %+v", got)
	}
	metadata, err := first.metadata()
	check(t, err)

	// Windows that give nothing do not hold the readers for ever, and a restart forgets nothing.
	second := newRigOf(t, sendingRetimed, 0, committedAfterOneRecord(metadata["in"]))
	second.offsets["in"] = 1
	if got := second.busyReport(later, 300_000, 600_000); got.Time != 30_000 || got.Quiet != (progress.Quiet{At: later, Hold: 510_000}) {
		t.Errorf("after windows with no result, it reports %+v", got)
	}
}

func TestAWindowThatNoRecordReachesHoldsReadersBack(t *testing.T) {
	r := newRig(t, `
sources: {in: {topic: in, value: json}}
processors:
  early: {from: in, plugin: jq, config: {record: true, program: 'select(.timestamp < 150000) | .timestamp -= 1000 | {timestamp, value}'}}
  minutes: {from: early, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m, grace: 0s}, emit: final}}
  hours: {from: minutes, repartition: true, plugin: aggregate, stores: [hours], config: {fields: {n: count}, window: {size: 1h}}}
sinks: {out: {from: hours, topic: out, value: json}}`)
	if got := r.busyReport(wallTime+10_000, 70_000, 130_000, 600_000); got.Quiet.At == 0 || got.Quiet.Hold > 120_000 {
		t.Errorf("the window from 120,000 is open, and it reports %+v", got)
	}
}

func TestReadersStayAsFarBehindAsTheLastOfTheResultsWithOneDate(t *testing.T) {
	r := newRig(t, strings.Replace(sendingRetimed, ".value.window_start - 30000", "30000", 1))
	if got := r.busyReport(wallTime+10_000, 60_000, 61_000, 120_000, 121_000, 180_000, 190_000); got.Time != 30_000 || got.Quiet.Hold != 40_000 {
		t.Errorf("it reports %+v", got)
	}
}
