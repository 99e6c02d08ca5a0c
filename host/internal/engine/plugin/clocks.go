package plugin

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/support/eventtime"
)

// Clocks is the timers, watermark and schedules of one node of one task. In each method, cause is the record that the
// guest is working on.
type Clocks interface {
	SetTimer(clock abi.Clock, due int64, key []byte, set bool, cause *Record) error
	AdvanceWatermark(to int64, cause *Record) int64
	HighestTime() int64
	CancelSchedule(schedule int)
}

// Schedule asks for a punctuation every Interval milliseconds of Clock.
type Schedule struct {
	Clock    abi.Clock
	Interval int64
}

const (
	maxSchedules = 64
	// maxInterval, over a thousand years, keeps sums of times from overflowing.
	maxInterval = 1 << 45
)

// MaxTimerRepeats limits how many times in a row timers may set themselves or earlier timers. Timers that are due run
// before any input, so such a cycle would stall the task.
const MaxTimerRepeats = 10_000

// ErrTimerCycle is what Clocks.SetTimer returns past MaxTimerRepeats.
var ErrTimerCycle = limitError("timers set themselves or earlier ones %d times in a row, which keeps all input waiting; set a later one", MaxTimerRepeats)

var errNotStarting = errors.New("only a processor may call this, from " + abi.ExportInit)

func (in *Instance) clocks() (Clocks, error) {
	if in.scope == nil {
		return nil, errNotProcessing
	}
	if in.scope.Clocks == nil {
		return nil, errors.New("a global has no timers or stream time")
	}
	return in.scope.Clocks, nil
}

func (in *Instance) timerSet(a args) error    { return in.timer(a, true) }
func (in *Instance) timerCancel(a args) error { return in.timer(a, false) }

func (in *Instance) timer(a args, set bool) error {
	clocks, err := in.clocks()
	if err != nil {
		return err
	}
	if a.u32(0) > uint32(abi.ClockWatermark) {
		return fmt.Errorf("%d is not a clock", a.u32(0))
	}
	if len(in.scope.Stores) == 0 {
		return errors.New("timers are kept with the node's first store, and it names none; add one under stores")
	}
	if !set && in.Manifest.LazyTimers && abi.Clock(a.u32(0)) == abi.ClockWatermark {
		return errors.New("a module that declares lazy_timers cannot cancel one; let it fire, and find nothing to do")
	}
	key, err := a.key(2)
	if err != nil {
		return err
	}
	if len(key) > in.scope.MaxEntryBytes {
		return limitError("a timer's key of %d bytes is past the limit of %d; raise max.request.size and the changelog's max.message.bytes", len(key), in.scope.MaxEntryBytes)
	}
	if err := in.chargeWrite(len(key)); err != nil {
		return err
	}
	if err := clocks.SetTimer(abi.Clock(a.u32(0)), a.i64(1), key, set, in.Current()); err != nil {
		return in.storeError(err)
	}
	return nil
}

func (in *Instance) watermarkAdvance(a args) error {
	clocks, err := in.clocks()
	if err == nil {
		a.stack[0] = uint64(clocks.AdvanceWatermark(a.i64(0), in.Current()))
	}
	return err
}

func (in *Instance) watermarkHighest(a args) error {
	clocks, err := in.clocks()
	if err == nil {
		a.stack[0] = uint64(clocks.HighestTime())
	}
	return err
}

// maxZones bounds what a guest can make the host look up and keep.
const maxZones, maxZoneName = 1024, 64

func (in *Instance) zoneOffset(a args) error {
	name, err := a.bytes(0)
	if err != nil {
		return err
	}
	name = name[:min(len(name), maxZoneName)]
	zone, known := in.zones[string(name)]
	if !known {
		if len(in.zones) == maxZones {
			return limitError("a plugin may ask about %d time zones", maxZones)
		}
		// An unknown zone is an answer, not a fault.
		zone, _ = eventtime.LoadZone(string(name))
		if in.zones == nil {
			in.zones = map[string]*time.Location{}
		}
		in.zones[string(name)] = zone
	}
	offset := int64(math.MinInt64)
	if zone != nil {
		_, seconds := time.UnixMilli(a.i64(2)).In(zone).Zone()
		offset = int64(seconds) * 1000
	}
	a.stack[0] = uint64(offset)
	return nil
}

func (in *Instance) checkInterval(interval int64) error {
	switch {
	case !in.starting || in.setup.Role != abi.RoleProcessor:
		return errNotStarting
	case in.setup.Global:
		return errors.New("a global has no punctuation")
	case interval < 1:
		return fmt.Errorf("the interval is %d ms, and must be 1 or more", interval)
	}
	return nil
}

func (in *Instance) watermarkIdle(a args) error {
	if err := in.checkInterval(a.i64(0)); err != nil {
		return err
	}
	in.IdleAfter = min(a.i64(0), maxInterval)
	return nil
}

func (in *Instance) schedule(a args) error {
	if err := in.checkInterval(a.i64(1)); err != nil {
		return err
	}
	if a.u32(0) > uint32(abi.ClockWall) {
		return fmt.Errorf("%d is neither the stream clock nor the wall clock", a.u32(0))
	}
	if len(in.Schedules) == maxSchedules {
		return limitError("a plugin may have %d schedules", maxSchedules)
	}
	in.Schedules = append(in.Schedules, Schedule{Clock: abi.Clock(a.u32(0)), Interval: min(a.i64(1), maxInterval)})
	a.result(len(in.Schedules) - 1)
	return nil
}

func (in *Instance) scheduleCancel(a args) error {
	clocks, err := in.clocks()
	if err != nil {
		return err
	}
	if int64(a.u32(0)) >= int64(len(in.Schedules)) {
		return fmt.Errorf("there is no schedule %d", a.u32(0))
	}
	clocks.CancelSchedule(int(a.u32(0)))
	return nil
}
