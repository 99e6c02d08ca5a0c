package guest

import (
	"unsafe"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
)

type replyHeader struct{ size, entrySize, count, first uint32 }

type replyEntry struct {
	key, value, headers span
	timestamp           int64
	kind, status        uint8
	_                   uint16
	record              uint32
	output, topic, row  span
}

var (
	reply   replyHeader
	entries []replyEntry
	// current is the index of the record being answered.
	current uint32

	// arena holds the reply's bytes that are not in the frame. Spans are no
	// pointers to the collector, so outgrown keeps the earlier arenas alive.
	arena    []byte
	outgrown [][]byte
)

func resetReply() {
	entries, arena, outgrown, current = entries[:0], arena[:0], nil, 0
}

func finishReply() uint32 {
	reply = replyHeader{
		size:      uint32(unsafe.Sizeof(reply)),
		entrySize: uint32(unsafe.Sizeof(replyEntry{})),
		count:     uint32(len(entries)),
		first:     uint32(uintptr(unsafe.Pointer(unsafe.SliceData(entries)))),
	}
	return uint32(uintptr(unsafe.Pointer(&reply)))
}

// Answer adds an entry for the current record. The caller may reuse r at once.
func Answer(status uint8, r *plugin.Record, output, topic string) {
	if len(entries) == cap(entries) {
		entries = append(entries, replyEntry{})[:len(entries)]
	}
	entries = entries[:len(entries)+1]
	e := &entries[len(entries)-1]
	data := r.Value.Data()
	e.key, e.value, e.headers = spanOf(r.Key), spanOf(data), spanOf(r.Headers)
	if !e.key.lasts() {
		e.key = copyToArena(r.Key)
	}
	if !e.value.lasts() {
		e.value = copyToArena(data)
	}
	if !e.headers.lasts() {
		e.headers = copyToArena(r.Headers)
	}
	if r.Key == nil {
		e.key.size = -1
	}
	e.timestamp, e.kind, e.status, e.record = r.Timestamp, host.KindOf(r.Value), status, current
	e.output, e.topic, e.row = span{}, span{}, span{}
	if len(output)+len(topic) > 0 {
		e.output, e.topic = copyToArena([]byte(output)), copyToArena([]byte(topic))
	}
}

// NameRow gives the last entry the name of its row.
func NameRow(row []byte) { entries[len(entries)-1].row = copyToArena(row) }

func spanOf(b []byte) span { return span{addressOf(b), int32(len(b))} }

// lasts reports whether s holds until the next call: it is empty, or in the frame.
func (s span) lasts() bool { return s.address-base < uint32(len(buffer)) || s.size == 0 }

func copyToArena(b []byte) span {
	if len(b) > cap(arena)-len(arena) {
		outgrown = append(outgrown, arena)
		arena = make([]byte, 0, 2*cap(arena)+len(b))
	}
	start := len(arena)
	arena = append(arena, b...)
	return spanOf(arena[start:])
}
