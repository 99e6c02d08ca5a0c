package progress

import (
	"encoding/binary"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

var le = binary.LittleEndian

// entry is the header of a record or a report that waits. A report has no body.
type entry struct {
	offset, time, deadline int64
	bodySize               int
}

const (
	entryHeaderSize = 28
	// A record's body is its timestamp, the lengths of its key and value, and then those and its headers.
	bodyHeaderSize = 16
)

// fifo is one sender's entries, as bytes. First comes what was read back from disk, then
// what is on disk, then what has never left memory.
type fifo struct {
	count int
	// head is the first entry. Its header is no longer among the bytes.
	head entry

	loaded  []byte
	spilled []extent
	recent  []byte
}

// push returns how many bytes it has added.
func (f *fifo) push(e entry, record *kgo.Record) int {
	start := len(f.recent)
	f.count++
	if f.count > 1 {
		f.recent = le.AppendUint64(le.AppendUint64(le.AppendUint64(f.recent, uint64(e.offset)), uint64(e.time)), uint64(e.deadline))
		f.recent = le.AppendUint32(f.recent, 0)
	}
	body := len(f.recent)
	if record != nil {
		f.recent = appendRecord(f.recent, record)
	}
	e.bodySize = len(f.recent) - body
	if f.count > 1 {
		le.PutUint32(f.recent[body-4:], uint32(e.bodySize))
	} else {
		f.head = e
	}
	return len(f.recent) - start
}

func parseEntry(header []byte) entry {
	return entry{int64(le.Uint64(header)), int64(le.Uint64(header[8:])), int64(le.Uint64(header[16:])), int(le.Uint32(header[24:]))}
}

func appendRecord(dst []byte, record *kgo.Record) []byte {
	length := func(data []byte) uint32 {
		if data == nil {
			return ^uint32(0)
		}
		return uint32(len(data))
	}
	dst = le.AppendUint32(le.AppendUint32(le.AppendUint64(dst, uint64(record.Timestamp.UnixMilli())), length(record.Key)), length(record.Value))
	dst = append(append(dst, record.Key...), record.Value...)
	for _, header := range record.Headers {
		dst = topiclog.Headers(dst).Append(header.Key, header.Value)
	}
	return dst
}

func parseRecord(body []byte, offset int64) kgo.Record {
	rest := body[bodyHeaderSize:]
	cut := func(length int32) (data []byte) {
		if length >= 0 {
			data, rest = rest[:length:length], rest[length:]
		}
		return data
	}
	record := kgo.Record{Offset: offset, Timestamp: time.UnixMilli(int64(le.Uint64(body)))}
	record.Key = cut(int32(le.Uint32(body[8:])))
	record.Value = cut(int32(le.Uint32(body[12:])))
	if len(rest) > 0 {
		record.Headers = parseHeaders(rest)
	}
	return record
}

func parseHeaders(headers topiclog.Headers) (parsed []kgo.RecordHeader) {
	for name, value := range headers.All() {
		parsed = append(parsed, kgo.RecordHeader{Key: string(name), Value: value})
	}
	return parsed
}
