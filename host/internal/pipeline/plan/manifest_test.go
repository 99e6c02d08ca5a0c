package plan

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// Whatever two plugins declare is refused, or else gives a plan that can be laid out. The manifests are written as JSON.
func FuzzManifests(f *testing.F) {
	const table = `{"keys":"kept","gives":"table","global":"latest","stores":[{"layout":"table"}]}`
	for _, seed := range [][2]string{
		{`{}`, `{"keys":"changed","key_path":["a"],"key_from":"a","outputs":["late"],"keeps_table":true,"needs_values":true}`},
		{table, `{"takes":"changes","gives":"table","rows":"named","keeps_time":true,"delay":5,"grace":1,"holds_updates":true,"any_order":true}`},
		{table, `{"takes":"table","gives":"table","stages":[{"name":"one","from":[0]},{"name":"two","from":[1,2]}],"from":[3]}`},
		{`{"keys":"changed"}`, `{"stores":[{"by":"path","path":["a"],"fields":{"b":["c"]},"access":"read","history":9,"meaning":{"a":"b"},"never_expires":true}]}`},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, upper, lower string) {
		manifests := Manifests{}
		for name, text := range map[string]string{"left": upper, "right": upper, "both": lower} {
			var m Manifest
			if doc, err := document.FromJSON([]byte(text)); err != nil || document.Unmarshal(doc, &m) != nil || m.Check(1) != nil {
				return
			}
			manifests[newNode(Processor, name, config.Ref{}).ID] = m
		}
		cfg, err := config.Parse("p.yaml", []byte(settings+`plugins: {own: {module: own.wasm}}
sources: {a: {topic: a, value: json}, b: {topic: b, value: json}}
processors:
  left: {from: a, plugin: own, stores: [left]}
  right: {from: b, plugin: own, stores: [right]}
  both: {from: [left, right], plugin: own, stores: [both]}
sinks: {out: {from: both, topic: out, value: json}}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		if AddStages(cfg, manifests) != nil || AddSinkTables(cfg, manifests) != nil {
			return
		}
		if p, err := Build(cfg, manifests, History{}); err == nil {
			if _, err := p.Partitions(map[string]int32{"a": 2, "b": 2}); err != nil {
				t.Error(err)
			}
		}
	})
}
