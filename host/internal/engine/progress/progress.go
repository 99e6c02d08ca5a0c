// Package progress puts records from several senders into one order that depends on the
// input alone, and says how far event time has come.
//
// A sender is a task that writes a repartition topic. It stamps each record with its own event time, which never
// falls, and now and then reports that time to every partition. The reader takes records in the order of their
// stamps, and takes one only when every other sender has passed that time. So a sender that is dead or behind holds
// the reader back. A sender with no input would do so for ever. It therefore reports that it is quiet, with a
// proof: the wall time at which a broker confirmed that its input had no more records. The reader does not wait for
// a sender whose proof is recent enough.
//
// Start reading at [Stamp], [Quiet] and [Gate], which decides whether a record may be taken. [Merger] applies a Gate to
// one partition of a repartition, and [Spill] moves the records that wait there to disk. [Input] supplies deadlines and
// proofs for a partition that is read directly.
package progress

import (
	"math"
)

// Never is a time that no clock reaches. Times are epoch milliseconds, and -1 is none yet.
const Never = math.MaxInt64

// Sender is a task that writes a repartition.
type Sender struct {
	// Parent is the index of the first entry in the reading processor's from list that the sending task runs.
	Parent    uint16
	Partition int32
}

func (s Sender) rank() int64 { return int64(s.Parent)<<32 | int64(s.Partition) }

func senderOf(rank int64) Sender {
	return Sender{Parent: uint16(max(0, rank) >> 32), Partition: int32(rank)}
}

// Stamp says that its sender has nothing earlier than Time left to send.
type Stamp struct {
	Sender Sender
	Time   int64
	// Deadline is a wall time. The stamped record may overtake a quiet sender only if that sender is proven to
	// have had no input up to then.
	Deadline int64
}

// Quiet is a proof that an input or a sender had no unprocessed input. The zero Quiet means that there is no proof.
type Quiet struct {
	// At is the wall time of the proof.
	At int64
	// Hold is the earliest time of a result that may still come with no new input, as from an open window, or Never.
	Hold int64
}

// And returns what is known of two inputs together.
func (q Quiet) And(other Quiet) Quiet { return Quiet{min(q.At, other.At), min(q.Hold, other.Hold)} }

// CompleteAt returns the wall time up to which q proves that all input is processed, or 0. With a Hold, records may
// be waiting for a window to close.
func (q Quiet) CompleteAt() int64 {
	if q.Hold != Never {
		return 0
	}
	return q.At
}

// Report tells readers of a sender's progress, even if the sender has no record for them.
type Report struct {
	Stamp
	Quiet Quiet
	// CompleteAt is a wall time up to which the sender's input is proven to be processed, or 0. It is left out if
	// Quiet.CompleteAt says as much.
	CompleteAt int64
}

// Place is where something stands in the order. Rank decides between equal times.
type Place struct{ Time, Rank int64 }

// Before reports whether p comes first.
func (p Place) Before(other Place) bool {
	return p.Time < other.Time || p.Time == other.Time && p.Rank < other.Rank
}

// Gate says how far a reader may go, given how far each input has come.
type Gate struct {
	// firm is the place that no record may pass. held says that it comes from a quiet input, as from its Quiet.Hold.
	firm Place
	held bool
	// soft is the earliest place of a quiet input. A record may pass it if the record's deadline is no later than
	// quietAt, the oldest proof.
	soft    Place
	quietAt int64
	// knownAt is the latest deadline that may pass at all.
	knownAt int64
}

// OpenGate admits everything.
func OpenGate() Gate {
	return Gate{firm: Place{Never, Never}, soft: Place{Never, Never}, quietAt: Never, knownAt: Never}
}

// AwaitUnknown adds inputs that may exist and are not known. There were none up to the wall time knownAt.
func (g *Gate) AwaitUnknown(knownAt int64) { g.knownAt = knownAt }

// Await adds an input whose next record can be no earlier than next.
func (g *Gate) Await(next Place, quiet Quiet) {
	firm := next
	if quiet.At > 0 {
		firm.Time, g.quietAt = max(next.Time, quiet.Hold), min(g.quietAt, quiet.At)
		if next.Before(g.soft) {
			g.soft = next
		}
	}
	if firm.Time != Never && firm.Before(g.firm) {
		g.firm, g.held = firm, quiet.At > 0
	}
}

// Admits reports whether a record may be taken. A record at exactly an input's place is from that input,
// and need not wait for it.
func (g *Gate) Admits(at Place, deadline int64) bool {
	return !g.firm.Before(at) && (!g.soft.Before(at) || deadline <= g.quietAt) && deadline <= g.knownAt
}

// Blocker returns the rank of the input that keeps a record at that place waiting, or Never if that is not known.
func (g *Gate) Blocker(at Place) int64 {
	if g.firm.Before(at) {
		return g.firm.Rank
	}
	return g.soft.Rank
}

// Stall returns a Quiet if the record waits for a quiet input's open window, which only new input can close. Otherwise
// it returns the zero Quiet.
func (g *Gate) Stall(at Place, deadline int64) Quiet {
	quietAt := min(g.quietAt, g.knownAt)
	if !g.held || !g.firm.Before(at) || deadline > quietAt {
		return Quiet{}
	}
	return Quiet{quietAt, g.firm.Time}
}
