package conformance

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// record is an input or an expected entry. The zero record is all null.
type record plugin.Record

func raw(value string) record   { return record{Kind: abi.KindBytes, Value: []byte(value)} }
func cbor(value []byte) record  { return record{Kind: abi.KindDocument, Value: value} }
func doc(json string) record    { return cbor(fromJSON(json)) }
func failure(has string) record { return record{Status: abi.StatusError, Value: []byte(has)} }

func (r record) key(key string) record {
	r.Key = []byte(key)
	return r
}

func (r record) header(name string, value []byte) record {
	r.Headers = slices.Clip(r.Headers).Append(name, value)
	return r
}

func (r record) op(name string) record { return r.header("op", []byte(name)) }

func (r record) at(timestamp int64) record {
	r.Timestamp = timestamp
	return r
}

// from makes r the answer to a record of the frame.
func (r record) from(index int) record {
	r.Input = int32(index)
	return r
}

// shown is the value, as JSON if it is a document, since those have many encodings.
func (r record) shown() []byte {
	if r.Kind == abi.KindDocument {
		if text, err := document.AppendJSON(nil, r.Value); err == nil {
			return text
		}
	}
	return r.Value
}

// matches asks of an error only that it holds the wanted text.
func (r record) matches(want record) bool {
	if r.Input != want.Input || r.Status != want.Status {
		return false
	}
	if r.Status != abi.StatusResult {
		return bytes.Contains(r.Value, want.Value)
	}
	return (r.Key == nil) == (want.Key == nil) && bytes.Equal(r.Key, want.Key) &&
		r.Kind == want.Kind && bytes.Equal(r.shown(), want.shown()) &&
		bytes.Equal(r.Headers, want.Headers) && r.Timestamp == want.Timestamp &&
		bytes.Equal(r.Output, want.Output) && bytes.Equal(r.Target, want.Target)
}

func (r record) String() string {
	key := "null"
	if r.Key != nil {
		key = fmt.Sprintf("%.80q", r.Key)
	}
	return fmt.Sprintf("for %d: status %d, key %s, kind %d, value %.300q (%d bytes), headers %.120q, at %d, output %q, topic %q",
		r.Input, r.Status, key, r.Kind, r.shown(), len(r.Value), []byte(r.Headers), r.Timestamp, r.Output, r.Target)
}

// valueOf keeps what a format's entry means: the ABI ignores its other fields.
func valueOf(entries []plugin.Record) (values []plugin.Record) {
	for _, e := range entries {
		values = append(values, plugin.Record{Input: e.Input, Status: e.Status, Kind: e.Kind, Value: e.Value})
	}
	return values
}

// pattern is size bytes in which a shifted or repeated part would show.
func pattern(size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(i ^ i>>8 ^ i>>16)
	}
	return string(data)
}
