// Package shadow copies the calls to a live plugin, so that another version can be tried on the same records and state
// without any effect.
//
// Start with [Tap], from which a task gets a [Sample] for each call that is copied. [Sample.Replay] repeats the call on
// the other version. A [History] lets that replay read the stores as they were when the sample was taken.
package shadow

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// A tap takes no samples while this many samples, or bytes, wait to be replayed.
const (
	maxSamples     = 32
	maxSampleBytes = 32 << 20
)

// Tap copies calls to one plugin, for another version to replay on another
// goroutine. Tasks never wait for it.
type Tap struct {
	// Samples delivers the copied calls. One goroutine must replay every one of them, in order.
	Samples chan *Sample

	plugin, node string
	bytes        atomic.Int64

	mu   sync.Mutex
	ends map[input]end
}

// input identifies the records that one slot gets from one partition.
type input struct {
	slot      *plan.Slot
	topic     string
	partition int32
}

// end is the last offset of an input that was sampled, and the try in which it was sampled.
type end struct{ offset, try int64 }

// NewTap returns a Tap on the plugin of that name. A nodeID that is not empty narrows it to that node.
func NewTap(pluginName, nodeID string) *Tap {
	return &Tap{Samples: make(chan *Sample, maxSamples), plugin: pluginName, node: nodeID, ends: map[input]end{}}
}

// Sample is one call to the live version.
type Sample struct {
	// InputTopic is the topic that the records were read from. For a serializer, Frame names the output topic instead.
	InputTopic string

	Slot    *plan.Slot
	Frame   plugin.Frame
	Outputs []plugin.Record
	Took    time.Duration

	tap   *Tap
	bytes int64
	// The rest is for a processor.
	scope   *plugin.Scope
	writes  storeMaps
	history *History
	moment  *moment
}

// Replay is the result of running a Sample on another version.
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
	if s.history != nil {
		defer s.history.forget(s.moment)
	}
	before := instance.Busy()
	reply, err := instance.Call(&s.Frame, s.scope)
	instance.EndAttempt(false)
	replay := Replay{Outputs: reply.Records, Took: instance.Busy() - before}
	if err != nil {
		replay.Fault, _ = errors.AsType[*plugin.Fault](err)
		return replay, replay.Fault != nil
	}
	if s.history != nil {
		replay.DifferingWrites = s.writes.differences(s.moment.written)
	}
	return replay, reply.RetryAt < 0
}

// Begin starts a Sample of the call that is about to be made, or returns nil if the tap skips this call. The task must
// pass a different try each time that it begins a batch or retries one.
func (t *Tap) Begin(slot *plan.Slot, frame *plugin.Frame, inputTopic string, try int64) *Sample {
	wanted := t.plugin == slot.Plugin.Name && (t.node == "" || t.node == slot.Node.ID)
	if !wanted || len(t.Samples) == maxSamples || t.bytes.Load() > maxSampleBytes || !t.claim(input{slot, inputTopic, frame.Partition}, frame.Records, try) {
		return nil
	}
	s := &Sample{InputTopic: inputTopic, Slot: slot, Frame: *frame, tap: t}
	s.Frame.Records = s.copyRecords(frame.Records)
	return s
}

// claim returns false if an earlier try has sampled one of the records, as when a batch is retried. This keeps a record
// from being counted twice.
func (t *Tap) claim(in input, records []plugin.Record, try int64) bool {
	if len(records) == 0 || records[0].Event != abi.EventRecord || records[0].Offset < 0 {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if last, found := t.ends[in]; found && last.try != try && records[0].Offset <= last.offset {
		return false
	}
	t.ends[in] = end{records[len(records)-1].Offset, try}
	return true
}

// KeepState is called before a processor's live call, whose scope is live. It lets the replay see the stores and the
// watermark as they are now. The replay reads globals as they are at its own time.
func (s *Sample) KeepState(history *History, live *plugin.Scope, globals []Global, watermark int64) {
	s.history, s.moment, s.writes = history, history.begin(), make(storeMaps, len(history.stores))
	s.scope = &plugin.Scope{MaxEntryBytes: live.MaxEntryBytes, MayResume: live.MayResume, MayDeferWrites: live.MayDeferWrites}
	for _, index := range s.Slot.Node.Stores {
		s.scope.Stores = append(s.scope.Stores, overlay{s, index})
	}
	for _, global := range globals {
		s.scope.Globals = append(s.scope.Globals, globalView{global})
	}
	if live.Clocks != nil {
		s.scope.Clocks = &idleClocks{watermark}
	}
}

// Finish queues the sample, if the live version answered in full.
func (s *Sample) Finish(reply plugin.Reply, err error, took time.Duration) {
	if s.history != nil {
		s.history.calling = nil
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
		if old := r.Old(); old != nil {
			r.Row = &plugin.Row{Old: &s.copyRecords([]plugin.Record{*old})[0]}
		} else if r.Row != nil {
			r.Row = &plugin.Row{Name: bytes.Clone(r.Row.Name)}
		}
	}
	return records
}

// idleClocks lets a replay set timers that never fire.
type idleClocks struct{ watermark int64 }

func (*idleClocks) SetTimer(abi.Clock, int64, []byte, bool, *plugin.Record) error { return nil }
func (*idleClocks) CancelSchedule(int)                                            {}

// HighestTime returns a time far in the future, since the real one is not known. That only makes a replay scan further.
func (*idleClocks) HighestTime() int64 { return math.MaxInt64 / 2 }

func (c *idleClocks) AdvanceWatermark(to int64, _ *plugin.Record) int64 {
	c.watermark = max(c.watermark, to)
	return c.watermark
}
