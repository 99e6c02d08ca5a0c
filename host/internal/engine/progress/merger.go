package progress

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// One Release brings at most this much into memory.
const maxReleaseRecords, maxReleaseBytes = 1024, 1 << 20

// unstamped stands for the sender of the records that have no stamp. It has the lowest rank.
var unstamped = Sender{Partition: -1}

// Merger holds the records of one partition of a repartition until their turn has come.
type Merger struct {
	spill *Spill
	// senders is in the order of rank.
	senders []sender
	// A waiting entry is either in fresh, in memory, or in one of runs, on disk. held counts them all.
	fresh freshEntries
	runs  minHeap[*run]
	held  int
	// changed says that the next Release may find something. cutShort says that the last one stopped at its size limit.
	changed, cutShort bool
	// knownAt is as in Gate.AwaitUnknown.
	knownAt int64

	// These are as of the last Release.
	quiet   Quiet
	stalled bool
	blocker int64
	// completeAt is from the start of the last Release, so it covers only processed records.
	completeAt int64
}

type sender struct {
	rank int64
	// time is the latest event time that the sender has reached. quiet is from its last report,
	// unless a record followed.
	time  int64
	quiet Quiet
	// done is the offset after its last record that is processed.
	done int64
	// completeAt is a wall time up to which all that came of the sender's input is released. pendingAt is a later one,
	// which holds once pendingEntries more are released.
	completeAt, pendingAt int64
	pendingEntries        int
	// waiting counts the sender's held entries, and last is the number of its last entry in fresh, or 0.
	waiting, last int
	// expected says that others must wait for it.
	expected bool
}

// NewMerger returns a Merger that waits for no sender yet. It must be closed.
func NewMerger(spill *Spill) *Merger {
	m := &Merger{spill: spill, changed: true, knownAt: Never}
	m.sender(unstamped.rank())
	spill.mergers = append(spill.mergers, m)
	return m
}

// Close drops all that is held.
func (m *Merger) Close() {
	for _, r := range m.runs {
		m.spill.release(r.value.file)
	}
	m.runs, m.fresh, m.held = nil, freshEntries{}, 0
	m.spill.mergers = slices.DeleteFunc(m.spill.mergers, func(other *Merger) bool { return other == m })
}

// sender returns the sender with this rank, and adds it if it is new. The pointer is valid until the next call.
func (m *Merger) sender(rank int64) *sender {
	// With one subtopology upstream, the partition gives the index.
	if i := rank + 1; i < int64(len(m.senders)) && m.senders[i].rank == rank {
		return &m.senders[i]
	}
	i, known := slices.BinarySearchFunc(m.senders, rank, func(s sender, rank int64) int { return cmp.Compare(s.rank, rank) })
	if !known {
		m.senders = slices.Insert(m.senders, i, sender{rank: rank, time: -1})
	}
	return &m.senders[i]
}

// Expect makes the records of other senders wait for the sender id.
func (m *Merger) Expect(id Sender) { m.sender(id.rank()).expected, m.changed = true, true }

// AwaitUnknown makes records wait for senders that may exist although Expect has not named them. There were none up to
// the wall time knownAt. With -1, nothing is released.
func (m *Merger) AwaitUnknown(knownAt int64) {
	m.knownAt, m.changed = knownAt, m.changed || knownAt != m.knownAt
}

// ExpectNone undoes every Expect.
func (m *Merger) ExpectNone() {
	for i := range m.senders {
		m.senders[i].expected, m.changed = false, true
	}
}

// Add takes a record. One that was processed before the task started is passed over.
func (m *Merger) Add(stamp Stamp, record *kgo.Record) {
	s := m.sender(stamp.Sender.rank())
	// With at-least-once processing, a sender that has crashed sends earlier stamps again, so keep the highest time.
	s.time, s.quiet, m.changed = max(s.time, stamp.Time), Quiet{}, true
	if record.Offset >= s.done {
		m.hold(s, record.Offset, stamp.Deadline, record)
	}
}

