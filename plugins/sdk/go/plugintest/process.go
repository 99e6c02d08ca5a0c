//go:build !wasm

package plugintest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Process runs the processor on each record, as sent by its first parent, and on
// the timers and schedules that fall due. It returns what was emitted up to the
// first error.
func (h *Host) Process(records ...plugin.Record) ([]Emitted, error) {
	return h.process(guest.Event{}, records)
}

// ProcessFrom is Process for records sent by one of Parents.
func (h *Host) ProcessFrom(parent string, records ...plugin.Record) ([]Emitted, error) {
	index := slices.Index(h.Parents, parent)
	if index < 0 {
		return nil, fmt.Errorf("plugintest: %q is not in Parents", parent)
	}
	return h.process(guest.Event{Source: uint16(index)}, records)
}

// ProcessChange is Process for one change of a table. Old is the row that r replaces, or nil for a new row.
func (h *Host) ProcessChange(old *plugin.Record, r plugin.Record) ([]Emitted, error) {
	change := guest.Event{IsChange: true}
	if old != nil {
		change.Old = *old
		change.Old.Key = r.Key
	}
	return h.process(change, []plugin.Record{r})
}

// process hands over each record as e.
func (h *Host) process(e guest.Event, records []plugin.Record) (out []Emitted, err error) {
	defer h.connect()()
	f := h.fake
	if _, err := f.start(guest.Processor); err != nil {
		return nil, err
	}
	for _, r := range records {
		f.streamTime, f.idleFor = max(f.streamTime, r.Timestamp), 0
		e.Record, e.Detail = r, value.Value{}
		for again := true; again; again = f.position != nil {
			emitted, err := f.deliver(guest.Processor, e)
			if err != nil {
				return out, err
			}
			out, e.Detail = append(out, emitted...), value.Raw(f.position)
		}
		if out, err = f.fireDue(out); err != nil {
			return out, err
		}
	}
	return out, nil
}

// Wait moves WallTime on with no input, and returns what the processor emits
// from the timers and schedules that fall due.
func (h *Host) Wait(d time.Duration) ([]Emitted, error) {
	defer h.connect()()
	f := h.fake
	if _, err := f.start(guest.Processor); err != nil {
		return nil, err
	}
	h.WallTime += d.Milliseconds()
	f.idleFor += d.Milliseconds()
	if f.idleAfter > 0 && f.idleFor >= f.idleAfter {
		for t := range f.timers {
			if t.clock == watermarkClock {
				f.watermark = max(f.watermark, t.due)
			}
		}
	}
	return f.fireDue(nil)
}

const (
	streamClock = iota
	wallClock
	watermarkClock
)

// progress is the task's clocks, and what waits on them.
type progress struct {
	streamTime, watermark int64
	idleAfter, idleFor    int64
	timers                map[timer]bool
	schedules             []schedule
}

type timer struct {
	clock int32
	due   int64
	key   string
}

type schedule struct {
	clock          int32
	interval, next int64
	cancelled      bool
}

func (f *fake) now(clock int32) int64 {
	return [...]int64{streamClock: f.streamTime, wallClock: f.WallTime, watermarkClock: f.watermark}[clock]
}

func (f *fake) fireDue(out []Emitted) ([]Emitted, error) {
	for {
		e, due := f.takeTimer()
		if !due {
			e, due = f.takeTick()
		}
		if !due {
			return out, nil
		}
		e.Record.Origin.Offset = -1
		emitted, err := f.deliver(guest.Processor, e)
		if err != nil {
			return out, err
		}
		out = append(out, emitted...)
	}
}

func (f *fake) takeTimer() (guest.Event, bool) {
	var due []timer
	for t := range f.timers {
		if t.due <= f.now(t.clock) {
			due = append(due, t)
		}
	}
	if len(due) == 0 {
		return guest.Event{}, false
	}
	t := slices.MinFunc(due, func(a, b timer) int {
		return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.key, b.key), cmp.Compare(a.clock, b.clock))
	})
	delete(f.timers, t)
	record := plugin.Record{Key: []byte(t.key), Timestamp: t.due}
	return guest.Event{Type: guest.EventTimer, Source: uint16(t.clock), Record: record}, true
}

func (f *fake) takeTick() (guest.Event, bool) {
	for i := range f.schedules {
		s := &f.schedules[i]
		if now := f.now(s.clock); !s.cancelled && s.next <= now {
			s.next += ((now-s.next)/s.interval + 1) * s.interval
			return guest.Event{Type: guest.EventPunctuation, Source: uint16(i), Record: plugin.Record{Timestamp: now}}, true
		}
	}
	return guest.Event{}, false
}

func (f *fake) SetTimer(clock int32, due int64, key []byte) {
	f.changeTimer(timer{clock, due, string(key)}, true)
}

func (f *fake) CancelTimer(clock int32, due int64, key []byte) {
	f.changeTimer(timer{clock, due, string(key)}, false)
}

func (f *fake) changeTimer(t timer, keep bool) {
	require(len(f.stores) > 0, "timers need a store: add one to Host.Stores")
	if f.timers == nil {
		f.timers = map[timer]bool{}
	}
	set(f, f.timers, t, true, keep)
}

func (f *fake) AdvanceWatermark(time int64) int64 {
	old := f.watermark
	f.undo = append(f.undo, func() { f.watermark = old })
	f.watermark = max(old, time)
	return f.watermark
}

func (f *fake) Declare(value.Value) {
	require(f.phase == settingUp, "Declare works only in the setup function")
}

func (f *fake) HighestTime() int64 { return f.watermark }

func (f *fake) ZoneOffset(zone string, millis int64) int64 {
	location, err := time.LoadLocation(zone)
	if err != nil {
		return math.MinInt64
	}
	_, seconds := time.UnixMilli(millis).In(location).Zone()
	return int64(seconds) * 1000
}

func (f *fake) IdleWatermark(after int64) {
	require(f.phase == settingUp, "AdvanceWatermarkWhenIdle works only in the setup function")
	f.idleAfter = after
}

func (f *fake) Schedule(clock int32, interval int64) int32 {
	require(f.phase == settingUp, "Every works only in the setup function")
	require(clock != watermarkClock && interval > 0, "a schedule needs the stream or wall clock and at least 1ms")
	s := schedule{clock: clock, interval: interval}
	if clock == wallClock {
		s.next = f.WallTime + interval
	}
	f.schedules = append(f.schedules, s)
	return int32(len(f.schedules) - 1)
}

func (f *fake) CancelSchedule(number int32) {
	s := &f.schedules[number]
	old := s.cancelled
	f.undo = append(f.undo, func() { s.cancelled = old })
	s.cancelled = true
}
