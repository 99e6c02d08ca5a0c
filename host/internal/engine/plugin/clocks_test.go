package plugin

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

type unusedClocks struct{ Clocks }

func TestALazyTimerCannotBeCancelled(t *testing.T) {
	in := &Instance{Manifest: plan.Manifest{LazyTimers: true}, scope: &Scope{Stores: make([]Store, 1), Clocks: unusedClocks{}}}
	err := in.timerCancel(args{stack: []uint64{uint64(abi.ClockWatermark), 5, 0, 0}})
	if !strings.Contains(fmt.Sprint(err), "declares lazy_timers cannot cancel") {
		t.Errorf("got %v", err)
	}
}
