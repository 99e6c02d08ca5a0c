package formats

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// sample is an entry of reference.json, which reference.py writes.
type sample struct {
	Plugin   string `json:"plugin"`
	Document string `json:"document"`
	Hex      string `json:"hex"`
}

var samplePlugins = map[string]string{
	"bare-avro":      "{builtin: avro, config: {schema: order.avsc, framed: false}}",
	"evolved-avro":   "{builtin: avro, config: {schema: person-v2.avsc, subject: person}}",
	"bare-protobuf":  `{builtin: protobuf, config: {schema: order.proto, framed: "false"}}`,
	"first-message":  "{builtin: protobuf, config: {subject: order}}",
	"second-message": "{builtin: protobuf, config: {subject: order, message: Refund}}",
	"nested-message": "{builtin: protobuf, config: {subject: order, message: shop.Refund.Line}}",
}

// convertSamples takes each sample from its bytes to JSON, and from its document
// to bytes. It returns the samples and what became of them. Each topic begins
// with a tombstone, which must pass.
func convertSamples(t *testing.T) (samples, ours []sample) {
	env, registry := start(t)
	registry.SeedSchema("address", 1, 9, sr.Schema{Type: sr.TypeProtobuf, Schema: testdata(t, "shop/address.proto")})
	registry.SeedSchema("order", 1, 1, sr.Schema{
		Type: sr.TypeProtobuf, Schema: testdata(t, "order.proto"),
		References: []sr.SchemaReference{{Name: "shop/address.proto", Subject: "address", Version: 1}},
	})
	registry.SeedSchema("person", 1, 2, sr.Schema{Schema: testdata(t, "person-v1.avsc")})
	registry.SeedSchema("person", 2, 3, sr.Schema{Schema: testdata(t, "person-v2.avsc")})

	var plugins, sources, sinks string
	for _, name := range slices.Sorted(maps.Keys(samplePlugins)) {
		plugins += fmt.Sprintf("  %s: %s\n", name, samplePlugins[name])
		for node, formats := range map[string][2]string{name + "-read": {name, "json"}, name + "-write": {"json", name}} {
			sources += fmt.Sprintf("  %[1]s: {topic: \"{{%[1]s}}\", key: %[2]s, value: %[2]s}\n", node, formats[0])
			sinks += fmt.Sprintf("  %[1]s: {from: %[1]s, topic: \"{{%[1]s-out}}\", key: %[2]s, value: %[2]s}\n", node, formats[1])
			env.CreateTopics(1, node, node+"-out")
			env.Produce(node, &kgo.Record{})
		}
	}
	harness.Check(t, json.Unmarshal([]byte(testdata(t, "reference.json")), &samples))
	for _, s := range samples {
		wire, err := hex.DecodeString(s.Hex)
		harness.Check(t, err)
		env.Produce(s.Plugin+"-read", &kgo.Record{Value: append([]byte{}, wire...)})
		env.Produce(s.Plugin+"-write", &kgo.Record{Value: []byte(s.Document)})
	}
	env.Drain("a", env.Pipeline(settings(registry)+"plugins:\n"+plugins+"sources:\n"+sources+"sinks:\n"+sinks))

	taken := map[string]int{}
	for _, s := range samples {
		read, written := env.Read(s.Plugin+"-read-out"), env.Read(s.Plugin+"-write-out")
		for _, tombstone := range []*kgo.Record{read[0], written[0]} {
			if tombstone.Key != nil || tombstone.Value != nil {
				t.Errorf("%s: a tombstone became %q, %q", tombstone.Topic, tombstone.Key, tombstone.Value)
			}
		}
		taken[s.Plugin]++
		at := taken[s.Plugin]
		if written[at].Value == nil {
			t.Errorf("%s: %s became a tombstone", s.Plugin, s.Document)
		}
		ours = append(ours, sample{s.Plugin, string(read[at].Value), hex.EncodeToString(written[at].Value)})
	}
	return samples, ours
}

func TestAgreesWithTheBytesOfTheReferenceLibraries(t *testing.T) {
	samples, ours := convertSamples(t)
	for i, want := range samples {
		if strings.HasPrefix(want.Plugin, "evolved") {
			// It was read in the old version and is written in the new.
			want.Hex = hex.EncodeToString([]byte(framed(3, "\x06Ana\x02\x52\x04NZ")))
		}
		if ours[i] != want {
			t.Errorf("got  %+v\nwant %+v", ours[i], want)
		}
	}
}
