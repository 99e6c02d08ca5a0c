package shadow

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

func TestARecordThatIsTriedAgainIsSampledOnce(t *testing.T) {
	tap, slot := NewTap("p", ""), &plan.Slot{Plugin: config.Ref{Name: "p"}}
	for _, call := range []struct {
		what        string
		try         int64
		first, last int64
		sampled     bool
	}{
		{"a batch", 1, 10, 19, true},
		{"more results of the same inputs", 1, 19, 19, true},
		{"its first half, after it has failed", 2, 10, 14, false},
		{"a batch that begins in it", 3, 19, 25, false},
		{"the next batch", 4, 26, 30, true},
	} {
		frame := &plugin.Frame{Records: []plugin.Record{{Event: abi.EventRecord, Offset: call.first}, {Event: abi.EventRecord, Offset: call.last}}}
		if got := tap.Begin(slot, frame, "in", call.try) != nil; got != call.sampled {
			t.Errorf("%s: sampled is %v", call.what, got)
		}
	}
}

// Otherwise a shadow would leave a version's deferred writes untried, and find it slower than it is.
func TestAReplayMayDeferWritesIfTheLiveCallMay(t *testing.T) {
	for _, may := range []bool{false, true} {
		sample := &Sample{Slot: &plan.Slot{Node: &plan.Node{}}}
		sample.KeepState(NewHistory(nil, nil), &plugin.Scope{MayDeferWrites: may}, nil, 0)
		if sample.scope.MayDeferWrites != may {
			t.Errorf("the live call may: %v, and the replay may: %v", may, !may)
		}
	}
}
