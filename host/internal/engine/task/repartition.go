package task

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/progress"
)

// A repartition record's key is the key's text form. Its value is repartitionMagic, the format version, the value's
// kind, the index of the parent that sent it (2 bytes, big-endian), and then the value. A sender writes the oldest
// version that can hold the record.
//
// In version 2 the key's spelling comes before the value, after its length as a varint. In
// version 3 a progress.Stamp comes before that. There the kind may also be kindReports, and
// progress.Reports then take the place of all that follows the parent. Or it is kindNotice, and a
// varint follows: the Rollout.LiveAt of the sender's records from here on.
//
// From version 2 on, the kind may have the bit kindSourced. The record's plugin.Source then follows the spelling.
// With the bit kindTargeted, the topic that a processor chose comes next, after a varint: its length plus 1.
//
// On the way to a node that tells a table's rows apart, the kind has the bit kindRow, and the row's id
// comes right before the value. With kindSettled too, the record only says that the row will never change again.
var repartitionMagic = []byte{0xF7, 'R'}

const (
	repartitionVersion    = 3
	spelledVersion        = 2
	repartitionHeaderSize = 6
	kindReports           = 0x80
	kindNotice            = 0x81
	kindRow               = 0x40
	kindSettled           = 0x20
	kindSourced           = 0x10
	kindTargeted          = 0x08
	// reportsPerRecord keeps a record of reports within some tens of kilobytes.
	reportsPerRecord = 1000
)

var errForeignRepartition = errors.New("the record was not written by wasmstreams; if Kafka Streams or another program uses this topic, choose another application.id")

// appendRepartitioned encodes the value of a repartition record. The stamp is nil if the repartition is not timed.
func appendRepartitioned(dst []byte, record *plugin.Record, key spelling, stamp *progress.Stamp) []byte {
	var version byte = 1
	if stamp != nil {
		version = repartitionVersion
	} else if key.json != nil || record.Source.Known || len(record.Target) > 0 {
		version = spelledVersion
	}
	kind, id := byte(record.Kind), []byte(nil)
	if record.Row != nil && record.Row.ID != nil {
		kind, id = kind|kindRow, record.Row.ID
	}
	if record.Status == abi.StatusSettled {
		kind |= kindSettled
	}
	if record.Source.Known {
		kind |= kindSourced
	}
	if len(record.Target) > 0 {
		kind |= kindTargeted
	}
	dst = append(append(dst, repartitionMagic...), version, kind)
	dst = binary.BigEndian.AppendUint16(dst, record.Parent)
	if stamp != nil {
		dst = progress.AppendStamp(dst, *stamp, record.Timestamp)
	}
	if version >= spelledVersion {
		dst = append(binary.AppendUvarint(dst, uint64(len(key.json))), key.json...)
	}
	if record.Source.Known {
		dst = appendSource(dst, record.Source)
	}
	if len(record.Target) > 0 {
		dst = appendParts(dst, record.Target)
	}
	return append(append(dst, id...), record.Value...)
}

// ReportRecords returns the values of the repartition records that carry reports.
func ReportRecords(reports []progress.Report) (values [][]byte) {
	for some := range slices.Chunk(reports, reportsPerRecord) {
		values = append(values, progress.AppendReports(slices.Concat(repartitionMagic, []byte{repartitionVersion, kindReports, 0, 0}), some))
	}
	return values
}

// NoticeRecord returns the value of a repartition record which says that a deployment went live at that step.
func NoticeRecord(step int64) []byte {
	return binary.AppendVarint(slices.Concat(repartitionMagic, []byte{repartitionVersion, kindNotice, 0, 0}), step)
}

func parseNotice(record *kgo.Record) (step int64, isNotice bool) {
	if len(record.Value) <= repartitionHeaderSize || record.Value[3] != kindNotice || !hasProgress(record.Value) {
		return 0, false
	}
	step, size := binary.Varint(record.Value[repartitionHeaderSize:])
	return step, size > 0
}

func hasProgress(value []byte) bool {
	return len(value) >= repartitionHeaderSize && bytes.HasPrefix(value, repartitionMagic) && value[2] == repartitionVersion
}

func isReports(record *kgo.Record) bool {
	return hasProgress(record.Value) && record.Value[3] == kindReports
}

func parseReports(record *kgo.Record) ([]progress.Report, bool) {
	if !isReports(record) {
		return nil, false
	}
	return progress.ParseReports(record.Value[repartitionHeaderSize:])
}

func stampOf(record *kgo.Record) (stamp progress.Stamp, stamped bool) {
	if hasProgress(record.Value) && !isReports(record) {
		stamp, _, stamped = progress.CutStamp(record.Value[repartitionHeaderSize:], record.Timestamp.UnixMilli())
	}
	return stamp, stamped
}

// unwrapRepartitioned turns a record as it was read into the one that was sent.
func unwrapRepartitioned(record *plugin.Record) (key spelling, err error) {
	value := record.Value
	rest, ours := bytes.CutPrefix(value, repartitionMagic)
	if ours && len(rest) > 0 && rest[0] > repartitionVersion {
		return key, fmt.Errorf("the record has repartition format %d, and this release reads format %d; run a newer wasmstreams", rest[0], repartitionVersion)
	}
	if !ours || len(value) < repartitionHeaderSize || rest[0] < 1 {
		return key, errForeignRepartition
	}
	body := value[repartitionHeaderSize:]
	if rest[0] == repartitionVersion {
		if _, body, ours = progress.CutStamp(body, record.Timestamp); !ours {
			return key, errForeignRepartition
		}
	}
	if rest[0] >= spelledVersion {
		length, n := binary.Uvarint(body)
		if n <= 0 || length > uint64(len(body)-n) {
			return key, errForeignRepartition
		}
		if length > 0 {
			key = spelling{text: record.Key, json: body[n:][:length]}
		}
		body = body[n:][length:]
	}
	kind := value[3] &^ kindSourced
	if kind != value[3] {
		if record.Source, body = cutSource(body); !record.Source.Known {
			return key, errForeignRepartition
		}
	}
	if kind&kindTargeted != 0 {
		reader := noteReader{rest: body}
		if record.Target = reader.part(); reader.damaged {
			return key, errForeignRepartition
		}
		body, kind = reader.rest, kind&^kindTargeted
	}
	if kind&kindRow != 0 && len(body) >= rowIDSize {
		if kind&kindSettled != 0 {
			record.Status = abi.StatusSettled
		}
		record.Row, body, kind = &plugin.Row{ID: body[:rowIDSize]}, body[rowIDSize:], kind&^(kindRow|kindSettled)
	}
	record.Kind, record.Parent, record.Value = abi.Kind(kind), binary.BigEndian.Uint16(value[4:]), body
	switch record.Kind {
	case abi.KindNull:
		record.Value = nil
	case abi.KindBytes, abi.KindDocument:
	default:
		return key, errForeignRepartition
	}
	return key, nil
}
