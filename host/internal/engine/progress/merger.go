package progress

import (
	"container/heap"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxRelease bounds the bytes that one Release brings into memory.
const maxRelease = 1 << 20

// Merger holds the records of one partition of a repartition until their turn has come.
type Merger struct {
	spill *Spill
	// senders is in the order of rank. The first has the records with no stamp.
	senders []*sender
	// waiting holds the senders that have entries, the earliest first.
	waiting senderHeap
	last    *sender
	// changed says that a Release may find something.
	changed bool

	// These are as of the last Release.
	quiet   Quiet
	stalled bool
	blocker int64

	records []kgo.Record
}

type sender struct {
	id   Sender
	rank int64
	// expected says that others must wait for it.
	expected bool
	// time is the latest that it has reached, and quiet what it has said since its last record.
	time  int64
	quiet Quiet
	// done is the offset after its last record that is processed.
	done int64
	fifo
}

func (s *sender) place() Place { return Place{s.head.time, s.rank} }

// NewMerger returns a Merger that waits for no sender yet. It must be closed.
func NewMerger(spill *Spill) *Merger {
	m := &Merger{spill: spill, senders: []*sender{{rank: -1, time: -1}}, changed: true}
	m.last = m.senders[0]
	spill.add(m.last)
	return m
}

// Close drops all that is held.
func (m *Merger) Close() {
	for _, s := range m.senders {
		m.spill.remove(s)
	}
}

func (m *Merger) sender(id Sender) *sender {
	rank := id.rank()
	if m.last.rank == rank {
		return m.last
	}
	i := int(id.Partition) + 1
	if i >= len(m.senders) || m.senders[i].rank != rank {
		var known bool
		i, known = slices.BinarySearchFunc(m.senders, rank, func(s *sender, rank int64) int { return int(max(-1, min(1, s.rank-rank))) })
		if !known {
			m.senders = slices.Insert(m.senders, i, &sender{id: id, rank: rank, time: -1})
			m.spill.add(m.senders[i])
		}
	}
	m.last = m.senders[i]
	return m.last
}

// Expect has records wait for a sender.
func (m *Merger) Expect(id Sender) { m.sender(id).expected, m.changed = true, true }

// Add copies a record. One that was processed before the task started is passed over.
func (m *Merger) Add(stamp Stamp, record *kgo.Record) error {
	s := m.sender(stamp.Sender)
	// At least once, a sender that has crashed goes back in time.
	s.time, s.quiet = max(s.time, stamp.Time), Quiet{}
	return m.push(s, entry{offset: record.Offset, time: s.time, deadline: stamp.Deadline}, record)
}

// AddUnstamped copies a record that has no place in the order, and so goes first.
func (m *Merger) AddUnstamped(record *kgo.Record) error {
	return m.push(m.senders[0], entry{offset: record.Offset, time: -1}, record)
}

// AddReport takes a report that was read at offset.
func (m *Merger) AddReport(report Report, offset int64) error {
	s := m.sender(report.Sender)
	s.quiet, m.changed = report.Quiet, true
	if report.Time <= s.time {
		return nil
	}
	s.time = report.Time
	return m.push(s, entry{offset: offset, time: s.time, deadline: report.Deadline}, nil)
}

func (m *Merger) push(s *sender, e entry, record *kgo.Record) error {
	m.changed = true
	if record != nil && e.offset < s.done {
		return nil
	}
	m.spill.inMemory += s.push(e, record)
	if s.count == 1 {
		heap.Push(&m.waiting, s)
	}
	return m.spill.keepBudget()
}

// Release is records whose turn has come. They last until the next Release.
type Release struct {
	Records []*kgo.Record
	// Stamps is indexed like Records. The Sender of a record that had none has the Partition -1.
	Stamps []Stamp
	// Reached is how far time has come after the records, and ReportOffset the
	// first of the reports that say so, or Never.
	Reached      Stamp
	ReportOffset int64
}

// Release takes out what no sender can still come before. It uses the memory of the last one again.
func (m *Merger) Release(r *Release) error {
	*r = Release{Records: r.Records[:0], Stamps: r.Stamps[:0], Reached: Stamp{Time: -1}, ReportOffset: Never}
	if !m.changed {
		return nil
	}
	gate := OpenGate()
	m.quiet, m.stalled = Quiet{Never, Never}, false
	for _, s := range m.senders {
		if s.count == 0 {
			m.await(&gate, s)
		}
	}

	clear(m.records)
	m.records = m.records[:0]
	size := 0
	for len(m.waiting) > 0 && size < maxRelease && gate.Admits(m.waiting[0].place(), m.waiting[0].head.deadline) {
		s := m.waiting[0]
		e := s.head
		body, err := m.spill.pop(s)
		if err != nil {
			return err
		}
		r.Reached.Time, r.Reached.Deadline = max(r.Reached.Time, e.time), max(r.Reached.Deadline, e.deadline)
		if len(body) == 0 {
			r.ReportOffset = min(r.ReportOffset, e.offset)
		} else {
			stamp := Stamp{s.id, e.time, e.deadline}
			if s.rank < 0 {
				stamp.Sender.Partition = -1
			}
			m.records, r.Stamps = append(m.records, parseRecord(body, e.offset)), append(r.Stamps, stamp)
		}
		size += entryHeaderSize + len(body)
		if s.count == 0 {
			heap.Pop(&m.waiting)
			m.await(&gate, s)
		} else if s.head.time != e.time {
			heap.Fix(&m.waiting, 0)
		}
	}
	for i := range m.records {
		r.Records = append(r.Records, &m.records[i])
	}

	m.changed, m.blocker = size >= maxRelease, gate.Blocker(Place{Never - 1, 0})
	if len(m.waiting) > 0 {
		m.quiet = Quiet{}
	}
	if len(m.waiting) > 0 && !m.changed {
		next := m.waiting[0]
		m.quiet, m.blocker = gate.Stall(next.head.deadline), gate.Blocker(next.place())
		m.stalled = m.quiet.At > 0
		if m.stalled {
			r.Reached.Time, r.Reached.Deadline = max(r.Reached.Time, m.quiet.Hold), max(r.Reached.Deadline, next.head.deadline)
		}
	}
	return nil
}

func (m *Merger) await(gate *Gate, s *sender) {
	if s.expected {
		gate.Await(Place{s.time, s.rank}, s.quiet)
		m.quiet = m.quiet.And(s.quiet)
	}
}

// Quiet says whether anything is left to release, if no sender gets new input.
func (m *Merger) Quiet() Quiet {
	if m.changed {
		return Quiet{}
	}
	return m.quiet
}

// Holds reports whether records or reports are waiting, and stalled whether for a quiet sender's open window.
func (m *Merger) Holds() (holds, stalled bool) { return len(m.waiting) > 0, m.stalled && !m.changed }

// Slowest returns the sender that time waits for.
func (m *Merger) Slowest() Sender {
	if m.blocker == Never {
		return m.last.id
	}
	return Sender{Parent: uint16(m.blocker >> 32), Partition: int32(m.blocker)}
}

// FirstHeld returns the lowest offset that is not released, or Never.
func (m *Merger) FirstHeld() int64 {
	first := int64(Never)
	for _, s := range m.waiting {
		first = min(first, s.head.offset)
	}
	return first
}

// Processed notes that a released record is done with.
func (m *Merger) Processed(stamp Stamp, offset int64) {
	s := m.senders[0]
	if stamp.Sender.Partition >= 0 {
		s = m.sender(stamp.Sender)
	}
	s.done = offset + 1
}

// Save says which records from offset on are processed, or is nil for none. For each such sender,
// two varints give how far its rank is past the last one's, and how far it is past offset.
func (m *Merger) Save(offset int64) (saved []byte) {
	last := int64(-1)
	for _, s := range m.senders {
		if s.done > offset {
			saved = binary.AppendUvarint(binary.AppendUvarint(saved, uint64(s.rank-last)), uint64(s.done-offset))
			last = s.rank
		}
	}
	return saved
}

// Resume takes what Save returned for offset.
func (m *Merger) Resume(saved []byte, offset int64) error {
	r := reader{data: saved}
	for rank := int64(-1); len(r.data) > 0 && !r.damaged; {
		rank += int64(r.unsigned(math.MaxUint16 << 33))
		s := m.senders[0]
		if rank >= 0 {
			s = m.sender(Sender{Parent: uint16(rank >> 32), Partition: int32(rank & math.MaxInt32)})
		}
		s.done = offset + int64(r.unsigned(math.MaxInt64/2))
	}
	if r.damaged {
		return errors.New("its commit's list of processed records is damaged")
	}
	return nil
}

type senderHeap []*sender

func (h senderHeap) Len() int           { return len(h) }
func (h senderHeap) Less(i, j int) bool { return h[i].place().Before(h[j].place()) }
func (h senderHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *senderHeap) Push(s any)        { *h = append(*h, s.(*sender)) }

func (h *senderHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
