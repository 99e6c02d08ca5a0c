package runtime

import (
	"fmt"
	"sync/atomic"
	"time"
)

// tickInterval is the delay of a stopwatch's timer, and so how late a stopwatch may notice that time has passed.
const tickInterval = 10 * time.Millisecond

const maxExcused = 5 * time.Second

var epoch = time.Now()

// now reads the monotonic clock. It is never 0.
func now() time.Duration { return time.Since(epoch) + 1 }

// A stopwatch times the calls of one instance without reading the clock for each call. A one-shot timer sets tick. Code
// that finds tick set reads the clock and starts the timer again, so an idle instance costs nothing.
//
// The timer never stops a call. The calling goroutine does that, by comparing the clock with a moment at which the same
// call was already running.
type stopwatch struct {
	limit time.Duration
	// excused is how much of the running call does not count.
	excused time.Duration
	start   time.Duration // 0 until the running call sees a tick or the clock
	tick    atomic.Int64  // when the timer fired, or 0 while it is set
	timer   *time.Timer
}

func (w *stopwatch) init(limit time.Duration) {
	w.limit = limit
	w.timer = time.AfterFunc(tickInterval, w.fire)
}

func (w *stopwatch) fire() { w.tick.Store(int64(now())) }
func (w *stopwatch) stop() { w.timer.Stop() }

// begin marks the start of a call.
func (w *stopwatch) begin() {
	w.start, w.excused = 0, 0
	if w.ticked() {
		w.rewind()
		w.start = now()
	}
}

func (w *stopwatch) ticked() bool { return w.tick.Load() != 0 }

func (w *stopwatch) rewind() {
	w.tick.Store(0)
	w.timer.Reset(tickInterval)
}

// check returns a *Fault once the running call has used its time.
func (w *stopwatch) check() error {
	tick := time.Duration(w.tick.Load())
	if tick != 0 {
		w.rewind()
	}
	t := now()
	if w.start == 0 {
		w.start = t
		if tick != 0 {
			w.start = tick
		}
	}
	if t-w.start-w.excused >= w.limit {
		return &Fault{Kind: Timeout, Message: fmt.Sprintf("stopped at the time limit of %v", w.limit)}
	}
	return nil
}

// sleep waits for d, or until the running call has used its time.
func (w *stopwatch) sleep(d time.Duration) error {
	if err := w.check(); err != nil {
		return err
	}
	time.Sleep(min(d, w.limit-(now()-w.start-w.excused)))
	return w.check()
}
