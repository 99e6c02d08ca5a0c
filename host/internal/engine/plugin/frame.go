package plugin

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
)

// Frame is the records for one call to a plugin. All of them stem from one input partition.
type Frame struct {
	// Topic is the topic that the guest sees. In the serializer of a sink with topics, a record's Target replaces it.
	Topic string
	// Topics, unless nil, replaces Topic with a topic for each record, indexed by Record.Input.
	Topics    []string
	Partition int32
	WallTime  int64
	Records   []Record
	// Detail is the document that describes the failure for an error handler. For a processor that is resumed on a
	// single record, it is the Resume.Position.
	Detail []byte
}

const cursorOffset, flagsOffset = 16, 20

var le = binary.LittleEndian

func (f *Frame) size() int {
	size := abi.FrameHeaderSize + len(f.Records)*abi.SourcedRecordSize + len(f.Topic) + len(f.Detail)
	for i := range f.Records {
		r := &f.Records[i]
		size += len(r.Key) + len(r.Value) + len(r.Headers) + len(r.Target)
		if f.Topics != nil {
			size += len(f.Topics[r.Input])
		}
		if old := r.Old(); old != nil {
			size += abi.SourcedRecordSize + len(old.Value) + len(old.Headers)
		}
	}
	return size
}

// frameWriter appends data to a frame in the guest's memory.
type frameWriter struct {
	memory []byte
	end    uint32
}

func (w *frameWriter) span(data []byte) uint64 {
	address := w.end
	w.end += uint32(copy(w.memory[address:], data))
	return uint64(address) | uint64(len(data))<<32
}

// write lays the frame out at address, which has room for size bytes.
func (f *Frame) write(memory []byte, address uint32, showTargets bool) {
	first := address + abi.FrameHeaderSize
	header := (*[abi.FrameHeaderSize]byte)(memory[address:])
	le.PutUint32(header[0:], abi.FrameHeaderSize)
	le.PutUint32(header[4:], abi.SourcedRecordSize)
	le.PutUint32(header[8:], uint32(len(f.Records)))
	le.PutUint32(header[12:], first)
	le.PutUint64(header[cursorOffset:], 0)
	le.PutUint64(header[24:], uint64(f.WallTime))

	w := frameWriter{memory: memory, end: first + uint32(len(f.Records))*abi.SourcedRecordSize}
	// Reserve room for the old records right after the other records, before any data, so that they stay aligned.
	nextOld := w.end
	for i := range f.Records {
		if f.Records[i].Old() != nil {
			w.end += abi.SourcedRecordSize
		}
	}
	topic, detail := w.span([]byte(f.Topic)), w.span(f.Detail)

	for i := range f.Records {
		r := &f.Records[i]
		out := (*[abi.SourcedRecordSize]byte)(memory[int(first)+i*abi.SourcedRecordSize:])
		le.PutUint64(out[0:], w.span(r.Key)|uint64(spanLength(r.Key))<<32)
		le.PutUint64(out[8:], w.span(r.Value))
		le.PutUint64(out[16:], w.span(r.Headers))
		le.PutUint64(out[24:], uint64(r.Timestamp))
		out[32], out[33] = byte(r.Kind), byte(r.Event)
		le.PutUint16(out[34:], r.Parent)
		le.PutUint32(out[36:], uint32(f.Partition))
		le.PutUint64(out[40:], uint64(r.Offset))
		switch {
		case showTargets && len(r.Target) > 0:
			le.PutUint64(out[48:], w.span(r.Target))
		case f.Topics != nil:
			le.PutUint64(out[48:], w.span([]byte(f.Topics[r.Input])))
		default:
			le.PutUint64(out[48:], topic)
		}
		le.PutUint64(out[56:], uint64(r.StreamTime))
		le.PutUint64(out[64:], detail)
		le.PutUint32(out[72:], 0)
		source := r.Source
		if !source.Known {
			source = Source{Offset: -1, Partition: -1}
		}
		le.PutUint32(out[76:], uint32(source.Partition))
		le.PutUint64(out[80:], uint64(source.Offset))
		if old := r.Old(); old != nil {
			w.writeOld(nextOld, out, old)
			le.PutUint32(out[72:], nextOld)
			nextOld += abi.SourcedRecordSize
		}
	}
}

// writeOld lays out old at address. All fields but the value, headers and timestamp are copied from record, which
// replaces old.
func (w *frameWriter) writeOld(address uint32, record *[abi.SourcedRecordSize]byte, old *Record) {
	out := (*[abi.SourcedRecordSize]byte)(w.memory[address:])
	*out = *record
	le.PutUint64(out[8:], w.span(old.Value))
	le.PutUint64(out[16:], w.span(old.Headers))
	le.PutUint64(out[24:], uint64(old.Timestamp))
	out[32] = byte(old.Kind)
}

