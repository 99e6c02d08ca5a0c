package host

import (
	"encoding/binary"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/slab"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// Calls is the real host. It is no interface, so that arguments stay on the
// stack and a module imports only what it uses.
var Calls wasm

type wasm struct{}

const (
	notFound = -1
	retry    = -2

	// The room offered for a first try at reading data of unknown size.
	valueRoom = 512
	pageRoom  = 2048

	scanHeadSize = 9
)

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }

// settle ends a call that wrote size bytes to room. It fails if they did not fit.
func settle(room []byte, size int32) (data []byte, ok bool) {
	if int(size) > cap(room) {
		return slab.Keep(room), false
	}
	return slab.Keep(room[:max(size, 0)]), true
}

// Get returns the value of a key, or nothing.
func (wasm) Get(t Table, key []byte) value.Value {
	for size := int32(valueRoom); ; {
		room := slab.Take(int(size))
		if t.Global {
			size = globalGet(t.Index, address(key), int32(len(key)), address(room), int32(cap(room)))
		} else {
			size = storeGet(t.Index, address(key), int32(len(key)), address(room), int32(cap(room)))
		}
		data, ok := settle(room, size)
		if size == notFound {
			return value.Value{}
		}
		if ok {
			return ValueOf(data[0], data[1:])
		}
	}
}

// Put sets the value of a key. The zero Value deletes it.
func (wasm) Put(t Table, key []byte, v value.Value) {
	if v.IsNone() {
		storeDelete(t.Index, address(key), int32(len(key)))
		return
	}
	storePut(t.Index, address(key), int32(len(key)), int32(KindOf(v)), address(v.Data()), int32(len(v.Data())))
}

// Scan appends at most limit entries of a range to page. A nil to is no bound.
func (wasm) Scan(page []Entry, t Table, from, to []byte, reverse bool, limit int) []Entry {
	toSize, direction := int32(len(to)), int32(0)
	if to == nil {
		toSize = -1
	}
	if reverse {
		direction = 1
	}
	for size := int32(pageRoom); ; {
		room := slab.Take(int(size))
		if t.Global {
			size = globalScan(t.Index, address(from), int32(len(from)), address(to), toSize,
				direction, int32(limit), address(room), int32(cap(room)))
		} else {
			size = storeScan(t.Index, address(from), int32(len(from)), address(to), toSize,
				direction, int32(limit), address(room), int32(cap(room)))
		}
		if data, ok := settle(room, size); ok {
			return appendEntries(page, data)
		}
	}
}

func appendEntries(page []Entry, data []byte) []Entry {
	for len(data) > 0 {
		keyEnd := scanHeadSize + binary.LittleEndian.Uint32(data)
		end := keyEnd + binary.LittleEndian.Uint32(data[4:])
		page = append(page, Entry{data[scanHeadSize:keyEnd:keyEnd], ValueOf(data[8], data[keyEnd:end:end])})
		data = data[end:]
	}
	return page
}

// Schema answers a request for a schema, unless the host is still looking.
func (wasm) Schema(request value.Value) (answer value.Value, again bool) {
	for size := int32(pageRoom); ; {
		room := slab.Take(int(size))
		size = schemaGet(address(request.Data()), int32(len(request.Data())), address(room), int32(cap(room)))
		if data, ok := settle(room, size); ok {
			return value.Document(data), size == retry
		}
	}
}

func (wasm) Declare(manifest value.Value) {
	declare(address(manifest.Data()), int32(len(manifest.Data())))
}

func (wasm) SetTimer(clock int32, due int64, key []byte) {
	timerSet(clock, due, address(key), int32(len(key)))
}

func (wasm) CancelTimer(clock int32, due int64, key []byte) {
	timerCancel(clock, due, address(key), int32(len(key)))
}

func (wasm) ResumeAt(position []byte) { resumeAt(address(position), int32(len(position))) }

func (wasm) AdvanceWatermark(time int64) int64          { return watermarkAdvance(time) }
func (wasm) HighestTime() int64                         { return watermarkHighest() }
func (wasm) ZoneOffset(zone string, time int64) int64   { return zoneOffset(zone, time) }
func (wasm) IdleWatermark(after int64)                  { watermarkIdle(after) }
func (wasm) Schedule(clock int32, interval int64) int32 { return schedule(clock, interval) }
func (wasm) CancelSchedule(schedule int32)              { scheduleCancel(schedule) }
func (wasm) Log(level int32, text string)               { log(level, text) }
func (wasm) Count(name string, amount int64)            { counterAdd(name, amount) }
func (wasm) Gauge(name string, reading float64)         { gaugeSet(name, reading) }
func (wasm) Abort(text string)                          { abort(text) }
