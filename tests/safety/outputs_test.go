package safety

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const deadLettering = `
sources:
  in: {topic: "{{in}}", value: json, on_error: dead-letter}
sinks:
  out: {from: in, topic: "{{out}}", value: json}
`

// brokerLimit is the default of max.message.bytes.
const brokerLimit = 1048588

func incompressible(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data[1:])
	data[0] = 'x'
	return data
}

// sendAround produces the bad records between two good ones, and requires those to come out.
func (a *app) sendAround(codec kgo.CompressionCodec, bad ...*kgo.Record) {
	a.t.Helper()
	for _, record := range slices.Concat([]*kgo.Record{harness.Record("a", "1")}, bad, []*kgo.Record{harness.Record("b", "2")}) {
		a.produceWith("in", []*kgo.Record{record}, kgo.ProducerBatchMaxBytes(32<<20), kgo.ProducerBatchCompression(codec))
	}
	a.drain()
	harness.ExpectValues(a.t, a.WaitForRecords("out", 2), "1", "2")
}

func TestWhateverTheInputTookIsDeadLetteredWhole(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		value []byte
		codec kgo.CompressionCodec
		// inputLimit, if set, is the input's max.message.bytes.
		inputLimit string
		exists     bool
	}{
		"near the limit":                     {value: incompressible(brokerLimit - 100), codec: kgo.NoCompression()},
		"under a higher limit":               {value: incompressible(3 << 20), codec: kgo.NoCompression(), inputLimit: "4000000"},
		"within it once compressed":          {value: bytes.Repeat([]byte("x"), 5<<20), codec: kgo.GzipCompression()},
		"into a topic with the default size": {value: bytes.Repeat([]byte("x"), brokerLimit-100), codec: kgo.NoCompression(), exists: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 1, deadLettering)
			if c.inputLimit != "" {
				a.DeleteTopic("in")
				a.CreateTopic("in", 1, map[string]string{"max.message.bytes": c.inputLimit})
			}
			if c.exists {
				a.CreateTopics(1, "dead-letters")
			}
			a.sendAround(c.codec, &kgo.Record{Value: c.value}, &kgo.Record{Value: c.value}, harness.Record("small", "x"))
			letters := a.WaitForRecords("dead-letters", 3)
			if len(letters) != 3 || !bytes.Equal(letters[0].Value, c.value) || !bytes.Equal(letters[1].Value, c.value) {
				t.Errorf("there are %d letters, the first of %d bytes", len(letters), len(letters[0].Value))
			}
		})
	}
}

func TestManyDeadLettersMakeNoBatchTooLarge(t *testing.T) {
	a := newApp(t, 1, deadLettering)
	var bad []*kgo.Record
	for range 12 {
		bad = append(bad, &kgo.Record{Value: incompressible(300 << 10)})
	}
	a.sendAround(kgo.NoCompression(), bad...)
	a.WaitForRecords("dead-letters", len(bad))
}

func TestADeadLetterThatCannotFitGoesInParts(t *testing.T) {
	a := newApp(t, 1, deadLettering)
	a.CreateTopic("dead-letters", 2, map[string]string{"max.message.bytes": "100000"})
	bad := &kgo.Record{Key: incompressible(150_000), Value: incompressible(500_000), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}}
	a.sendAround(kgo.NoCompression(), bad)
	fields := map[string][]byte{}
	for _, part := range a.WaitForRecords("dead-letters", 9) {
		name, _, _ := strings.Cut(harness.Header(part, "__streams.errors.part"), " ")
		fields[name] = append(fields[name], part.Value...)
		if string(part.Key) != a.Topic("in")+"/0/1" {
			t.Errorf("a part has the key %.50q", part.Key)
		}
	}
	if !bytes.Equal(fields["key"], bad.Key) || !bytes.Equal(fields["value"], bad.Value) || string(fields["headers"]) != `[{"name":"h","value":"dg=="}]` {
		t.Errorf("the parts make a key of %d bytes, a value of %d and the headers %s", len(fields["key"]), len(fields["value"]), fields["headers"])
	}
}

