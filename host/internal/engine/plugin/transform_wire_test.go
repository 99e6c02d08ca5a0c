package plugin

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/topiclog"
)

// What a Redpanda transform hands over is refused, or else is written and read back unchanged.
func FuzzTransformWire(f *testing.F) {
	f.Add(appendPayload(nil, nil, []byte("value"), topiclog.Headers(nil).Append("name", nil).Append("", []byte{})))
	f.Add(appendSchema(nil, sr.Schema{Type: sr.TypeJSON, Schema: "{}", References: []sr.SchemaReference{{Name: "a", Subject: "b", Version: 3}}}))
	f.Add(appendText([]byte{1}, "topic"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, value, headers, valid := readPayload(data); valid {
			keyAgain, valueAgain, headersAgain, _ := readPayload(appendPayload(nil, key, value, headers))
			if !reflect.DeepEqual([][]byte{keyAgain, valueAgain, headersAgain}, [][]byte{key, value, headers}) {
				t.Errorf("%q %q %q came back as %q %q %q", key, value, headers, keyAgain, valueAgain, headersAgain)
			}
		}
		if schema, valid := readSchema(data); valid {
			if again, _ := readSchema(appendSchema(nil, schema)); !reflect.DeepEqual(again, schema) {
				t.Errorf("%+v came back as %+v", schema, again)
			}
		}
		if topic, valid := readOptions(data); valid && !bytes.HasSuffix(data, topic) {
			t.Errorf("the topic is %q", topic)
		}
	})
}
