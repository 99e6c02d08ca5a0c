package progress

// A record may overtake an empty partition only after a wait, since a producer may be about to write earlier records
// there. The wait is the record's age, kept within these bounds in milliseconds. Live records are young and wait
// little. Old ones come from a bulk load, whose partitions can be written seconds apart.
const shortestWait, longestWait = 500, 5000

// maxArrivals bounds the memory of an Input.
const maxArrivals = 64

// Input tracks, for one partition, when its records appeared, and when it was last proven to have no others.
type Input struct {
	arrivals []arrival
	// pending is a proof of the partition's end that does not count yet, since records before that end are unprocessed.
	pending arrival
	// completeAt is a wall time such that every record that the partition had then is processed.
	completeAt int64
}

// arrival says that the offsets below end were there at a wall time.
type arrival struct {
	end, at int64
	// needsNoWait says that no earlier record of any partition is on its way.
	needsNoWait bool
}

// NoteEnd notes that the partition ended at end at the wall time now. With needsNoWait, the records up to there need
// not wait for other partitions.
func (in *Input) NoteEnd(end, now int64, needsNoWait bool) {
	n := len(in.arrivals)
	switch {
	case n > 0 && end <= in.arrivals[n-1].end:
	case n == maxArrivals:
		in.arrivals[n-1] = arrival{end, now, needsNoWait}
	default:
		in.arrivals = append(in.arrivals, arrival{end, now, needsNoWait})
	}
}

// Deadline returns the Stamp.Deadline of a record that NoteEnd has covered: when it appeared, plus a wait. The argument
// least is the shortest wait that the user allows.
func (in *Input) Deadline(offset, timestamp, least int64) int64 {
	i := 0
	for i < len(in.arrivals)-1 && in.arrivals[i].end <= offset {
		i++
	}
	a := in.arrivals[i]
	if a.needsNoWait {
		return a.at
	}
	return a.at + max(least, min(longestWait, max(shortestWait, a.at-timestamp)))
}

// LatestDeadline returns the highest Deadline that a record can have if it appeared by the wall time now.
func LatestDeadline(now, least int64) int64 { return now + max(least, longestWait) }

// Prove notes that the partition ended no later than end when the wall clock read at.
func (in *Input) Prove(end, at int64) {
	if in.pending.at == 0 {
		in.pending = arrival{end: end, at: at}
	}
}

// CompleteAt takes the first offset that is not processed, and returns the last wall time at which
// the partition was proven to hold nothing from there on, or 0.
func (in *Input) CompleteAt(position int64) int64 {
	for len(in.arrivals) > 1 && in.arrivals[0].end <= position {
		in.arrivals = in.arrivals[1:]
	}
	if in.pending.at > 0 && in.pending.end <= position {
		in.completeAt, in.pending = in.pending.at, arrival{}
	}
	return in.completeAt
}
