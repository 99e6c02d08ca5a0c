package cli

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const copyJSON = `
topics:
  "{{in}}": {partitions: 1}
  "{{table}}": {partitions: 1, compact: true}
sources:
  in: {topic: "{{in}}", key: int64, value: json}
sinks:
  out: {from: in, topic: "{{out}}", value: json}
`

func TestProduceAndConsumeUseTheTopicsFormats(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline, in := env.Pipeline(copyJSON), env.Topic("in")
	file := env.WriteFile("mes données/été 1.json", "\ufeff[\r\n {\"user\": {\"id\": 7}, \"n\": 123456789012345678901234567890, \"s\": \"<é>\"}\r\n]")
	env.Run("produce", pipeline, in, "--file", file, "--key", "user.id").ExpectExit(0, "records=1")

	const value = `{"user":{"id":7},"n":123456789012345678901234567890,"s":"<é>"}`
	record := env.Read("in")[0]
	if string(record.Value) != value || !slices.Equal(record.Key, binary.BigEndian.AppendUint64(nil, 7)) {
		t.Fatalf("wrote %q, %s", record.Key, record.Value)
	}
	at := time.UnixMilli(1700000000000)
	env.Produce("in",
		&kgo.Record{Timestamp: at, Key: []byte("short"), Value: []byte("{oops"), Headers: []kgo.RecordHeader{{Key: "h", Value: []byte{0xff}}}},
		&kgo.Record{Timestamp: at})

	want := fmt.Sprintf(`{"topic":%[1]q,"partition":0,"offset":0,"timestamp":%d,"key":"7","value":%s,"headers":[]}
{"topic":%[1]q,"partition":0,"offset":1,"timestamp":1700000000000,"key":"short","value":"{oops","headers":[{"key":"h","value":{"base64":"/w=="}}]}
{"topic":%[1]q,"partition":0,"offset":2,"timestamp":1700000000000,"key":null,"value":null,"headers":[]}
`, in, record.Timestamp.UnixMilli(), value)
	if got := env.Run("consume", pipeline, in).ExpectExit(0, "undecoded", "offset=1").Stdout(); got != want {
		t.Fatalf("got\n%swant\n%s", got, want)
	}
}

func TestValuesPassThroughUnchanged(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	values := []string{
		`{"z":1,"a":2}`, `{"n":"12.5","ok":"true"}`, `{"n":null,"s":""}`, `{"at":"2024-01-02 15:30:00+0530"}`,
		`" padded\tand\nbroken "`, `"\u001b[32mgreen\u0000"`, "\"e\u0301 é\u00a0<b>&</b> 🦊\"", `0.1000000000000000000001`, `[]`,
	}
	pipeline := env.Pipeline(copyJSON)
	env.Run("produce", pipeline, env.Topic("in"), "--file", env.WriteFile("empty.jsonl", "")).ExpectExit(0, "records=0")
	env.Run("produce", pipeline, env.Topic("in"), "--file", env.WriteFile("VALUES.JSONL", strings.Join(values, "\r\n"))).ExpectExit(0)
	harness.ExpectValues(t, env.Read("in"), values...)
	printed := env.Run("consume", pipeline, env.Topic("in")).ExpectExit(0)
	for _, value := range values {
		printed.WaitForStdout(`"value":` + value + `,"headers"`)
	}
}

func TestFormatFlags(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline, in := env.Pipeline(copyJSON), env.Topic("in")
	harness.StartWithInput(t, env.Dir, "65", "produce", pipeline, in, "--value-format", "int64").ExpectExit(0)
	harness.StartWithInput(t, env.Dir, `{"id":"k"}`, "produce", pipeline, in, "--key", "id", "--key-format", "string").ExpectExit(0)
	harness.ExpectValues(t, env.Read("in"), "\x00\x00\x00\x00\x00\x00\x00A", `{"id":"k"}`)
	consumer := env.Run("consume", pipeline, in, "--value-format", "int64", "--key-format", "json").ExpectExit(0)
	consumer.WaitForStdout(`"key":null,"value":65,`)
	consumer.WaitForStdout(`"key":"k",`)
}

func TestRawRecordsAreCopiedByteForByte(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "dead")
	pipeline := env.Pipeline(copyJSON)
	env.Produce("dead",
		&kgo.Record{Key: []byte{0xff, 0}, Value: []byte("{ \"a\" : 1.0 }\r\n"), Timestamp: time.UnixMilli(0)},
		&kgo.Record{Key: []byte{}, Value: []byte{}, Headers: []kgo.RecordHeader{{Key: "h"}, {Key: "h", Value: []byte{}}, {Key: "é", Value: []byte{0x80}}}},
		&kgo.Record{Key: []byte("tombstone")},
		&kgo.Record{Value: []byte("null")},
		&kgo.Record{Value: []byte(`{"base64":"AA=="}`)})

	lines := env.Run("consume", pipeline, env.Topic("dead"), "--raw").ExpectExit(0).Stdout()
	harness.StartWithInput(t, env.Dir, lines, "produce", pipeline, env.Topic("in"), "--records").ExpectExit(0)

	contents := func(topic string) (all [][]any) {
		env.Scan(topic, func(r *kgo.Record) { all = append(all, []any{r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli()}) })
		return all
	}
	if got, want := contents("in"), contents("dead"); len(got) != 5 || !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %#v\nwant %#v", got, want)
	}
}

