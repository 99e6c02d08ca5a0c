package plugin

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// Instance is a Version that runs in one slot. Only one goroutine may use it at a time. After a fault it discards its
// guest, which is the WebAssembly instance, and starts a new one at the next call.
type Instance struct {
	Version *Version
	// Manifest, Schedules and IdleAfter are what the guest declared as it started.
	Manifest  plan.Manifest
	Schedules []Schedule
	IdleAfter int64

	setup Setup
	log   *slog.Logger

	guest          *runtime.Instance
	allocate, work *runtime.Func
	checkTime      func() error
	excuse         func(time.Duration)
	used           bool // the guest has had records
	buffer         uint32
	bufferSize     int
	memoryBytes    int
	stack          [1]uint64

	// transform is nil unless the module was built for Redpanda.
	transform *transform
	// called says that the instance has been given a frame, with this guest or an earlier one.
	called bool

	// The call in progress.
	starting bool
	frame    *Frame
	scope    *Scope
	retryAt  int
	resume   Resume
	hostErr  error

	// zones caches time zones by name, and holds nil for an unknown name.
	zones map[string]*time.Location

	// What the calls since the last EndAttempt have used.
	emitted, written int64
	metrics          pendingMetrics

	reply []Record
	busy  time.Duration
}

// maxIdleReply is the largest capacity, in entries, of a reply buffer that is reused for the next call.
const maxIdleReply = 1 << 14

// Reply is what a call returned.
type Reply struct {
	Records []Record
	// RetryAt is the index in the frame of the first record that must be
	// handed over again later, or -1.
	RetryAt int
	Resume  Resume
}

// Call hands the guest a frame. The error is a *Fault when the plugin is to blame. After any other error the host
// cannot go on. Only a processor takes a scope, and its caller must also call EndAttempt.
func (in *Instance) Call(frame *Frame, scope *Scope) (Reply, error) {
	in.called = true
	if in.guest == nil {
		if err := in.restart(); errors.Is(err, errRetryLater) {
			return Reply{RetryAt: 0}, nil
		} else if err != nil {
			return Reply{}, err
		}
	}
	in.scope, in.used = scope, true
	started := time.Now()
	err := in.call(in.work, frame)
	elapsed := time.Since(started)
	in.scope = nil

	in.busy += elapsed
	stats := in.Version.Stats
	stats.Calls.Add(1)
	stats.Records.Add(int64(len(frame.Records)))
	stats.Nanoseconds.Add(int64(elapsed))
	if in.setup.Role != abi.RoleProcessor {
		in.EndAttempt(err == nil)
	}
	return Reply{Records: in.reply, RetryAt: in.retryAt, Resume: in.resume}, err
}

// Renew discards the guest if it has had records, so that the next call goes to a new one.
func (in *Instance) Renew() {
	if in.used {
		in.Close()
	}
}

// Busy is the time spent in calls so far.
func (in *Instance) Busy() time.Duration { return in.busy }

// EndAttempt resets the emit and write limits for the next attempt, and keeps or drops the guest's updates to its
// metrics.
func (in *Instance) EndAttempt(keep bool) {
	in.emitted, in.written = 0, 0
	in.metrics.endAttempt(keep)
}

func (in *Instance) call(export *runtime.Func, frame *Frame) error {
	if cap(in.reply) > maxIdleReply {
		in.reply = nil
	}
	in.frame, in.retryAt, in.resume, in.reply = frame, -1, Resume{}, in.reply[:0]
	err := in.exchange(export, frame)
	if err == nil {
		if size := len(in.guest.Memory()); size != in.memoryBytes {
			in.noteMemory(size)
		}
		in.redactReply()
		return nil
	}

	if errors.Is(err, errRetryLater) {
		in.retryAt = in.cursor()
		in.Close()
		return nil
	}
	fault := faultOf(err)
	in.locate(fault)
	fault.Input, fault.Message = in.Current().Input, in.Redact(fault.Message)
	in.Close()
	err, in.hostErr = in.hostErr, nil
	if err != nil {
		return err
	}
	return fault
}

func (in *Instance) exchange(export *runtime.Func, frame *Frame) error {
	if in.transform != nil {
		return in.transform.exchange(frame)
	}
	if size := frame.size(); size > in.bufferSize {
		if err := in.growBuffer(size); err != nil {
			return err
		}
	}
	frame.write(in.guest.Memory(), in.buffer, in.setup.Role == abi.RoleSerializer && in.setup.Topic == "")
	if in.scope != nil && in.scope.MayDeferWrites {
		le.PutUint32(in.guest.Memory()[in.buffer+flagsOffset:], abi.FlagMayDeferWrites)
	}
	in.stack[0] = uint64(in.buffer)
	if err := export.Call(in.stack[:]); err != nil {
		return err
	}

	limit := in.Version.Plugin.Limits.EmitBytes
	oneEach := !in.starting && in.setup.Role != abi.RoleProcessor
	reply, emitted, err := readReply(in.reply, in.guest.Memory(), uint32(in.stack[0]), frame.Records, limit-in.emitted, oneEach)
	in.reply, in.emitted = reply, in.emitted+emitted
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errEmitLimit):
		return emitLimitError(limit)
	}
	return fmt.Errorf("its reply is malformed: %w", err)
}

func emitLimitError(limit int64) error {
	return limitError("it emitted more than its limit of %d bytes for one record; raise limits.emit if that is meant", limit)
}

func (in *Instance) growBuffer(size int) error {
	if limit := in.Version.Plugin.Limits.MemoryBytes; int64(size) > min(limit, 1<<30) {
		return limitError("a record of %d bytes does not fit in its memory limit of %d bytes; raise limits.memory", size, limit)
	}
	// Ask for spare room, so that the buffer rarely has to grow when frames slowly get larger.
	size += min(size, 1<<20)
	in.bufferSize = 0
	in.stack[0] = uint64(size)
	// The guest has no current record while it allocates, so it must not reach any store.
	scope := in.scope
	in.scope = nil
	if err := in.allocate.Call(in.stack[:]); err != nil {
		return err
	}
	in.scope = scope
	address := uint32(in.stack[0])
	if _, inside := guestBytes(in.guest.Memory(), address, uint32(size)); !inside || address == 0 {
		return fmt.Errorf("%s returned the address %d for %d bytes, which is not within memory", abi.ExportBuffer, address, size)
	}
	in.buffer, in.bufferSize = address, size
	return nil
}

// cursor is the index of the record that the guest says it is working on.
func (in *Instance) cursor() int {
	if in.transform != nil {
		return max(0, in.transform.read-1)
	}
	if in.bufferSize == 0 {
		return 0
	}
	return int(min(le.Uint32(in.guest.Memory()[in.buffer+cursorOffset:]), uint32(len(in.frame.Records)-1)))
}

// Current returns the record that the guest is working on. Use it only during a call.
func (in *Instance) Current() *Record { return &in.frame.Records[in.cursor()] }

func (in *Instance) noteMemory(size int) {
	in.Version.Stats.MemoryBytes.Add(int64(size - in.memoryBytes))
	in.memoryBytes = size
}

// Close frees the guest, and with it all that its replies point to.
func (in *Instance) Close() {
	if in.guest == nil {
		return
	}
	if err := in.guest.Close(); err != nil {
		in.log.Warn("Closing a plugin instance failed", "error", err)
	}
	in.noteMemory(0)
	in.guest, in.bufferSize, in.reply = nil, 0, nil
}
