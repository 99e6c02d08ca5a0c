package app

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom is roughly how much the heap may grow between two collections, even when a tenth of it is less.
const minHeadroom = 32 << 20

// paceGC lets the heap grow by a tenth or by minHeadroom between collections, where Go would let it double. Most of the
// heap is the stores' cache, whose memory budget would mean little if it doubled. The cache has no pointers, so
// frequent collections are cheap. Setting GOGC turns this off.
func paceGC(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for percent := 0; ; {
		metrics.Read(live)
		// Round to steps of 5 percent, because each call of SetGCPercent stops the world.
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
	// Use a pointer type: Go may pack a tiny object without pointers together with live ones, and never free it.
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}
