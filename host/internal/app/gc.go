package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom is the least garbage that may gather between two collections.
const minHeadroom = 32 << 20

// paceGC lets the heap grow by a tenth between collections, where Go
// lets it double. Most of it is cache, which has no pointers and so costs a
// collection nothing, and a budget that doubled would be no budget. GOGC overrides this.
func paceGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 0; ; {
		metrics.Read(live)
		// Steps of 5 keep it from stopping the world for every small change.
		if next := 5 * int(min(20, max(2, 20*minHeadroom/(live[0].Value.Uint64()+1)))); next != percent {
			percent = next
			debug.SetGCPercent(percent)
		}
		select {
		case <-ctx.Done():
			return
		case <-nextCollection():
		}
	}
}

// nextCollection returns a channel that is closed once the collector has run again.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	// An object without pointers may share its memory with live ones.
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}