// AddUnstamped takes a record that has no place in the order, and so goes first.
func (m *Merger) AddUnstamped(record *kgo.Record) { m.Add(Stamp{Sender: unstamped, Time: -1}, record) }

// AddReport takes a report that was read at offset.
func (m *Merger) AddReport(report Report, offset int64) {
	s := m.sender(report.Sender.rank())
	s.quiet, m.changed = report.Quiet, true
	if report.Time > s.time {
		s.time = report.Time
		m.hold(s, offset, report.Deadline, nil)
		m.spill.fetched += entrySize
	}
	if s.pendingEntries == 0 {
		s.completeAt = max(s.completeAt, s.pendingAt)
		s.pendingAt, s.pendingEntries = max(report.Quiet.CompleteAt(), report.CompleteAt), s.waiting
	}
}

func (m *Merger) hold(s *sender, offset, deadline int64, record *kgo.Record) {
	s.last = m.fresh.push(s.last, entry{key{Place{s.time, s.rank}, offset}, deadline, record})
	s.waiting++
	m.held++
}

// next returns the earliest entry, with no record if that is on disk.
func (m *Merger) next() (e *entry, onDisk bool) {
	if len(m.runs) > 0 && (m.fresh.empty() || m.runs[0].key.before(m.fresh.heads[0].key)) {
		return &m.runs[0].value.head, true
	}
	return m.fresh.first(), false
}

func (m *Merger) popFresh() entry {
	e, wasLast := m.fresh.pop()
	if wasLast {
		m.sender(e.Rank).last = 0
	}
	return e
}

// Release is records whose turn has come.
type Release struct {
	Records []*kgo.Record
	// Stamps is indexed like Records.
	Stamps []Stamp
	// Reached is how far event time has come after the records. ReportOffset is the lowest offset of the
	// released reports, or Never.
	Reached      Stamp
	ReportOffset int64
}

// Release moves into r the entries that no sender can still precede, up to a size limit. It reuses the memory of r.
func (m *Merger) Release(r *Release) (err error) {
	clear(r.Records)
	*r = Release{Records: r.Records[:0], Stamps: r.Stamps[:0], Reached: Stamp{Time: -1}, ReportOffset: Never}
	if !m.changed {
		return nil
	}
	gate := m.surveySenders()
	m.cutShort = false
	for size := 0; m.held > 0 && !m.cutShort; m.held-- {
		next, onDisk := m.next()
		if !gate.Admits(next.Place, next.deadline) {
			break
		}
		var e entry
		if onDisk {
			if e, err = m.popRun(); err != nil {
				// What r holds so far is sound, and the run still has the entry.
				return err
			}
		} else {
			e = m.popFresh()
		}
		s := m.sender(e.Rank)
		s.waiting, s.pendingEntries = s.waiting-1, max(0, s.pendingEntries-1)
		r.Reached.Time, r.Reached.Deadline = max(r.Reached.Time, e.Time), max(r.Reached.Deadline, e.deadline)
		if e.record == nil {
			r.ReportOffset = min(r.ReportOffset, e.offset)
			continue
		}
		r.Records, r.Stamps = append(r.Records, e.record), append(r.Stamps, Stamp{senderOf(e.Rank), e.Time, e.deadline})
		size += len(e.record.Value)
		m.cutShort = size >= maxReleaseBytes || len(r.Records) == maxReleaseRecords
	}

	m.changed, m.stalled, m.blocker = m.cutShort, false, gate.Blocker(Place{Never - 1, 0})
	if m.held > 0 && !m.cutShort {
		next, _ := m.next()
		m.quiet, m.blocker = gate.Stall(next.Place, next.deadline), gate.Blocker(next.Place)
		m.stalled = m.quiet.At > 0
		if m.stalled {
			r.Reached.Time, r.Reached.Deadline = max(r.Reached.Time, m.quiet.Hold), max(r.Reached.Deadline, next.deadline)
		}
	}
	return nil
}

