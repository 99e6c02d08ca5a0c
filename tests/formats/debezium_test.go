package formats

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// recorded is a line of the recording that testdata/debezium/record.sh makes. Each pair is a key and a value.
type recorded struct {
	AvroSchema       string `json:"avro_schema"`
	Table            string
	Plain, Enveloped [2]*string
	Avro             [2][]byte
}

func (r recorded) as(converter string) *kgo.Record {
	wire := r.Avro
	if converter != "avro" {
		wire = [2][]byte{}
		for i, text := range map[string][2]*string{"plain": r.Plain, "enveloped": r.Enveloped}[converter] {
			if text != nil {
				wire[i] = []byte(*text)
			}
		}
	}
	return &kgo.Record{Key: wire[0], Value: wire[1]}
}

// Plain JSON has no schema, so the pipeline names the types.
const plainColumns = `{columns: {
    amount: Decimal(2), credit: Decimal(3), price: Decimal(2), prices: Decimal(2), wide: Decimal(10), placed: Date, day: Date,
    clock_ms: Time, clock_us: MicroTime, local_ms: Timestamp, local_us: MicroTimestamp}}`

// withRecording runs test for each converter, with the recording in a topic for each table. It hands
// over the beginning of a pipeline, whose format for those topics is cdc.
func withRecording(t *testing.T, partitions map[string]int32, test func(t *testing.T, env *harness.Env, pipeline string)) {
	t.Parallel()
	for converter, config := range map[string]string{"plain": plainColumns, "enveloped": "{}", "avro": "{}"} {
		t.Run(converter, func(t *testing.T) {
			env, registry := start(t)
			for table, count := range partitions {
				env.CreateTopics(count, table)
			}
			lines, err := gzip.NewReader(strings.NewReader(testdata(t, "debezium/recording.jsonl.gz")))
			harness.Check(t, err)
			for decoder, id := json.NewDecoder(lines), 1; decoder.More(); {
				var line recorded
				harness.Check(t, decoder.Decode(&line))
				if line.AvroSchema != "" {
					registry.SeedSchema(fmt.Sprint("schema-", id), 1, id, sr.Schema{Schema: line.AvroSchema})
					id++
				} else if partitions[line.Table] > 0 {
					env.Produce(line.Table, line.as(converter))
				}
			}
			test(t, env, settings(registry)+"plugins:\n  cdc: {builtin: debezium, config: "+config+"}\n")
		})
	}
}

func expectLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func keysAndValues(records []*kgo.Record) (lines []string) {
	for _, record := range records {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s", record.Key, record.Value)))
	}
	return lines
}

func TestDebeziumGivesRowsAndTombstones(t *testing.T) {
	withRecording(t, map[string]int32{"customers": 1, "kinds": 1}, func(t *testing.T, env *harness.Env, pipeline string) {
		env.CreateTopics(1, "customers-out", "kinds-out")
		pipeline = env.Pipeline(pipeline + `
sources:
  customers: {topic: "{{customers}}", value: cdc}
  kinds: {topic: "{{kinds}}", value: cdc}
processors:
  finite: {from: kinds, plugin: jq, config: {program: 'if .paid then . else .double |= (. == "NaN" or isnan) end'}}
sinks:
  customers: {from: customers, topic: "{{customers-out}}", value: json}
  kinds: {from: finite, topic: "{{kinds-out}}", value: json}
`)
		env.Drain("a", pipeline)
		expectLines(t, keysAndValues(env.Read("customers-out")),
			`1 {"id":1,"name":"Ana","tier":"gold"}`, `2 {"id":2,"name":"Bo","tier":"silver"}`, `3 {"id":3,"name":"Zoë","tier":"silver"}`,
			`3 {"id":3,"name":"Zoë","tier":"bronze"}`, `2`, `2`, `4 {"id":4,"name":"Di","tier":"gold","credit":12.500}`)

		// With no schema to call it a float, 2.0 stays as it was written.
		kinds := strings.Split(strings.Replace(strings.Join(keysAndValues(env.Read("kinds-out")), "\n"), `"double":2.0`, `"double":2`, 1), "\n")
		expectLines(t, kinds,
			`{"day":"2024-01-31","price":-1.50} {"day":"2024-01-31","price":-1.50,"any_scale":3.14159,"wide":1234567890123456789012345678.0123456789,`+
				`"prices":[1.10,null],"single":0.1,"double":2,"raw":"AP8=","clock_ms":"13:45:00.250","clock_us":"13:45:00.000001",`+
				`"local_ms":"1969-12-31T23:59:59.999","local_us":"2024-01-31T13:45:00.250000","instant":"2024-01-31T13:45:00.250000Z",`+
				`"id":"123e4567-e89b-12d3-a456-426614174000","doc":"{\"a\": 1}","paid":true}`,
			`{"day":"0001-01-01","price":0.00} {"day":"0001-01-01","price":0.00,"any_scale":null,"wide":null,`+
				`"prices":null,"single":null,"double":true,"raw":null,"clock_ms":null,"clock_us":null,`+
				`"local_ms":null,"local_us":9223372036854775807,"instant":null,"id":null,"doc":null,"paid":null}`)

		env.Run("consume", pipeline, env.Topic("customers")).ExpectExit(0).WaitForStdout(`"key":"3","value":{"id":3,"name":"Zoë","tier":"bronze"}`)
	})
}

