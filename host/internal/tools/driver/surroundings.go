package driver

import (
	"context"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// clock is a stream.Scheduler whose time moves only when told, and which does all work at once.
type clock struct{ now time.Time }

func (c *clock) Now() time.Time { return c.now }

func (*clock) Sleep(ctx context.Context, _ time.Duration) error { return ctx.Err() }

func (*clock) Go(work func()) (wait func()) {
	work()
	return func() {}
}

// soleMember is the stream.Membership of an instance that has its group to itself.
type soleMember struct{}

func (soleMember) Generation(context.Context, int64) (topiclog.Generation, error) {
	return topiclog.Generation{}, nil
}

func (soleMember) Refresh(context.Context, int64, topiclog.Generation) error { return nil }

func (soleMember) Confirm(context.Context, int64) error { return nil }

func (soleMember) Restored(plan.TaskID) {}
