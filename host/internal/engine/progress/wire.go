package progress

import (
	"encoding/binary"
	"math"
)

// AppendStamp writes the stamp of a record. Its times are written as differences from the record's timestamp.
func AppendStamp(dst []byte, s Stamp, timestamp int64) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.Sender.Parent)), uint64(s.Sender.Partition))
	return binary.AppendVarint(binary.AppendVarint(dst, s.Time-timestamp), s.Deadline-timestamp)
}

// CutStamp reads what AppendStamp wrote at the start of data.
func CutStamp(data []byte, timestamp int64) (s Stamp, rest []byte, ok bool) {
	r := reader{data: data}
	s = r.stamp(timestamp, timestamp)
	return s, r.data, !r.damaged
}

// AppendReports writes each report's times as differences from those of the one before.
func AppendReports(dst []byte, reports []Report) []byte {
	var last Stamp
	for _, r := range reports {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(r.Sender.Parent)), uint64(r.Sender.Partition))
		dst = binary.AppendVarint(binary.AppendVarint(dst, r.Time-last.Time), r.Deadline-last.Deadline)
		last = r.Stamp
		if r.CompleteAt != 0 {
			dst = binary.AppendVarint(append(dst, complete), r.CompleteAt-r.Deadline)
		}
		switch {
		case r.Quiet.At == 0:
			dst = append(dst, busy)
		case r.Quiet.Hold == Never:
			dst = binary.AppendVarint(append(dst, quiet), r.Quiet.At-r.Deadline)
		default:
			dst = binary.AppendVarint(binary.AppendVarint(append(dst, holding), r.Quiet.At-r.Deadline), r.Quiet.Hold-r.Time)
		}
	}
	return dst
}

// One of these bytes follows a report's stamp, to say whether the report has no Quiet, one with no Hold, or a full one.
// The byte complete, and a CompleteAt, may come before it.
const (
	busy = iota
	quiet
	holding
	complete
)

// ParseReports reads what AppendReports wrote.
func ParseReports(data []byte) (reports []Report, ok bool) {
	const leastSize = 5
	reports = make([]Report, 0, len(data)/leastSize)
	r := reader{data: data}
	var last Stamp
	for len(r.data) > 0 && !r.damaged {
		last = r.stamp(last.Time, last.Deadline)
		report, state := Report{Stamp: last}, r.unsigned(complete)
		if state == complete {
			report.CompleteAt = last.Deadline + r.signed()
			state = r.unsigned(holding)
		}
		if state != busy {
			report.Quiet = Quiet{At: last.Deadline + r.signed(), Hold: Never}
		}
		if state == holding {
			report.Quiet.Hold = last.Time + r.signed()
		}
		reports = append(reports, report)
	}
	return reports, !r.damaged
}

// reader reads varints, and remembers if one was damaged.
type reader struct {
	data    []byte
	damaged bool
}

func (r *reader) unsigned(most uint64) uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 || value > most {
		r.damaged = true
		return 0
	}
	r.data = r.data[n:]
	return value
}

func (r *reader) signed() int64 {
	value, n := binary.Varint(r.data)
	r.data, r.damaged = r.data[max(0, n):], r.damaged || n <= 0
	return value
}

func (r *reader) sender() Sender {
	return Sender{Parent: uint16(r.unsigned(math.MaxUint16)), Partition: int32(r.unsigned(math.MaxInt32))}
}

func (r *reader) stamp(time, deadline int64) Stamp {
	return Stamp{Sender: r.sender(), Time: time + r.signed(), Deadline: deadline + r.signed()}
}
