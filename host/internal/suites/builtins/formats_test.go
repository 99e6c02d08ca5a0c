package builtins

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
)

// fuzzFormat takes pairs of a config and a record that it reads. Whatever becomes of them, the format must not crash.
func fuzzFormat(f *testing.F, name string, seeds ...[2]string) {
	format := load(name, patient)
	for _, seed := range seeds {
		f.Add(seed[0], []byte(seed[1]))
	}
	f.Fuzz(func(t *testing.T, config string, wire []byte) {
		var results []string
		refusal := "the config is refused"
		if n := format.start(t, abi.RoleDeserializer, config); n != nil {
			results, refusal = n.send(plugin.Record{Key: []byte(`{"id":1}`), Kind: abi.KindBytes, Value: wire})
		}
		for _, seed := range seeds {
			if seed == [2]string{config, string(wire)} && len(results) != 1 {
				t.Fatalf("a seed is not read: %s", refusal)
			}
		}
	})
}

func FuzzDebezium(f *testing.F) {
	const row = `{"id":1,"amount":"B8Y=","day":19753,"placed":1706708700250000,"free":{"scale":2,"value":"/w=="}}`
	const fields = `[{"field":"id","type":"int32"},
{"field":"amount","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
{"field":"day","type":"int32","name":"io.debezium.time.Date"},{"field":"placed","type":"int64","name":"io.debezium.time.MicroTimestamp"},
{"field":"free","type":"struct","name":"io.debezium.data.VariableScaleDecimal","fields":[{"field":"scale","type":"int32"},{"field":"value","type":"bytes"}]}]`
	const event = `{"op":"u","before":null,"after":` + row + `,"source":{"connector":"postgresql"}}`
	fuzzFormat(f, "debezium",
		[2]string{`{columns: {amount: Decimal(2), day: Date, placed: MicroTimestamp}, placeholder: gone}`, event},
		[2]string{`{}`, `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":` + fields + `}]},"payload":` + event + `}`},
		[2]string{`{}`, `{"op":"d","before":` + row + `,"after":null,"source":{}}`})
}

// The schema package fuzzes csv with no settings, and the formats that need a registry.
func FuzzCSVWithSettings(f *testing.F) {
	fuzzFormat(f, "csv",
		[2]string{`{columns: [id, amount], numbers: [amount], separator: ";", decimal: ","}`, "\"o;1\";-12,50\r\n"},
		[2]string{`{numbers: [n], separator: tab}`, "n\ts\n1e3\t\"\""})
}
