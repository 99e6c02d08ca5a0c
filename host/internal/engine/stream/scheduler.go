package stream

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Scheduler is a thread's only source of time and of concurrency. Another
// than RealTime can therefore run it step by step, and replay a run exactly.
type Scheduler interface {
	// Now is the wall clock.
	Now() time.Time
	// Sleep waits for d, or returns the cause for which ctx has ended.
	Sleep(ctx context.Context, d time.Duration) error
	// Go starts work beside the caller. Wait returns when it is done.
	Go(work func()) (wait func())
}

// RealTime is the Scheduler of the system's clock and of goroutines.
type RealTime struct{}

// Now implements Scheduler.
func (RealTime) Now() time.Time { return time.Now() }

// Sleep implements Scheduler.
func (RealTime) Sleep(ctx context.Context, d time.Duration) error { return topiclog.Sleep(ctx, d) }

// Go implements Scheduler.
func (RealTime) Go(work func()) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return func() { <-done }
}
