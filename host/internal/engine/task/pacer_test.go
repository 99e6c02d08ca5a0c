package task

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

func TestAPacerBlamesJustTheBadRecords(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bad := rapid.SliceOfN(rapid.SampledFrom([]bool{false, false, false, true}), 1, 300).Draw(t, "bad")
		kind := rapid.SampledFrom([]plugin.FaultKind{plugin.KindError, plugin.KindTrap}).Draw(t, "kind")
		var p pacer
		for next, tries := 0, 0; next < len(bad); tries++ {
			if tries > 5*len(bad) {
				t.Fatalf("it is still at record %d", next)
			}
			count, first := min(p.limit(), len(bad)-next), 0
			for first < count && !bad[next+first] {
				first++
			}
			if first == count {
				p.succeeded(count, 0)
				next += count
			} else if p.failed(&Failure{Fault: plugin.Fault{Kind: kind, Input: int32(first)}}, count) {
				if !bad[next] {
					t.Fatalf("it blames record %d", next)
				}
				next++
			}
		}
	})
}

func TestATrapMustRecur(t *testing.T) {
	var p pacer
	trap := &Failure{Fault: plugin.Fault{Kind: plugin.KindTrap}}
	if first, second := p.failed(trap, 1), p.failed(trap, 1); first || !second {
		t.Errorf("the first stands: %v; the second: %v", first, second)
	}
}

func TestSlowBatchesShrink(t *testing.T) {
	var p pacer
	for range 10 {
		p.succeeded(p.limit(), 0)
	}
	full := p.limit()
	p.succeeded(full, 3*batchTime)
	if full != maxBatchRecords || p.limit() != full/2 {
		t.Errorf("it grew to %d, and shrank to %d", full, p.limit())
	}
}
