package progress

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Reading back less than minRead would cost a system call for every few records.
const minRead, maxRead = 2 << 10, 64 << 10

// Spill bounds the memory of one thread's Mergers, by moving to disk what has waited long.
// Nothing there outlives the process: after a crash the records are fetched again.
//
// A record in memory keeps alive the whole fetch that it came in. So a record's wait is measured by how many bytes the
// thread has fetched since, from any topic.
type Spill struct {
	dir             string
	budget, fetched int
	mergers         []*Merger
	// runs counts the runs of all Mergers.
	runs int
}

// NewSpill returns a Spill that writes to dir, or to the system's folder for temporary files.
func NewSpill(dir string, budget int) *Spill { return &Spill{dir: dir, budget: budget} }

// Close closes the Mergers that are still open.
func (p *Spill) Close() {
	for _, m := range slices.Clone(p.mergers) {
		m.Close()
	}
}

// Fetched tells the Spill of records that the thread has been given. After an error, its Mergers are of no use.
func (p *Spill) Fetched(records []*kgo.Record) error {
	const recordOverhead = 200
	if len(p.mergers) == 0 {
		return nil
	}
	for _, record := range records {
		p.fetched += recordOverhead + len(record.Key) + len(record.Value)
	}
	if p.fetched < p.budget/2 {
		return nil
	}
	p.fetched = 0
	old := slices.DeleteFunc(slices.Clone(p.mergers), func(m *Merger) bool { return !m.fresh.hasOld() })
	if err := p.write(old); err != nil {
		return fmt.Errorf("cannot set aside the repartitioned records that wait for a slower partition: %w", err)
	}
	for _, m := range p.mergers {
		m.fresh.grow()
	}
	return nil
}

// spillFile is closed when none of its runs is left.
type spillFile struct {
	*os.File
	runs int
}

func (p *Spill) release(f *spillFile) {
	p.runs--
	f.runs--
	if f.runs == 0 {
		// Nothing in it is needed any more, so a failure costs nothing.
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}

// run is a sorted sequence of entries on disk. Each is a header, followed for a record by its key, value and headers.
type run struct {
	file *spillFile
	// loaded is the bytes before the file offset start that have been read but not consumed yet.
	loaded     []byte
	start, end int64
	// head is the first entry without its record, and header has that record's timestamp and sizes.
	head   entry
	header header
	// firstOffset is the lowest offset of any entry that the run has had, including those already popped.
	firstOffset int64
	records     []kgo.Record
}

// header is the timestamp and sizes of a record on disk. A size of -1 means null, and a valueSize of noRecord a report.
type header struct {
	timestamp                       int64
	keySize, valueSize, headersSize int32
}

const (
	headerSize = 5*8 + 3*4
	noRecord   = -2
)

var le = binary.LittleEndian

// write makes a run of the fresh entries of each of mergers.
func (p *Spill) write(mergers []*Merger) error {
	if len(mergers) == 0 {
		return nil
	}
	created, err := os.CreateTemp(p.dir, "waiting-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	_ = os.Remove(created.Name())
	file, out := &spillFile{File: created}, bufio.NewWriterSize(created, 4*maxRead)
	var end int64
	for _, m := range mergers {
		r := &run{file: file, start: end + headerSize, firstOffset: Never}
		for first := true; !m.fresh.empty(); first = false {
			e := m.popFresh()
			data := appendEntry(out.AvailableBuffer(), &e)
			if first {
				r.parseHead(data)
			}
			// Flush reports a failure.
			_, _ = out.Write(data)
			end, r.firstOffset = end+int64(len(data)), min(r.firstOffset, e.offset)
		}
		r.end = end
		m.runs.push(r.head.key, r)
		file.runs++
		p.runs++
	}
	return out.Flush()
}

func appendEntry(dst []byte, e *entry) []byte {
	size := func(data []byte) int32 {
		if data == nil {
			return -1
		}
		return int32(len(data))
	}
	h, record := header{valueSize: noRecord}, e.record
	var headers topiclog.Headers
	if record != nil {
		for _, header := range record.Headers {
			headers = headers.Append(header.Key, header.Value)
		}
		h = header{record.Timestamp.UnixMilli(), size(record.Key), size(record.Value), int32(len(headers))}
	}
	for _, field := range [...]int64{e.Time, e.Rank, e.offset, e.deadline, h.timestamp} {
		dst = le.AppendUint64(dst, uint64(field))
	}
	dst = le.AppendUint32(le.AppendUint32(le.AppendUint32(dst, uint32(h.keySize)), uint32(h.valueSize)), uint32(h.headersSize))
	if record == nil {
		return dst
	}
	return append(append(append(dst, record.Key...), record.Value...), headers...)
}

func (r *run) parseHead(data []byte) {
	field := func(i int) int64 { return int64(le.Uint64(data[8*i:])) }
	r.head = entry{key: key{Place{field(0), field(1)}, field(2)}, deadline: field(3)}
	r.header = header{field(4), int32(le.Uint32(data[40:])), int32(le.Uint32(data[44:])), int32(le.Uint32(data[48:]))}
}

// popRun removes the earliest entry that is on disk.
func (m *Merger) popRun() (entry, error) {
	r := m.runs[0].value
	e, h := r.head, r.header
	// The next header comes with the body, if there is one.
	size := int(max(0, h.keySize) + max(0, h.valueSize) + h.headersSize)
	isLast := int64(len(r.loaded))+r.end-r.start == int64(size)
	if !isLast {
		size += headerSize
	}
	if err := r.load(size, min(maxRead, max(minRead, m.spill.budget/4/m.spill.runs))); err != nil {
		return e, fmt.Errorf("cannot read back the repartitioned records that were set aside: %w", err)
	}

	if h.valueSize != noRecord {
		if len(r.records) == 0 {
			r.records = make([]kgo.Record, 1+min(63, len(r.loaded)/max(1, size)))
		}
		e.record, r.records = &r.records[0], r.records[1:]
		e.record.Offset, e.record.Timestamp = e.offset, time.UnixMilli(h.timestamp)
		e.record.Key = r.cut(h.keySize)
		e.record.Value = r.cut(h.valueSize)
		if h.headersSize > 0 {
			e.record.Headers = parseHeaders(r.cut(h.headersSize))
		}
	}
	if isLast {
		m.runs.pop()
		m.spill.release(r.file)
	} else {
		r.parseHead(r.cut(headerSize))
		m.runs.replace(r.head.key, r)
	}
	return e, nil
}

// load reads on until loaded has size bytes. It uses a new buffer, since records still point into the old one.
func (r *run) load(size, ahead int) error {
	if len(r.loaded) >= size && r.loaded != nil {
		return nil
	}
	more := min(r.end-r.start, int64(max(size, ahead)))
	loaded := make([]byte, len(r.loaded)+int(more))
	_, err := r.file.ReadAt(loaded[copy(loaded, r.loaded):], r.start)
	if err == nil {
		r.loaded, r.start = loaded, r.start+more
	}
	return err
}

func (r *run) cut(size int32) (data []byte) {
	if size >= 0 {
		data, r.loaded = r.loaded[:size:size], r.loaded[size:]
	}
	return data
}

func parseHeaders(headers topiclog.Headers) (parsed []kgo.RecordHeader) {
	for name, value := range headers.All() {
		parsed = append(parsed, kgo.RecordHeader{Key: string(name), Value: value})
	}
	return parsed
}
