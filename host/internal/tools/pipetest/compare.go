package pipetest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const errorHeader = "__streams.errors.message"

// observed is a record that the pipeline wrote, or an entry of a store.
type observed struct {
	wire *kgo.Record
	// key is the text form. Nil is null, here and in value.
	key   []byte
	kind  abi.Kind
	value []byte
}

func (o observed) message() string {
	for _, header := range slices.Backward(o.wire.Headers) {
		if header.Key == errorHeader {
			return string(header.Value)
		}
	}
	return ""
}

// matches compares what r states, and no more.
func (r record) matches(o observed) bool {
	return (r.key == nil || sameBytes(textForm(r.key), o.key)) &&
		(r.timestamp == nil || *r.timestamp == o.wire.Timestamp.UnixMilli()) &&
		(r.partition == nil || *r.partition == o.wire.Partition) &&
		(r.raw == nil || sameBytes(r.raw, o.wire.Value)) &&
		(r.headers == nil || showHeaders(r.headers) == showHeaders(o.wire.Headers)) &&
		strings.Contains(o.message(), r.message) &&
		(r.value == nil || sameValue(r.value, o))
}

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// sameValue takes null for a tombstone only. Bytes match their text, or the JSON that they hold.
func sameValue(want []byte, o observed) bool {
	if null := textForm(want) == nil; null || o.value == nil {
		return null && o.value == nil
	}
	wanted, _ := document.AppendJSON(nil, want)
	got := o.value
	if o.kind == abi.KindDocument {
		got, _ = document.AppendJSON(nil, o.value)
	} else if wanted[0] == '"' {
		return bytes.Equal(textForm(want), got)
	}
	return bytes.Equal(wanted, got) || json.Valid(got) && sameJSON(parseJSON(wanted), parseJSON(got))
}

func parseJSON(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // The text is known to be valid.
	return value
}

// sameJSON ignores the order of fields, and compares numbers exactly by value.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	case json.Number:
		b, _ := b.(json.Number)
		x, xOK := new(big.Rat).SetString(string(a))
		y, yOK := new(big.Rat).SetString(string(b))
		return a == b || xOK && yOK && x.Cmp(y) == 0
	}
	return a == b
}

// show writes a record as the file would.
func (r record) show() string {
	var fields []string
	add := func(present bool, name string, text func() string) {
		if present {
			fields = append(fields, name+": "+text())
		}
	}
	add(r.key != nil, "key", func() string { return showDocument(r.key) })
	add(r.value != nil, "value", func() string { return showDocument(r.value) })
	add(r.raw != nil && utf8.Valid(r.raw), "raw", func() string { return showBytes(r.raw) })
	add(!utf8.Valid(r.raw), "base64", func() string { return base64.StdEncoding.EncodeToString(r.raw) })
	add(r.timestamp != nil, "timestamp", func() string { return fmt.Sprint(*r.timestamp) })
	add(r.partition != nil, "partition", func() string { return fmt.Sprint(*r.partition) })
	add(r.headers != nil, "headers", func() string { return showHeaders(r.headers) })
	add(r.message != "", "error", func() string { return showBytes([]byte(r.message)) })
	return "{" + strings.Join(fields, ", ") + "}"
}

// asRecord states the key and value of o, and whatever else any of like states.
func (o observed) asRecord(like []record) record {
	var key any
	if o.key != nil {
		key = strings.ToValidUTF8(string(o.key), "\uFFFD")
	}
	r := record{message: o.message()}
	r.key, _ = document.Marshal(key)
	switch {
	case o.value == nil:
		r.value, _ = document.Marshal(nil)
	case o.kind != abi.KindDocument || slices.ContainsFunc(like, func(r record) bool { return r.raw != nil }):
		r.raw = o.wire.Value
	case textForm(o.value) == nil:
		// The document null, which is no tombstone.
		r.raw = o.wire.Value
	default:
		r.value = o.value
	}
	for _, other := range like {
		if other.timestamp != nil {
			r.timestamp = new(o.wire.Timestamp.UnixMilli())
		}
		if other.partition != nil {
			r.partition = &o.wire.Partition
		}
		if other.headers != nil {
			r.headers = append([]kgo.RecordHeader{}, o.wire.Headers...)
		}
	}
	return r
}

func showDocument(doc []byte) string {
	text, err := document.AppendJSON(nil, doc)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	return string(text)
}

func showBytes(data []byte) string {
	if data == nil {
		return "null"
	}
	return fmt.Sprintf("%q", data)
}

// showHeaders sorts by name, and keeps the order of a name's values.
func showHeaders(headers []kgo.RecordHeader) string {
	var fields []string
	for _, header := range slices.SortedStableFunc(slices.Values(headers), func(a, b kgo.RecordHeader) int { return strings.Compare(a.Key, b.Key) }) {
		fields = append(fields, fmt.Sprintf("%q: %s", header.Key, showBytes(header.Value)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}
