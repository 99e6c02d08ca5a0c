package processor

import (
	"errors"
	"math"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
)

// Clock is a source of time. A global's processor has no timers or schedules.
type Clock uint8

// The clocks.
const (
	// ClockStream is the highest timestamp that the task has taken.
	ClockStream Clock = iota
	// ClockWall is the host's clock.
	ClockWall
	// ClockWatermark is the highest time passed to [Context.AdvanceWatermark] by
	// this node of this task. It drives timers, but not schedules.
	ClockWatermark
)

// Timer fires once, when its clock has reached Due. It is kept with the node's
// first store, so the node needs one.
type Timer struct {
	Clock Clock
	Due   int64
	Key   []byte
}

// OnTimer names the function that gets timers when they fire. The timer's key
// lasts until it returns.
func (s *Setup) OnTimer(fire func(c *Context, t Timer) error) { s.context.onTimer = fire }

// SetTimer stores a timer. Setting it twice is setting it once.
func (c *Context) SetTimer(t Timer) { host.Calls.SetTimer(int32(t.Clock), t.Due, t.Key) }

// CancelTimer removes a timer, if it exists.
func (c *Context) CancelTimer(t Timer) { host.Calls.CancelTimer(int32(t.Clock), t.Due, t.Key) }

// AdvanceWatermark raises the watermark to time, if that is higher, and returns
// the watermark. It is -1 at first.
func (c *Context) AdvanceWatermark(time int64) int64 { return host.Calls.AdvanceWatermark(time) }

// HighestTime is the highest time passed to [Context.AdvanceWatermark], or the watermark if
// that is higher. The watermark stays behind a record that comes ahead of its time.
func (c *Context) HighestTime() int64 { return host.Calls.HighestTime() }

// ZoneOffset returns how many milliseconds the clocks of a zone, such as Europe/Berlin, are ahead of UTC at a time.
func ZoneOffset(zone string, time int64) (offset int64, known bool) {
	offset = host.Calls.ZoneOffset(zone, time)
	return offset, offset != math.MinInt64
}

// AdvanceWatermarkWhenIdle has the host raise the watermark to the last timer
// once a task has had no input and no lag for that long.
func (s *Setup) AdvanceWatermarkWhenIdle(after time.Duration) {
	host.Calls.IdleWatermark(after.Milliseconds())
}

// Schedule is a function that runs at an interval.
type Schedule struct{ number int32 }

// Every runs tick in each task at an interval, of at least a millisecond, of the
// stream or wall clock, with that clock's reading. Missed ticks collapse into one.
func (s *Setup) Every(clock Clock, interval time.Duration, tick func(c *Context, now int64) error) Schedule {
	s.context.schedules = append(s.context.schedules, tick)
	return Schedule{host.Calls.Schedule(int32(clock), interval.Milliseconds())}
}

// CancelSchedule ends a schedule for the current task, until that is next opened.
func (c *Context) CancelSchedule(s Schedule) { host.Calls.CancelSchedule(s.number) }

func (c *Context) tick(e *guest.Event) error {
	switch e.Type {
	case guest.EventPunctuation:
		return c.schedules[e.Source](c, e.Record.Timestamp)
	case guest.EventTimer:
		if c.onTimer == nil {
			return errors.New("a timer fired, but the plugin's setup did not call OnTimer")
		}
		return c.onTimer(c, Timer{Clock(e.Source), e.Record.Timestamp, e.Record.Key})
	}
	return nil
}