func TestDebeziumSendsWhatItCannotHonourToTheHandler(t *testing.T) {
	withRecording(t, map[string]int32{"keyless": 1, "toasted": 1, "message": 1}, func(t *testing.T, env *harness.Env, pipeline string) {
		env.CreateTopics(1, "out")
		env.Drain("a", env.Pipeline(pipeline+`
sources:
  keyless: {topic: "{{keyless}}", value: cdc, on_error: dead-letter}
  toasted: {topic: "{{toasted}}", value: cdc, on_error: dead-letter}
  message: {topic: "{{message}}", value: cdc, on_error: dead-letter}
sinks:
  out: {from: [keyless, toasted, message], topic: "{{out}}", value: json}
`))
		harness.ExpectValues(t, env.Read("out"), `{"n":1}`)
		reasons := []string{"has no key", "was truncated", "logical decoding message"}
		for _, column := range []string{"body", "raw", "words", "numbers", "ids", "pairs", "doc"} {
			reasons = append(reasons, fmt.Sprintf("lacks the value of column %q", column))
		}
		letters := env.Read("dead-letters")
		for _, reason := range reasons {
			if !slices.ContainsFunc(letters, func(r *kgo.Record) bool {
				return strings.Contains(harness.Header(r, "__streams.errors.message"), reason)
			}) {
				t.Errorf("no dead letter says %q", reason)
			}
		}
		if len(letters) != len(reasons) {
			t.Errorf("%d dead letters, want %d", len(letters), len(reasons))
		}
	})
}

// expectAsInPostgreSQL compares the last values in a topic with the entry of that name in tables.json.
func expectAsInPostgreSQL(t *testing.T, env *harness.Env, name string) {
	t.Helper()
	var tables map[string]map[string]any
	harness.Check(t, json.Unmarshal([]byte(testdata(t, "debezium/tables.json")), &tables))
	latest, got := harness.Latest(env.Read(name+"-out")), map[string]any{}
	for key := range latest {
		var row any
		harness.Check(t, json.Unmarshal([]byte(latest[key]), &row))
		got[key] = row
	}
	if !reflect.DeepEqual(got, tables[name]) {
		t.Errorf("%s ends as %v, and in PostgreSQL as %v", name, got, tables[name])
	}
}

func TestDebeziumTablesEndAsInPostgreSQL(t *testing.T) {
	withRecording(t, map[string]int32{"customers": 3, "orders": 4}, func(t *testing.T, env *harness.Env, pipeline string) {
		env.CreateTopics(2, "orders-out", "revenue-out")
		env.Drain("a", env.Pipeline(pipeline+`
sources:
  orders: {topic: "{{orders}}", value: cdc}
  customers: {topic: "{{customers}}", value: cdc}
processors:
  o: {from: orders, plugin: table, stores: [o]}
  c: {from: customers, plugin: table, stores: [c]}
  view: {from: [o, c], plugin: join, stores: [view], config: {left: o, right: c, foreign_key: customer_id}}
  by-tier: {from: view, plugin: rekey, config: {key: right.tier}}
  revenue: {from: by-tier, plugin: aggregate, stores: [revenue], config: {fields: {orders: count, total: sum(left.amount)}}}
sinks:
  orders: {from: o, topic: "{{orders-out}}", value: json}
  revenue: {from: revenue, topic: "{{revenue-out}}", value: json}
`))
		expectAsInPostgreSQL(t, env, "orders")
		expectAsInPostgreSQL(t, env, "revenue")
	})
}
