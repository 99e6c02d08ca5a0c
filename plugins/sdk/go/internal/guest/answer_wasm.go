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
	output, topic       span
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
	e.key = keep(r.Key)
	if r.Key == nil {
		e.key.size = -1
	}
	e.value, e.headers = keep(r.Value.Data()), keep(r.Headers)
	e.timestamp, e.kind, e.status, e.record = r.Timestamp, host.KindOf(r.Value), status, current
	e.output, e.topic = span{}, span{}
	if len(output)+len(topic) > 0 {
		e.output, e.topic = keep([]byte(output)), keep([]byte(topic))
	}
}

// keep returns a span that holds b until the next call: b's own if it lies in
// the frame, else that of a copy.
func keep(b []byte) span {
	if len(b) == 0 {
		return span{}
	}
	if address := addressOf(b); address-base < uint32(len(buffer)) {
		return span{address, int32(len(b))}
	}
	if len(b) > cap(arena)-len(arena) {
		outgrown = append(outgrown, arena)
		arena = make([]byte, 0, 2*cap(arena)+len(b))
	}
	start := len(arena)
	arena = append(arena, b...)
	return span{addressOf(arena[start:]), int32(len(b))}
}
