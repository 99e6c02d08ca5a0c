package pipetest

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// formats converts between the file and the wire, with the formats that the
// pipeline gives each topic.
type formats struct {
	pipeline *app.Pipeline
	// started holds nil where no plugin converts.
	started map[use]*plugin.Instance
}

type use struct {
	topic, part string
	role        abi.Role
}

func (f *formats) instance(u use) (*plugin.Instance, error) {
	if instance, known := f.started[u]; known {
		return instance, nil
	}
	format, value := f.pipeline.Config.FormatsOf(u.topic)
	if u.part == "value" {
		format = value
	}
	var instance *plugin.Instance
	if version := f.pipeline.Versions[format.Name]; version != nil && version.Has(u.role) {
		var err error
		label := fmt.Sprintf("%s format of topic %q", u.part, u.topic)
		if instance, err = version.Start(plugin.Setup{Role: u.role, Node: u.topic, Topic: u.topic, Part: u.part, Label: label, Pos: format.Pos}); err != nil {
			return nil, err
		}
	}
	f.started[u] = instance
	return instance, nil
}

func (f *formats) close() {
	for _, instance := range f.started {
		plugin.Set{instance}.Close()
	}
}

// textForm is nil for null, and for a document that the file leaves out.
func textForm(doc []byte) []byte {
	text, null, err := document.AppendKeyText([]byte{}, doc)
	if null || err != nil {
		return nil
	}
	return text
}

// bytesOf is a value with no serializer: text as it is, and anything else as JSON.
func bytesOf(doc []byte) []byte {
	text, _ := document.AppendJSON(nil, doc) // It was read from YAML by way of JSON.
	if text[0] == '"' {
		return textForm(doc)
	}
	return text
}

func (f *formats) encode(ctx context.Context, topic string, r record, now int64) (wire *kgo.Record, err error) {
	wire = &kgo.Record{Topic: topic, Partition: -1, Timestamp: time.UnixMilli(now), Value: r.raw, Headers: r.headers}
	if r.timestamp != nil {
		wire.Timestamp = time.UnixMilli(*r.timestamp)
	}
	if r.partition != nil {
		wire.Partition = *r.partition
	}
	serialize := func(part string, kind abi.Kind, data, plain []byte) ([]byte, error) {
		instance, err := f.instance(use{topic, part, abi.RoleSerializer})
		if instance == nil {
			return plain, err
		}
		if kind, data, err = instance.Convert(ctx, kind, data, headersOf(wire)); err != nil {
			return nil, fmt.Errorf("the %s does not fit the format of topic %s: %w", part, topic, err)
		}
		return nullOr(kind, data), nil
	}
	if key := textForm(r.key); key != nil {
		wire.Key, err = serialize("key", abi.KindBytes, key, key)
	}
	if err == nil && textForm(r.value) != nil {
		wire.Value, err = serialize("value", abi.KindDocument, r.value, bytesOf(r.value))
	}
	return wire, err
}

func nullOr(kind abi.Kind, data []byte) []byte {
	if kind == abi.KindNull {
		return nil
	}
	return append([]byte{}, data...)
}

func headersOf(wire *kgo.Record) (headers topiclog.Headers) {
	for _, header := range wire.Headers {
		headers = headers.Append(header.Key, header.Value)
	}
	return headers
}

// decode leaves as bytes what the topic's format refuses, for the diff to show.
func (f *formats) decode(ctx context.Context, wire *kgo.Record) (observed, error) {
	o := observed{wire: wire, key: wire.Key, kind: abi.KindBytes, value: wire.Value}
	keys, err := f.instance(use{wire.Topic, "key", abi.RoleDeserializer})
	if err != nil {
		return o, err
	}
	if keys != nil && wire.Key != nil {
		if kind, key, err := keys.Convert(ctx, abi.KindBytes, wire.Key, headersOf(wire)); err == nil {
			o.key = nullOr(kind, key)
		}
	}
	values, err := f.instance(use{wire.Topic, "value", abi.RoleDeserializer})
	if values != nil && wire.Value != nil {
		if kind, value, err := values.ConvertUnder(ctx, o.key, abi.KindBytes, wire.Value, headersOf(wire)); err == nil {
			o.kind, o.value = kind, nullOr(kind, value)
		}
	}
	return o, err
}
