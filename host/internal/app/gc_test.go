package app

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"
)

func TestTheCollectorsPaceFollowsTheHeap(t *testing.T) {
	t.Setenv("GOGC", "")
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	var pacer sync.WaitGroup
	defer pacer.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	pacer.Go(func() { paceGC(ctx) })

	await := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); ; runtime.GC() {
			metrics.Read(percent)
			if percent[0].Value.Uint64() == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the heap may grow by %d%%, want %d%%", percent[0].Value.Uint64(), want)
			}
		}
	}
	await(100)
	cache := make([]byte, 10*minHeadroom)
	await(10)
	runtime.KeepAlive(cache)
	await(100)
}
