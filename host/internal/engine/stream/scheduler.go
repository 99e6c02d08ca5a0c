package stream

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Scheduler gives a thread its clock and its goroutines. Tests replace RealTime with a Scheduler that runs the thread
// step by step, and can replay a run exactly.
type Scheduler interface {
	// Now is the wall clock.
	Now() time.Time
	// Sleep waits for d. If ctx ends first, it returns the context's cause.
	Sleep(ctx context.Context, d time.Duration) error
	// Go runs work concurrently with the caller. wait returns when work is done.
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
