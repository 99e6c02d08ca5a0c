package task

import (
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// fire makes one attempt at the first batch of timers, or the first punctuation, that is due on one of clocks. Upstream
// nodes go first. It reports whether anything was due.
func (t *StreamTask) fire(clocks ...abi.Clock) (bool, error) {
	for _, n := range t.nodes {
		c := n.clocks
		if c == nil {
			continue
		}
		c.syncSchedules()
		if lane := &c.timers[abi.ClockWatermark]; lane.unstored.isFull() || lane.unstoredDue() <= c.reading(abi.ClockWatermark) {
			if err := c.storeLazyTimers(); err != nil {
				return false, err
			}
		}
		for _, clock := range clocks {
			now := c.reading(clock)
			if lane := &c.timers[clock]; lane.dueAt(now) {
				timers, err := lane.page(t.ctx.firing.timers[:0], now, t.firing.limit())
				if err != nil {
					return false, err
				}
				if len(timers) > 0 {
					return true, t.fireTimers(n, clock, timers)
				}
			}
			// Stream schedules go by the last record's time, and not by reports. Missed ticks collapse into one, so the
			// number of ticks would otherwise depend on when reports happen to arrive.
			if clock == abi.ClockStream {
				now = t.recordTime
			}
			for i := range c.schedules {
				if s := &c.schedules[i]; s.Clock == clock && s.due <= now && s.due != never {
					return true, t.punctuate(n, i, now)
				}
			}
		}
	}
	return false, nil
}

func (t *StreamTask) event(event abi.Event, number int, timestamp int64) plugin.Record {
	return plugin.Record{Event: event, Parent: uint16(number), Timestamp: timestamp, Offset: -1, StreamTime: t.streamTime, Progress: timestamp}
}

func (t *StreamTask) appendTimerEvent(inputs []plugin.Record, clock abi.Clock, due int64, key []byte) []plugin.Record {
	event := t.event(abi.EventTimer, int(clock), due)
	event.Key, event.Input = key, int32(len(inputs))
	return append(inputs, event)
}

// firingScratch is the memory of the last batch of timers, for the next to use.
type firingScratch struct {
	timers    []storedTimer
	inputs    []plugin.Record
	spellings []spelling
}

func (t *StreamTask) fireTimers(n *node, clock abi.Clock, timers []storedTimer) error {
	if at := slices.IndexFunc(timers, storedTimer.isBundle); at == 0 {
		return t.fireBundle(n, timers[0])
	} else if at > 0 {
		timers = timers[:at]
	}
	lane := &n.clocks.timers[clock]
	inputs, spellings := t.ctx.firing.inputs[:0], t.ctx.firing.spellings[:0]
	for _, timer := range timers {
		due, key := lane.parse(timer.key)
		inputs, spellings = t.appendTimerEvent(inputs, clock, due, key), append(spellings, parseSpelling(timer.note))
	}
	t.ctx.firing = firingScratch{timers, inputs, spellings}
	remove := func(count int) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = lane.remove(timers[i])
		}
		return err
	}
	return t.runTimers(clock, batch{start: n, inputs: inputs, spellings: spellings, consume: remove})
}

func (t *StreamTask) runTimers(clock abi.Clock, b batch) error {
	n := b.start
	b.partition = t.ID.Partition
	// If a window is closed early, its result still gets the clock time at which it would normally have closed.
	for i := 0; clock == abi.ClockWatermark && n.follows && i < len(b.inputs); i++ {
		b.times = append(b.times, max(n.clock.time, n.clockTimeOf(b.inputs[i].Timestamp)))
	}
	_, err := t.runEvents(b)
	return err
}

func (t *StreamTask) punctuate(n *node, index int, now int64) error {
	inputs := []plugin.Record{t.event(abi.EventPunctuation, index, now)}
	done, err := t.runEvents(batch{start: n, partition: t.ID.Partition, inputs: inputs})
	if s := &n.clocks.schedules[index]; done && s.due != never {
		// Missed ticks collapse into one. If the sum overflows, the schedule never fires again.
		s.due += ((now-s.due)/s.Interval + 1) * s.Interval
		if s.due <= now {
			s.due = never
		}
	}
	return err
}

// runEvents makes one attempt at b, and passes a failure to its handler. It reports whether the first event is done.
func (t *StreamTask) runEvents(b batch) (bool, error) {
	done, err := t.run(b, &t.firing)
	f, failed := errors.AsType[*Failure](err)
	if !failed {
		t.changed = t.changed || done > 0
		return done > 0, err
	}
	kept, err := t.resolve(f, b, b.inputs[0], func() error { return t.retryEvent(b) })
	if err != nil {
		return false, err
	}
	t.changed = true
	if b.consume != nil && !kept {
		err = b.consume(1)
		t.stores[b.start.Stores[0]].Keep()
		b.start.clocks.endAttempt(true)
	}
	return true, err
}
