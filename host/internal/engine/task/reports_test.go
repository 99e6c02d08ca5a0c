package task

import (
	"fmt"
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
