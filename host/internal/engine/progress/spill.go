package progress

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// Reading back less than this would cost a system call for every few records.
const minRead, maxRead = 2 << 10, 256 << 10

// Spill keeps the Mergers of one thread within a budget, by moving what waits to disk.
// Nothing there outlives the process: after a crash the records are fetched again.
type Spill struct {
	dir      string
	budget   int
	inMemory int
	senders  map[*sender]bool
}

// NewSpill returns a Spill that writes to dir, or to the system's folder for temporary files.
func NewSpill(dir string, budget int) *Spill {
	return &Spill{dir: dir, budget: budget, senders: map[*sender]bool{}}
}

// spillFile is closed when none of its extents is left.
type spillFile struct {
	*os.File
	extents int
}

type extent struct {
	file       *spillFile
	start, end int64
}

func (f *spillFile) release() {
	f.extents--
	if f.extents == 0 {
		// Nothing in it is needed any more, so a failure costs nothing.
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}

func (p *Spill) add(s *sender) { p.senders[s] = true }

func (p *Spill) remove(s *sender) {
	for _, e := range s.spilled {
		e.file.release()
	}
	p.inMemory -= len(s.recent)
	s.fifo = fifo{}
	delete(p.senders, s)
}

// Close drops what its Mergers hold, if they were not closed themselves.
func (p *Spill) Close() {
	for s := range p.senders {
		p.remove(s)
	}
}

func (p *Spill) keepBudget() error {
	if p.inMemory <= p.budget {
		return nil
	}
	if err := p.writeAll(); err != nil {
		return fmt.Errorf("cannot set aside the repartitioned records that wait for a slower partition: %w", err)
	}
	return nil
}

func (p *Spill) writeAll() error {
	created, err := os.CreateTemp(p.dir, "waiting-")
	if err != nil {
		return err
	}
	// Where an open file can be removed, not even a crash leaves it behind.
	_ = os.Remove(created.Name())
	file, out := &spillFile{File: created}, bufio.NewWriterSize(created, maxRead)
	var end int64
	for s := range p.senders {
		if len(s.recent) > 0 {
			// Flush reports a failure.
			_, _ = out.Write(s.recent)
			s.spilled = append(s.spilled, extent{file, end, end + int64(len(s.recent))})
			end, s.recent = end+int64(len(s.recent)), nil
			file.extents++
		}
	}
	p.inMemory = 0
	return out.Flush()
}

// pop removes the first entry of s, and returns its body. Later calls leave those bytes alone.
func (p *Spill) pop(s *sender) ([]byte, error) {
	body, err := p.take(s, s.head.bodySize)
	s.count--
	if s.count == 0 {
		s.loaded, s.recent = nil, nil
		return body, err
	}
	header, headerErr := p.take(s, entryHeaderSize)
	if err != nil || headerErr != nil {
		return nil, fmt.Errorf("cannot read back the repartitioned records that were set aside: %w", errors.Join(err, headerErr))
	}
	s.head = parseEntry(header)
	return body, nil
}

// take returns the next size bytes of s. No header or body lies across two extents.
func (p *Spill) take(s *sender, size int) (data []byte, err error) {
	if len(s.loaded) == 0 && len(s.spilled) == 0 {
		data, s.recent = s.recent[:size:size], s.recent[size:]
		p.inMemory -= size
		return data, nil
	}
	if len(s.loaded) < size {
		e := &s.spilled[0]
		more := min(e.end-e.start, int64(max(size, min(maxRead, max(minRead, p.budget/len(p.senders))))))
		loaded := make([]byte, len(s.loaded)+int(more))
		if _, err := e.file.ReadAt(loaded[copy(loaded, s.loaded):], e.start); err != nil {
			return nil, err
		}
		s.loaded, e.start = loaded, e.start+more
		if e.start == e.end {
			e.file.release()
			s.spilled = s.spilled[1:]
		}
	}
	data, s.loaded = s.loaded[:size:size], s.loaded[size:]
	return data, nil
}
