package task

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/state"
)

const never = math.MaxInt64

// nodeClocks is the timers, watermark and schedules of one node of one task.
type nodeClocks struct {
	runner *runner
	node   *node

	timers [abi.ClockWatermark + 1]timerLane
	// keptWatermark is the watermark before the attempt in progress.
	watermark, keptWatermark int64

	schedules []schedule
	// scheduledBy is the instance whose schedules these are.
	scheduledBy *plugin.Instance
	key         []byte
}

// timerLane is the stored timers of one node on one clock. The key of each is
// the node's name, a zero byte, the clock, the due time (8 bytes, ordered
// bytewise) and the timer's own key.
type timerLane struct {
	store  *state.Store
	prefix []byte
	// No timer comes before from, so none is due before due. Both may be too
	// low, which costs a scan and no more.
	from []byte
	due  int64
}

type schedule struct {
	plugin.Schedule
	due int64
	// cancelled becomes a due time of never when the attempt is kept.
	cancelled bool
}

func newNodeClocks(r *runner, n *node) *nodeClocks {
	c := &nodeClocks{runner: r, node: n, watermark: -1, keptWatermark: -1}
	for clock := range c.timers {
		c.timers[clock].due = never
		if len(n.Stores) > 0 {
			prefix := append([]byte(n.Name), 0, byte(clock))
			c.timers[clock] = timerLane{store: r.stores[n.Stores[0]], prefix: prefix, from: slices.Clone(prefix), due: math.MinInt64}
		}
	}
	return c
}

func (l *timerLane) appendKey(dst []byte, due int64, key []byte) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, l.prefix...), uint64(due)^1<<63), key...)
}

func (l *timerLane) parse(stored []byte) (due int64, key []byte) {
	rest := stored[len(l.prefix):]
	return int64(binary.BigEndian.Uint64(rest) ^ 1<<63), rest[8:]
}

func (l *timerLane) dueAt(now int64) bool { return l.due <= now && l.due != never }

// end is the first key after the lane.
func (l *timerLane) end() []byte {
	end := slices.Clone(l.prefix)
	end[len(end)-1]++
	return end
}

// page returns up to limit timers that are due at now.
func (l *timerLane) page(now int64, limit int) (keys [][]byte, err error) {
	from := slices.Clone(l.from)
	l.from, l.due = append(l.from[:0], l.end()...), never
	err = l.store.ScanTimers(state.Range{From: from, To: l.end()}, func(stored []byte) bool {
		due, _ := l.parse(stored)
		if len(keys) == 0 {
			l.from, l.due = append(l.from[:0], stored...), due
		}
		if due <= now {
			keys = append(keys, slices.Clone(stored))
		}
		return due <= now && len(keys) < limit
	})
	return keys, err
}

func (c *nodeClocks) reading(clock abi.Clock) int64 {
	switch clock {
	case abi.ClockStream:
		return c.runner.streamTime
	case abi.ClockWall:
		return c.runner.wallTime
	}
	return c.watermark
}

// SetTimer also ends the batch where the timer would have to fire, or where
// one that is being fired along with cause is cancelled.
func (c *nodeClocks) SetTimer(clock abi.Clock, due int64, key []byte, set bool, cause *plugin.Record) error {
	r, lane := c.runner, &c.timers[clock]
	c.key = lane.appendKey(c.key[:0], due, key)
	if set && bytes.Compare(c.key, lane.from) < 0 {
		lane.from, lane.due = append(lane.from[:0], c.key...), due
	}
	if due <= c.reading(clock) {
		r.stopAfter(cause)
	} else if rest := r.inputs[cause.Input:]; set && clock == abi.ClockStream && due <= rest[len(rest)-1].StreamTime {
		r.stopAfter(&rest[slices.IndexFunc(rest, func(input plugin.Record) bool { return input.StreamTime >= due })])
	}
	return lane.store.SetTimer(c.key, set)
}

func (c *nodeClocks) AdvanceWatermark(to int64, cause *plugin.Record) int64 {
	if to > c.watermark {
		if c.watermark = to; to >= c.timers[abi.ClockWatermark].due {
			c.runner.stopAfter(cause)
		}
	}
	return c.watermark
}

func (c *nodeClocks) CancelSchedule(index int) {
	if index < len(c.schedules) {
		c.schedules[index].cancelled = true
	}
}

func (c *nodeClocks) settle(keep bool) {
	if !keep {
		c.watermark = c.keptWatermark
	}
	c.keptWatermark = c.watermark
	for i := range c.schedules {
		if s := &c.schedules[i]; s.cancelled && keep {
			s.due = never
		}
		c.schedules[i].cancelled = false
	}
}

// syncSchedules follows the node's instance. A schedule that a new version asks
// for again keeps its place in time.
func (c *nodeClocks) syncSchedules() {
	instance := c.runner.ctx.Plugins[c.node.Processor.ID]
	if instance == c.scheduledBy {
		return
	}
	old := c.schedules
	c.scheduledBy, c.schedules = instance, nil
	for i, wanted := range instance.Schedules {
		s := schedule{Schedule: wanted}
		if i < len(old) && old[i].Schedule == wanted {
			s = old[i]
		} else if wanted.Clock == abi.ClockWall {
			s.due = c.runner.wallTime + wanted.Interval
		}
		c.schedules = append(c.schedules, s)
	}
}

// closeAll raises the watermark to the last of its timers.
func (c *nodeClocks) closeAll() error {
	lane := &c.timers[abi.ClockWatermark]
	if lane.due == never {
		return nil
	}
	return lane.store.ScanTimers(state.Range{From: lane.from, To: lane.end(), Reverse: true}, func(stored []byte) bool {
		due, _ := lane.parse(stored)
		c.watermark = max(c.watermark, due)
		c.keptWatermark = c.watermark
		return false
	})
}

// nextDue gives the earliest stream time and watermark at which something may be due.
func (r *runner) nextDue() (stream, watermark int64) {
	stream, watermark = never, never
	for _, n := range r.nodes {
		if c := n.clocks; c != nil {
			stream, watermark = min(stream, c.timers[abi.ClockStream].due), min(watermark, c.timers[abi.ClockWatermark].due)
			for _, s := range c.schedules {
				if s.Clock == abi.ClockStream {
					stream = min(stream, s.due)
				}
			}
		}
	}
	return stream, watermark
}