// guestBytes returns length bytes of memory at address, or false if they are out of bounds.
func guestBytes(memory []byte, address, length uint32) ([]byte, bool) {
	end := uint64(address) + uint64(length)
	if end > uint64(len(memory)) {
		return nil, false
	}
	return memory[address:end:end], true
}

// spanReader reads the spans of a reply, and remembers if one was outside memory.
type spanReader struct {
	memory []byte
	total  int64
	wild   bool
}

func (s *spanReader) read(span []byte) []byte {
	length := le.Uint32(span[4:])
	if length == 0 {
		return s.memory[:0:0]
	}
	data, inside := guestBytes(s.memory, le.Uint32(span), length)
	s.total += int64(len(data))
	s.wild = s.wild || !inside
	return data
}

var errEmitLimit = errors.New("emit limit")

// readReply appends the entries of the reply at address to dst, and returns
// how many bytes they count against limit. It trusts nothing that it reads.
func readReply(dst []Record, memory []byte, address uint32, inputs []Record, limit int64, oneEach bool) ([]Record, int64, error) {
	if address == 0 && !oneEach {
		return dst, 0, nil
	} else if address == 0 {
		return dst, 0, errors.New("it is empty, and this role answers each record once")
	}
	header, inside := guestBytes(memory, address, abi.ReplyHeaderSize)
	if !inside {
		return dst, 0, fmt.Errorf("its address %d is outside memory", address)
	}
	stride, count, first := uint64(le.Uint32(header[4:])), uint64(le.Uint32(header[8:])), uint64(le.Uint32(header[12:]))
	switch {
	case le.Uint32(header) < abi.ReplyHeaderSize || stride < abi.EntrySize:
		return dst, 0, fmt.Errorf("it gives its header %d bytes and an entry %d, which must be at least %d and %d", le.Uint32(header), stride, abi.ReplyHeaderSize, abi.EntrySize)
	case oneEach && count != uint64(len(inputs)):
		return dst, 0, fmt.Errorf("it has %d entries for %d records, and this role answers each record once", count, len(inputs))
	case count > 0 && first+count*stride > uint64(len(memory)):
		return dst, 0, fmt.Errorf("its %d entries at address %d lie outside memory", count, first)
	}

	spans := spanReader{memory: memory, total: int64(count) * abi.EntrySize}
	previous := uint32(0)
	var rows []Row
	for i := uint64(0); i < count && spans.total <= limit; i++ {
		entry := (*[abi.EntrySize]byte)(memory[first+i*stride:])
		index := le.Uint32(entry[36:])
		if index < previous || int64(index) >= int64(len(inputs)) || oneEach && uint64(index) != i {
			return dst, 0, fmt.Errorf("entry %d answers record %d, which is out of order or not among the frame's %d", i, index, len(inputs))
		}
		previous = index

		dst = append(dst, Record{})
		r, input := &dst[len(dst)-1], &inputs[index]
		r.inherit(input, uint16(index))
		r.Timestamp, r.Kind, r.Status = int64(le.Uint64(entry[24:])), abi.Kind(entry[32]), abi.Status(entry[33])
		if le.Uint32(entry[4:]) != nullLength {
			r.Key = spans.read(entry[0:])
		}
		if r.Kind != abi.KindNull || r.Status == abi.StatusError {
			r.Value = spans.read(entry[8:])
		}
		r.Headers, r.Output, r.Target = spans.read(entry[16:]), spans.read(entry[40:]), spans.read(entry[48:])
		if len(r.Target) == 0 {
			r.Target = input.Target
		}
		if stride >= abi.RowEntrySize && !oneEach {
			if name := spans.read(memory[first+i*stride+abi.EntrySize:]); len(name) > 0 {
				if rows == nil {
					rows = make([]Row, count-i)
				}
				r.Row, rows = &rows[0], rows[1:]
				r.Row.Name = name
			}
		}

		switch {
		case spans.wild:
			return dst, 0, fmt.Errorf("entry %d has a span outside memory", i)
		case r.Kind > abi.KindDocument || r.Status > abi.StatusSettled || r.Status == abi.StatusSettled && oneEach:
			return dst, 0, fmt.Errorf("entry %d has the kind %d and the status %d", i, r.Kind, r.Status)
		case len(r.Headers) > 0 && spans.total <= limit && !r.Headers.Valid():
			return dst, 0, fmt.Errorf("entry %d has malformed headers", i)
		}
	}
	if spans.total > limit {
		return dst, 0, errEmitLimit
	}
	return dst, spans.total, nil
}