func TestTopicsThatWeCreateKeepTheirRecordsUnlessTold(t *testing.T) {
	a := newApp(t, 1, `
topics:
  "{{kept}}": {}
  "{{brief}}": {config: {retention.ms: 60000}}
`+deadLettering)
	a.drain()
	for topic, want := range map[string]string{"kept": "-1", "dead-letters": "-1", "brief": "60000"} {
		if got := a.TopicConfig(topic)["retention.ms"]; got != want {
			t.Errorf("%s has retention.ms=%s, want %s", topic, got, want)
		}
	}
}

var spelledKeys = []string{`"42"`, `43`, `"true"`, `"1e3"`, `"007"`, `"[1]"`, `[2]`, `{"b": 1, "a": 2}`, `"caf\u00e9"`, `1.50`, `"plain"`}

func TestAnUnchangedKeyIsWrittenAsItWasRead(t *testing.T) {
	t.Parallel()
	for name, processor := range map[string]string{
		"through a processor":   `plugin: jq, config: {program: .}`,
		"through a repartition": `repartition: true, plugin: table, stores: [s]`,
		"when a window closes":  `repartition: true, plugin: aggregate, stores: [s], config: {window: {size: 1m}, emit: final, fields: {n: count}}`,
		"in a merged update":    `repartition: true, plugin: aggregate, stores: [s], config: {emit: {every: 1h}, fields: {n: count}}`,
	} {
		t.Run(name, func(t *testing.T) {
			a := newApp(t, 1, fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", key: json, value: json}
processors:
  p: {from: in, %s}
sinks:
  out: {from: p, topic: "{{out}}", key: json, value: json}
`, processor))
			start := time.Now().Add(-time.Hour)
			for _, key := range spelledKeys {
				a.Produce("in", &kgo.Record{Key: []byte(key), Value: []byte("{}"), Timestamp: start})
			}
			a.drain()
			// Another instance has only the changelog to know the keys by.
			a.Produce("in", harness.Record(`"last"`, "{}"))
			a.Drain("another", a.pipeline)
			written := harness.Latest(a.WaitForRecords("out", len(spelledKeys)))
			for _, key := range spelledKeys {
				if written[key] == "" {
					t.Errorf("%s is not among %v", key, written)
				}
			}
		})
	}
}

// A key that has come before may have its totals kept in the plugin until the end of the batch.
func TestEveryMergedUpdateOfAKeyIsWrittenAsTheKeyWasRead(t *testing.T) {
	a := newApp(t, 1, `
sources:
  in: {topic: "{{in}}", key: json, value: json}
processors:
  p: {from: in, plugin: aggregate, stores: [s], config: {emit: {every: 10ms}, fields: {n: count}}}
sinks:
  out: {from: p, topic: "{{out}}", key: json, value: json}
`)
	a.Start("a", a.pipeline)
	for round := 1; round <= 2; round++ {
		var records []*kgo.Record
		for _, key := range spelledKeys {
			records = append(records, harness.Record(key, "{}"))
		}
		a.Produce("in", records...)
		written := harness.Latest(a.WaitForRecords("out", round*len(spelledKeys)))
		for _, key := range spelledKeys {
			if want := fmt.Sprintf(`{"n":%d}`, round); written[key] != want {
				t.Fatalf("%s is not %s in %v", key, want, written)
			}
		}
	}
}

func TestAStringKeyStaysAStringInAnotherFormat(t *testing.T) {
	a := newApp(t, 1, `
sources:
  in: {topic: "{{in}}", key: cbor}
sinks:
  out: {from: in, topic: "{{out}}", key: json}
`)
	const text42, number42 = "\x6242", "\x18\x2a"
	a.Produce("in", harness.Record(text42, "text"), harness.Record(number42, "number"))
	a.drain()
	a.awaitLatest(map[string]string{`"42"`: "text", `42`: "number"})
}
