package task

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// A repartition record's key is the key's text form. Its value is
// repartitionMagic, the format version, the value's kind, the index of the
// parent that sent it (2 bytes, big-endian), then the value. Version 2 is for a
// key with a spelling, which comes before the value, after its length as a varint.
var repartitionMagic = []byte{0xF7, 'R'}

const (
	repartitionVersion    = 2
	repartitionHeaderSize = 6
)

var errForeignRepartition = errors.New("the record was not written by wasmstreams; if Kafka Streams or another program uses this topic, choose another application.id")

func appendRepartitioned(dst []byte, record *plugin.Record, key spelling) []byte {
	var version byte = 1
	if key.json != nil {
		version = repartitionVersion
	}
	dst = append(append(dst, repartitionMagic...), version, byte(record.Kind))
	dst = binary.BigEndian.AppendUint16(dst, record.Parent)
	if key.json != nil {
		dst = append(binary.AppendUvarint(dst, uint64(len(key.json))), key.json...)
	}
	return append(dst, record.Value...)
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
		length, n := binary.Uvarint(body)
		if n <= 0 || length > uint64(len(body)-n) {
			return key, errForeignRepartition
		}
		key, body = spelling{text: record.Key, json: body[n:][:length]}, body[n:][length:]
	}
	record.Kind, record.Parent, record.Value = abi.Kind(value[3]), binary.BigEndian.Uint16(value[4:]), body
	switch record.Kind {
	case abi.KindNull:
		record.Value = nil
	case abi.KindBytes, abi.KindDocument:
	default:
		return key, errForeignRepartition
	}
	return key, nil
}
