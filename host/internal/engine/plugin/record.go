package plugin

import (
	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Record is a record on its way into a plugin or out of one. A record that comes out points into the guest's memory,
// and is valid only until that instance is next called.
type Record struct {
	// Key is nil for the null key.
	Key, Value []byte
	Headers    topiclog.Headers
	// Output and Status are set in replies only.
	Output []byte
	// Target is the topic that a processor chose, if any.
	Target    []byte
	Timestamp int64
	// Row is nil for most records. Replies do not inherit it.
	Row *Row

	// Offset, StreamTime and Input describe the input that caused the record.
	// Input is the caller's own number for it. Replies inherit all three.
	Offset, StreamTime int64
	Input              int32
	// Update is for the caller to note which update of a table has caused the record. Replies inherit it.
	Update int32

	// Source is the same on both sides of a repartition, unlike Offset. Replies inherit it.
	Source Source

	// Progress is for the caller to note how far event time had advanced. Replies inherit it.
	Progress int64

	// Cause is, in a reply, the index in the frame of the record that it answers.
	Cause uint16
	// RekeyedBy is for the caller to note which node has changed the key. Replies inherit it.
	RekeyedBy uint16

	Parent uint16
	Kind   abi.Kind
	Event  abi.Event
	Status abi.Status
}

// inherit makes r a reply to input, which has that index in its frame.
func (r *Record) inherit(input *Record, index uint16) {
	r.Offset, r.StreamTime, r.Input, r.Update = input.Offset, input.StreamTime, input.Input, input.Update
	r.Cause, r.RekeyedBy, r.Progress, r.Source = index, input.RekeyedBy, input.Progress, input.Source
}

// Source is the position, in the application's input topics, of the record from which another record stems. It never
// depends on timing, so plugins may use it to break ties.
type Source struct {
	Offset    int64
	Partition int32
	Known     bool
}

// Row is what a record of a table has beside its key and value.
type Row struct {
	// Name distinguishes the row from others with the same key in a guest's reply. ID does the same below the outlet
	// that has assigned it (see plan.Outlet).
	Name, ID []byte
	// Route, unless nil, chooses the partition of a delete in a repartition that is routed by a field of the value,
	// since a delete has no value.
	Route []byte
	// Old is the record that this one replaces, with a null value for a new row. Only a guest that takes changes gets it.
	Old *Record
}

// Old returns the record that r replaces, or nil unless r is a change.
func (r *Record) Old() *Record {
	if r.Row == nil {
		return nil
	}
	return r.Row.Old
}

// SetBytes makes the value raw bytes, or null when value is nil.
func (r *Record) SetBytes(value []byte) {
	r.Value, r.Kind = value, abi.KindBytes
	if value == nil {
		r.Kind = abi.KindNull
	}
}

const nullLength = ^uint32(0)

func spanLength(data []byte) uint32 {
	if data == nil {
		return nullLength
	}
	return uint32(len(data))
}
