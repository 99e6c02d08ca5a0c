package task

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/plugin"
)

// A repartition record's key is the key's text form. Its value is
// repartitionMagic, the format version, the value's kind, the index of the
// parent that sent it (2 bytes, big-endian), then the value.
var repartitionMagic = []byte{0xF7, 'R'}

const (
	repartitionVersion    = 1
	repartitionHeaderSize = 6
)

var errForeignRepartition = errors.New("the record was not written by wasmstreams; if Kafka Streams or another program uses this topic, choose another application.id")

func appendRepartitioned(dst []byte, record *plugin.Record) []byte {
	dst = append(append(dst, repartitionMagic...), repartitionVersion, byte(record.Kind))
	return append(binary.BigEndian.AppendUint16(dst, record.Parent), record.Value...)
}

// unwrapRepartitioned turns a record as it was read into the one that was sent.
func unwrapRepartitioned(record *plugin.Record) error {
	value := record.Value
	rest, ours := bytes.CutPrefix(value, repartitionMagic)
	if ours && len(rest) > 0 && rest[0] > repartitionVersion {
		return fmt.Errorf("the record has repartition format %d, and this release reads format %d; run a newer wasmstreams", rest[0], repartitionVersion)
	}
	if !ours || len(value) < repartitionHeaderSize || rest[0] != repartitionVersion {
		return errForeignRepartition
	}
	record.Kind, record.Parent, record.Value = abi.Kind(value[3]), binary.BigEndian.Uint16(value[4:]), value[repartitionHeaderSize:]
	switch record.Kind {
	case abi.KindNull:
		record.Value = nil
	case abi.KindBytes, abi.KindDocument:
	default:
		return errForeignRepartition
	}
	return nil
}
