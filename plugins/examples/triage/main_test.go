package main

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/handler"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func TestDecisions(t *testing.T) {
	for _, tc := range []struct {
		name, data string
		stage      handler.Stage
		kind       handler.Kind
		want       handler.Decision
	}{
		{"malformed", "{", handler.StageDeserialize, handler.KindError, handler.DeadLetter},
		{"refused", "{}", handler.StageProcess, handler.KindError, handler.DeadLetter},
		{"empty", "", handler.StageDeserialize, handler.KindError, handler.Skip},
		{"crash", "{}", handler.StageProcess, handler.KindTrap, handler.Stop},
		{"hang", "{}", handler.StageDeserialize, handler.KindTimeout, handler.Stop},
		{"bad output", "{}", handler.StageSerialize, handler.KindError, handler.Stop},
	} {
		var host plugintest.Host
		record := plugin.Record{Value: value.Raw([]byte(tc.data))}
		got, err := host.Handle(record, handler.Failure{Stage: tc.stage, Kind: tc.kind})
		if err != nil || got != tc.want {
			t.Errorf("%s: got %v, %v; want %v", tc.name, got, err, tc.want)
		}
	}
}
