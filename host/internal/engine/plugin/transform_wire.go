package plugin

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// Redpanda's ABI writes integers as zigzag varints, and bytes after their length, which is -1 for null.

func appendSized(dst, data []byte) []byte {
	if data == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

// wireReader reads what a guest has written, and remembers if it was malformed.
type wireReader struct {
	rest      []byte
	malformed bool
}

func (r *wireReader) integer() int64 {
	n, size := binary.Varint(r.rest)
	if size <= 0 {
		r.malformed = true
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads the number of items that follow.
func (r *wireReader) count() int64 {
	n := r.integer()
	r.malformed = r.malformed || n < 0
	return n
}

func (r *wireReader) sized() (data []byte) {
	switch n := r.integer(); {
	case n < -1 || n > int64(len(r.rest)):
		r.malformed = true
	case n >= 0:
		data, r.rest = r.rest[:n:n], r.rest[n:]
	}
	return data
}

func (r *wireReader) complete() bool { return !r.malformed && len(r.rest) == 0 }

// appendPayload writes the end of a Kafka record, from its key on.
func appendPayload(dst, key, value []byte, headers topiclog.Headers) []byte {
	count := int64(0)
	for range headers.All() {
		count++
	}
	dst = binary.AppendVarint(appendSized(appendSized(dst, key), value), count)
	for name, value := range headers.All() {
		dst = appendSized(appendSized(dst, name), value)
	}
	return dst
}

func readPayload(payload []byte) (key, value []byte, headers topiclog.Headers, valid bool) {
	r := wireReader{rest: payload}
	key, value = r.sized(), r.sized()
	for count := r.count(); count > 0 && !r.malformed; count-- {
		headers = headers.Append(string(r.sized()), r.sized())
	}
	return key, value, headers, r.complete()
}

func readOptions(options []byte) (topic []byte, valid bool) {
	const topicOption = 1
	if len(options) == 0 {
		return nil, true
	}
	r := wireReader{rest: options[1:]}
	topic = r.sized()
	return topic, options[0] == topicOption && r.complete()
}

// appendSchema relies on sr numbering the types as the ABI does: Avro, Protobuf, JSON.
func appendSchema(dst []byte, schema sr.Schema) []byte {
	dst = appendText(binary.AppendVarint(dst, int64(schema.Type)), schema.Schema)
	dst = binary.AppendVarint(dst, int64(len(schema.References)))
	for _, reference := range schema.References {
		dst = binary.AppendVarint(appendText(appendText(dst, reference.Name), reference.Subject), int64(reference.Version))
	}
	return dst
}

func readSchema(data []byte) (schema sr.Schema, valid bool) {
	r := wireReader{rest: data}
	kind := r.count()
	schema.Type, schema.Schema = sr.SchemaType(kind), string(r.sized())
	for count := r.count(); count > 0 && !r.malformed; count-- {
		schema.References = append(schema.References, sr.SchemaReference{Name: string(r.sized()), Subject: string(r.sized()), Version: int(r.integer())})
	}
	return schema, kind <= int64(sr.TypeJSON) && r.complete()
}