func TestBadInputNamesItsLineAndSaysWhatWasWritten(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in")
	pipeline, in := env.Pipeline(copyJSON), env.Topic("in")
	for second, want := range map[string]string{
		`{"id":2`:         "not JSON",
		`{"id":2,}`:       "not JSON: invalid character '}'",
		`{"id":NaN}`:      "not JSON: invalid character 'N'",
		`{"id":Infinity}`: "not JSON: invalid character 'I'",
		"// a comment":    "not JSON: invalid character '/'",
		"```":             "not JSON: invalid character '`'",
		`{"name":"x"}`:    `there is no field "id"`,
		`{"id":"two"}`:    "plugin int64 failed on the key",
		`{"id":2,"s":"` + strings.Repeat("x", 1<<20) + `"}`: "the record needs",
	} {
		file := env.WriteFile("in.jsonl", "{\"id\":1}\n\n"+second+"\n")
		env.Run("produce", pipeline, in, "--file", file, "--key", "id").ExpectExit(1, "in.jsonl: line 3: "+want, "nothing was written")
	}
	harness.ExpectValues(t, env.Read("in"))

	harness.StartWithInput(t, env.Dir, "1\n2\nthree\n4\n", "produce", pipeline, in).ExpectExit(1, "standard input: line 3: not JSON", "records written: 2")
	harness.ExpectValues(t, env.Read("in"), "1", "2")
}

func TestRefusalByTheBrokerNamesTheLine(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopic("small", 1, map[string]string{"max.message.bytes": "200"})
	harness.StartWithInput(t, env.Dir, "\n"+strings.Repeat("x", 1000), "produce", env.Pipeline(copyJSON), env.Topic("small")).
		ExpectExit(1, "line 2", "MESSAGE_TOO_LARGE", "records written: 0")
}

func TestOnlyDeclaredTopicsAreCreated(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := env.Pipeline(copyJSON)
	harness.StartWithInput(t, env.Dir, "1", "produce", pipeline, env.Topic("out")).ExpectExit(1, "does not exist")
	env.Run("consume", pipeline, env.Topic("out")).ExpectExit(1, "does not exist")

	harness.StartWithInput(t, env.Dir, `{"id":1}`, "produce", pipeline, env.Topic("table"), "--key", "id").ExpectExit(0)
	if policy := env.TopicConfig("table")["cleanup.policy"]; policy != "compact" {
		t.Fatalf("cleanup.policy is %q", policy)
	}
}

func TestConsumeEndsWhateverTheTopicEndsIn(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(3, "in")
	pipeline := env.Pipeline(copyJSON)
	expectLines := func(want int, logged ...string) {
		t.Helper()
		if got := env.Run("consume", pipeline, env.Topic("in"), "--raw").ExpectExit(0, logged...).Stdout(); strings.Count(got, "\n") != want || strings.Contains(got, "hidden") {
			t.Fatalf("want %d committed records, got\n%s", want, got)
		}
	}
	expectLines(0)
	env.Transaction("in", harness.Record("k", "shown"))(true)
	expectLines(1)
	end := env.Transaction("in", harness.Record("k", "hidden"))
	expectLines(1, "still open")
	end(false)
	expectLines(1)

	ends, err := env.Admin.ListEndOffsets(t.Context(), env.Topic("in"))
	harness.Check(t, err)
	_, err = env.Admin.DeleteRecords(t.Context(), ends.Offsets())
	harness.Check(t, err)
	expectLines(0)
}

func TestEveryCodec(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	pipeline := env.Pipeline(copyJSON)
	value := `"` + strings.Repeat("compressible ", 100) + `"`
	// Kafka numbers its codecs in this order.
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for _, codec := range codecs {
		harness.StartWithInput(t, env.Dir, value, "produce", pipeline, env.Topic("in"), "--set", "compression.type="+codec).ExpectExit(0)
	}
	for i, record := range env.Read("in") {
		if got := codecs[record.Attrs.CompressionType()]; got != codecs[i] {
			t.Errorf("asked for %s, got %s", codecs[i], got)
		}
	}
	if got := env.Run("consume", pipeline, env.Topic("in")).ExpectExit(0).Stdout(); strings.Count(got, value) != len(codecs) {
		t.Fatal(got)
	}
}