// surveySenders sums up where the senders stand, and returns how far they let records go.
func (m *Merger) surveySenders() Gate {
	gate := OpenGate()
	gate.AwaitUnknown(m.knownAt)
	known := max(0, m.knownAt)
	m.quiet, m.completeAt = Quiet{known, Never}, known
	for i := range m.senders {
		s := &m.senders[i]
		if s.expected {
			gate.Await(Place{s.time, s.rank}, s.quiet)
			m.quiet = m.quiet.And(s.quiet)
		} else if s.waiting == 0 {
			continue
		}
		if s.pendingEntries == 0 {
			s.completeAt = max(s.completeAt, s.pendingAt)
		}
		if s.waiting == 0 {
			s.completeAt = max(s.completeAt, s.quiet.CompleteAt())
		}
		m.completeAt = min(m.completeAt, s.completeAt)
	}
	return gate
}

// CompleteAt returns a wall time up to which the input of every sender is processed. It goes by their proofs alone.
// A deadline says only when a sender first saw a record, which may have lain in a backlog for long.
func (m *Merger) CompleteAt() int64 { return m.completeAt }

// Backlog counts the entries that wait, if the next of them could be released at once.
func (m *Merger) Backlog() int {
	if m.cutShort {
		return m.held
	}
	return 0
}

// Quiet returns the proof that the Merger will release nothing more unless a sender gets new input, if there is one.
func (m *Merger) Quiet() Quiet {
	if m.changed {
		return Quiet{}
	}
	return m.quiet
}

// Holds reports whether records or reports are waiting, and whether they wait for a quiet sender's open window.
func (m *Merger) Holds() (holds, stalled bool) { return m.held > 0, m.stalled && !m.changed }

// Slowest returns the sender that time waits for.
func (m *Merger) Slowest() Sender {
	if m.blocker == Never {
		// All senders are quiet, so event time stands at the time of the sender that has come furthest.
		return senderOf(slices.MaxFunc(m.senders, func(a, b sender) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.rank, b.rank)) }).rank)
	}
	return senderOf(m.blocker)
}

// FirstHeld returns an offset below which every entry is released, or Never if nothing is held.
func (m *Merger) FirstHeld() int64 {
	first := m.fresh.firstOffset()
	for _, r := range m.runs {
		first = min(first, r.value.firstOffset)
	}
	return first
}

// Processed notes that a released record is done with.
func (m *Merger) Processed(stamp Stamp, offset int64) {
	m.sender(stamp.Sender.rank()).done = offset + 1
}

// Save encodes which records from offset on are processed, or returns nil if none is. Each sender with such records
// gets two varints: its rank minus the previous such sender's, and its done offset minus offset.
func (m *Merger) Save(offset int64) (saved []byte) {
	last := unstamped.rank()
	for i := range m.senders {
		if s := &m.senders[i]; s.done > offset {
			saved = binary.AppendUvarint(binary.AppendUvarint(saved, uint64(s.rank-last)), uint64(s.done-offset))
			last = s.rank
		}
	}
	return saved
}

// Resume takes what Save returned for offset.
func (m *Merger) Resume(saved []byte, offset int64) error {
	done, err := ParseProcessed(saved, offset)
	for rank, next := range done {
		m.sender(rank).done = next
	}
	return err
}

// Processed holds, by the rank of a sender, the offset after its last record that is processed.
type Processed map[int64]int64

// ParseProcessed reads what Merger.Save returned for offset.
func ParseProcessed(saved []byte, offset int64) (Processed, error) {
	const ranks = 1 << 48
	r, done := reader{data: saved}, Processed{}
	for rank := unstamped.rank(); len(r.data) > 0 && !r.damaged; {
		rank += int64(r.unsigned(uint64(ranks - rank)))
		done[rank] = offset + int64(r.unsigned(math.MaxInt64/2))
	}
	if r.damaged {
		return nil, errors.New("its commit's list of processed records is damaged")
	}
	return done, nil
}

// Has reports whether the record at offset is processed.
func (p Processed) Has(stamp Stamp, stamped bool, offset int64) bool {
	if !stamped {
		stamp.Sender = unstamped
	}
	return offset < p[stamp.Sender.rank()]
}
