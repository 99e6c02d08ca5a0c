package guest

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

type span struct {
	address uint32
	size    int32
}

type frameHeader struct {
	_, recordSize, count, first, cursor, _ uint32
	wallTime                               int64
}

type frameRecord struct {
	key, value, headers span
	timestamp           int64
	kind, event         uint8
	source              uint16
	partition           int32
	offset              int64
	topic               span
	streamTime          int64
	detail              span
}

// frameChange is a record as long as it is where the host knows of changes.
type frameChange struct {
	_   frameRecord
	old uint32
}

var (
	// buffer holds the frame, at the address base.
	buffer []byte
	base   uint32

	step  Step
	event Event

	// topic is a copy of what topicSpan holds.
	topic     string
	topicSpan span
)

//lint:ignore U1000 The host calls it.
//go:wasmexport wasmstreams_abi_v1
func marker() {}

//lint:ignore U1000 The host calls it.
//go:wasmexport ws_buffer
func newBuffer(size uint32) uint32 {
	// Words give the alignment. The last lets an empty span lie at the end.
	words := make([]uint64, size/8+2)
	buffer = unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*len(words))
	base = addressOf(buffer)
	return base
}

func addressOf(b []byte) uint32 { return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(b)))) }

func inFrame[T any](address uint32) *T { return (*T)(unsafe.Pointer(&buffer[address-base])) }

// bytes trusts the host, as a guest must. The address of an empty span may be anything.
func (s span) bytes() []byte {
	if s.size <= 0 {
		return buffer[:0:0]
	}
	start := int(s.address - base)
	return buffer[start : start+int(s.size) : start+int(s.size)]
}

//lint:ignore U1000 The host calls it.
//go:wasmexport ws_init
func initialize(frame uint32) uint32 {
	defer reportPanic()
	resetReply()
	record := inFrame[frameRecord](inFrame[frameHeader](frame).first)
	setup := new(Setup)
	// The copy lets a plugin keep parts of its config.
	err := value.Document(bytes.Clone(record.value.bytes())).Decode(setup)
	if err == nil {
		step, err = Start(setup)
	}
	if err != nil {
		refuse(err)
	}
	return finishReply()
}

func refuse(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			refuse(each)
		}
		return
	}
	var path []byte
	if fault := new(value.Error); errors.As(err, &fault) {
		path = []byte(fault.Path)
	}
	// The host names the field itself.
	fail(path, strings.TrimPrefix(err.Error(), string(path)+": "))
}

func fail(key []byte, message string) {
	text := []byte(strings.ToValidUTF8(message, "\uFFFD"))
	Answer(StatusError, &plugin.Record{Key: key, Value: value.Raw(text)}, "", "")
}

// Serve works through a frame and returns the address of the reply. With
// stopAtError, it leaves the records after a failed one for the host to send again.
func Serve(frame uint32, stopAtError bool) uint32 {
	defer reportPanic()
	resetReply()
	header := inFrame[frameHeader](frame)
	event.WallTime, event.Detail, event.IsChange, event.Resumes = header.wallTime, value.Value{}, false, false
	// No span has this size, so the first record's topic is read.
	topicSpan.size = math.MinInt32
	serveRecords(header, stopAtError)
	return finishReply()
}

// serveRecords leaves its work to functions with no loop, since in Go's Wasm a
// loop slows all of the function around it.
func serveRecords(header *frameHeader, stopAtError bool) {
	for current = 0; current < header.count && !event.Resumes; current++ {
		header.cursor = current
		address := header.first + current*header.recordSize
		loadEvent(inFrame[frameRecord](address))
		if header.recordSize >= uint32(unsafe.Sizeof(frameChange{})) {
			old := inFrame[frameChange](address).old
			event.IsChange = old != 0
			if event.IsChange {
				loadOld(inFrame[frameRecord](old))
			}
		}
		answered := len(entries)
		if err := step(&event); err != nil {
			entries = entries[:answered]
			fail(nil, err.Error())
			if stopAtError {
				return
			}
		}
	}
}

func loadEvent(record *frameRecord) {
	r := &event.Record
	key, headers := record.key.bytes(), record.headers.bytes()
	if record.key.size < 0 {
		key = nil
	}
	var v value.Value
	if record.kind != host.KindNull {
		v = host.ValueOf(record.kind, record.value.bytes())
	}
	r.Key, r.Value, r.Headers, r.Origin.Topic = key, v, headers, topic
	r.Timestamp, r.Origin.Partition, r.Origin.Offset = record.timestamp, record.partition, record.offset
	event.Type, event.Source, event.StreamTime = record.event, record.source, record.streamTime
	if record.topic != topicSpan {
		loadTopic(record.topic)
	}
	if record.detail.size > 0 {
		event.Detail = value.Document(record.detail.bytes())
	}
}

func loadOld(record *frameRecord) {
	old := &event.Old
	*old = event.Record
	old.Value, old.Headers, old.Timestamp = host.ValueOf(record.kind, record.value.bytes()), record.headers.bytes(), record.timestamp
}

func loadTopic(s span) {
	if topicSpan = s; topic != string(s.bytes()) {
		topic = string(s.bytes())
	}
	event.Record.Origin.Topic = topic
}

// reportPanic gives the host the message and the line of a panic.
func reportPanic() {
	var message string
	switch cause := recover().(type) {
	case nil:
		return
	case error:
		message = cause.Error()
	case string:
		message = cause
	default:
		// Only the runtime can print every value.
		panic(cause)
	}
	host.Calls.Abort("panic: " + message + panicSite())
}

func panicSite() string {
	var stack [16]uintptr
	// Leave out Callers, this function and reportPanic.
	frames := runtime.CallersFrames(stack[:runtime.Callers(3, stack[:])])
	for {
		frame, more := frames.Next()
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/") {
			return " in " + frame.Function + " at " + frame.File + ":" + strconv.Itoa(frame.Line)
		}
		if !more {
			return ""
		}
	}
}
