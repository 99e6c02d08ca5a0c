package global

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// errInterrupted ends the work on a poll early, so that the thread can run the job that waits in UpdateTask.mail.
var errInterrupted = errors.New("interrupted for a change of plugins")

// job is work for a thread. It gets the thread's own context, and its error ends the thread.
type job func(ctx context.Context) error

// do runs work on the thread, between two batches, and waits for it. Once work has begun, ctx no longer ends the wait.
func (t *Thread) do(ctx context.Context, work job) error {
	var claimed atomic.Bool
	result := make(chan error, 1)
	select {
	case t.update.mail <- func(ctx context.Context) error {
		if claimed.Swap(true) {
			return nil
		}
		err := work(ctx)
		result <- err
		return err
	}:
		t.wake()
	case <-t.done:
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-t.done:
	case <-ctx.Done():
	}
	if claimed.Swap(true) {
		return <-result
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return t.stopped()
}

// stopped returns the error for a caller that finds the thread done. Only a rebuild's failure is returned as it is. The
// live thread's failure stops the application, which reports it.
func (t *Thread) stopped() error {
	if t.update.rebuilding && t.failure != nil {
		return t.failure
	}
	return errStopped
}

var errStopped = fmt.Errorf("the global thread has stopped: %w", context.Canceled)

func (t *Thread) wake() {
	select {
	case t.update.woken <- struct{}{}:
	default:
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.consumer.consumer != nil {
		t.consumer.consumer.Wake()
	}
}

// interruption returns errInterrupted if a job waits in the mail, or if the deadline has passed.
func (u *UpdateTask) interruption() error {
	if len(u.mail) > 0 || !u.deadline.IsZero() && time.Now().After(u.deadline) {
		return errInterrupted
	}
	return nil
}

// pause waits for d before a retry. A job in the mail ends the wait, since that job may remove the cause of the failure.
func (u *UpdateTask) pause(ctx context.Context, d time.Duration) error {
	if err := u.interruption(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-u.woken:
	case <-time.After(d):
	}
	return u.interruption()
}
