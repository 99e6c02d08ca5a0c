package task

import (
	"bytes"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A tap passes over calls while this much waits to be replayed.
const (
	maxSamples     = 32
	maxSampleBytes = 32 << 20
)

// Tap copies calls to one plugin, for another version to replay on another
// goroutine. Tasks never wait for it.
type Tap struct {
	// Samples must each be replayed, in order, by one goroutine.
	Samples chan *Sample

	plugin string
	bytes  atomic.Int64
}

// StartTap returns nil while another tap is open.
func (s *Stats) StartTap(pluginName string) *Tap {
	tap := &Tap{Samples: make(chan *Sample, maxSamples), plugin: pluginName}
	if !s.tap.CompareAndSwap(nil, tap) {
		return nil
	}
	return tap
}

// StopTap ends the open tap.
func (s *Stats) StopTap() { s.tap.Store(nil) }

// Sample is one call to the live version.
type Sample struct {
	Slot    *plan.Slot
	Frame   plugin.Frame
	Outputs []plugin.Record
	Took    time.Duration

	tap   *Tap
	bytes int64
	// The rest is for a processor.
	scope   *plugin.Scope
	writes  storeMaps
	journal *storeJournal
	moment  *moment
}

// Replay is what another version made of a Sample.
type Replay struct {
	// Outputs is valid until the instance is next called.
	Outputs []plugin.Record
	Took    time.Duration
	// Fault is set when the call as a whole failed.
	Fault           *plugin.Fault
	DifferingWrites int
}

// Replay hands the sample's frame to instance, over the stores as the live
// version found them. It returns false when there is nothing to compare.
func (s *Sample) Replay(instance *plugin.Instance) (Replay, bool) {
	defer s.tap.bytes.Add(-s.bytes)
	if s.journal != nil {
		defer s.journal.forget(s.moment)
	}
	before := instance.Busy()
	reply, err := instance.Call(&s.Frame, s.scope)
	instance.Settle(false)
	replay := Replay{Outputs: reply.Records, Took: instance.Busy() - before}
	if err != nil {
		replay.Fault, _ = errors.AsType[*plugin.Fault](err)
		return replay, replay.Fault != nil
	}
	if s.journal != nil {
		replay.DifferingWrites = s.writes.differences(s.moment.written)
	}
	return replay, reply.RetryAt < 0
}

// sample begins a Sample of the call that is about to be made, if tap wants one.
func (r *runner) sample(tap *Tap, slot *plan.Slot, frame *plugin.Frame) *Sample {
	if r.journal != nil && r.journal.tap != tap {
		r.AbandonSamples()
	}
	if tap == nil || tap.plugin != slot.Plugin.Name || r.onTrial || len(tap.Samples) == maxSamples || tap.bytes.Load() > maxSampleBytes {
		return nil
	}
	s := &Sample{Slot: slot, Frame: *frame, tap: tap}
	s.Frame.Records = s.copyRecords(frame.Records)
	if slot.Role != abi.RoleProcessor {
		return s
	}

	if r.journal == nil {
		r.startJournal(tap)
	}
	n := r.nodes[slot.Node.Index]
	s.journal, s.moment, s.writes = r.journal, r.journal.begin(), make(storeMaps, len(r.stores))
	s.scope = &plugin.Scope{MaxEntryBytes: n.scope.MaxEntryBytes}
	for _, index := range n.Stores {
		s.scope.Stores = append(s.scope.Stores, overlay{s, index})
	}
	for _, index := range n.Globals {
		s.scope.Globals = append(s.scope.Globals, globalView{r.ctx.Globals, index})
	}
	if n.clocks != nil {
		s.scope.Clocks = &idleClocks{n.clocks.watermark}
	}
	return s
}

// finish queues the sample, if the live version answered in full.
func (s *Sample) finish(reply plugin.Reply, err error, took time.Duration) {
	if s.journal != nil {
		s.journal.calling = nil
	}
	if err != nil || reply.RetryAt >= 0 {
		return
	}
	s.Outputs, s.Took = s.copyRecords(reply.Records), took
	s.tap.bytes.Add(s.bytes)
	select {
	case s.tap.Samples <- s:
	default:
		s.tap.bytes.Add(-s.bytes)
	}
}

func (s *Sample) copyRecords(records []plugin.Record) []plugin.Record {
	records = slices.Clone(records)
	for i := range records {
		r := &records[i]
		for _, field := range [...]*[]byte{&r.Key, &r.Value, (*[]byte)(&r.Headers), &r.Output, &r.Target} {
			*field = bytes.Clone(*field)
			s.bytes += int64(len(*field)) + 32
		}
	}
	return records
}

// idleClocks lets a replay set timers that never fire.
type idleClocks struct{ watermark int64 }

func (*idleClocks) SetTimer(abi.Clock, int64, []byte, bool, *plugin.Record) error { return nil }
func (*idleClocks) CancelSchedule(int)                                            {}

func (c *idleClocks) AdvanceWatermark(to int64, _ *plugin.Record) int64 {
	c.watermark = max(c.watermark, to)
	return c.watermark
}
