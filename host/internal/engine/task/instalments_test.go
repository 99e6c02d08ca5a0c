package task

import (
	"fmt"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

const pairing = `
sources: {l: {topic: l, value: json}, r: {topic: r, value: json}}
processors:
  both: {from: r, plugin: jq, config: {program: ".[]"}}
  pairs: {from: [%s], plugin: join, stores: [pairs], config: {left: l, right: both, after: 1h}}
sinks: {out: {from: pairs, topic: out, value: json}}`

// The next owners run a file with another order in the join's from list.
func TestTheNextOwnerGoesOnBetweenInstalments(t *testing.T) {
	r, reordered := newRig(t, fmt.Sprintf(pairing, "l, both")), newRig(t, fmt.Sprintf(pairing, "both, l"))
	reordered.ctx.InputIsBounded = true
	r.ctx.InputIsBounded = true
	const partners = 2500
	for i := range partners {
		r.fetch("l", 1, fmt.Sprint(i), 0)
	}
	r.requireSent()
	var want []string
	for i := range 2 * partners {
		want = append(want, fmt.Sprintf(`out {"left":%d,"right":%d}`, i%partners, i/partners))
	}

	r.fetch("r", 2, "[0,1]", 0)
	owners := 0
	for worked := true; worked; {
		var failure error
		worked, failure = r.Process()
		check(t, failure)
		if len(r.sent) > 0 && len(r.sent) < len(want) {
			handover, err := r.Handover()
			check(t, err)
			r.StreamTask, owners = NewStreamTask(reordered.ctx, plan.TaskID{}, []string{"l", "r"}, r.State, r.collector), owners+1
			check(t, r.Start(handover.Starts, wallTime))
			if !r.EventsDue() {
				t.Fatalf("with %d results sent, the task would let a drain end", len(r.sent))
			}
		}
	}
	r.requireSent(want...)
	if owners != 5 {
		t.Errorf("the task changed hands %d times, want once between each two of six instalments", owners)
	}
}
