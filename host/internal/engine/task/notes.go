package task

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// A note is an entry that the task keeps for its own use among a store's timers, so that it is committed, restored
// and emptied with the store. A timer's key begins with its node's name, a history entry's key with 0, and a note's
// key with one of these bytes.
const (
	// noteSent holds the keys of the results that a table's row last gave at an outlet.
	noteSent byte = iota + 1
	// noteRow holds the last value of a row that was given to a node that takes changes.
	noteRow
	// noteWaiting is a record that waits for its node's next instalment.
	noteWaiting
	// noteSpelling is the spelling of a row's key.
	noteSpelling
	// noteSharer holds one of the rows that share a key, at a node that keeps one value for each key. See sharers.go.
	noteSharer
	// noteBundled says that some of a node's timers may lie in bundles.
	noteBundled
)

// rowIDSize makes a collision of two ids unlikely even among 2^40 rows.
const rowIDSize = 16

// appendDigest appends rowIDSize bytes that stand for data.
func appendDigest(dst, data []byte) []byte {
	sum := sha256.Sum256(data)
	return append(dst, sum[:rowIDSize]...)
}

// appendParts writes each part after a varint: its length plus 1, or 0 for nil.
func appendParts(dst []byte, parts ...[]byte) []byte {
	for _, part := range parts {
		if part == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(part))+1), part...)
		}
	}
	return dst
}

// noteReader reads parts and varints, and remembers if the note was too short.
type noteReader struct {
	rest    []byte
	damaged bool
}

func (r *noteReader) number() uint64 {
	number, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.rest, r.damaged = nil, true
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *noteReader) part() (part []byte) {
	switch size := r.number(); {
	case size == 0:
	case size-1 > uint64(len(r.rest)):
		r.rest, r.damaged = nil, true
	default:
		part, r.rest = r.rest[:size-1:size-1], r.rest[size-1:]
	}
	return part
}

func (r *noteReader) err(n *node) error {
	if r.damaged {
		return fmt.Errorf("%s: its store has a damaged note of a row or a record", n.Label)
	}
	return nil
}

// appendContent encodes a record's kind, timestamp, headers and value, but not its key.
func appendContent(dst []byte, record *plugin.Record) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(record.Kind)), uint64(record.Timestamp))
	return appendParts(dst, nilIfEmpty(record.Headers), record.Value)
}

// content is the reverse of appendContent.
func (r *noteReader) content(record *plugin.Record) {
	record.Kind, record.Timestamp = abi.Kind(r.number()), int64(r.number())
	record.Headers, record.Value = r.part(), r.part()
}

// tooLarge returns a failure if a note of n would not fit in a changelog.
func tooLarge(n *node, record *plugin.Record, key, note []byte) error {
	size := len(key) + len(note)
	if size <= n.scope.MaxEntryBytes {
		return nil
	}
	return refuse(record, StageProcess, n.Node, nil, "it must be kept in the store, and its %d bytes are past the limit of %d; raise max.request.size and the changelog's max.message.bytes", size, n.scope.MaxEntryBytes)
}

func nilIfEmpty(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	return data
}
