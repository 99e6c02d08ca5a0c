package main

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
)

func newHost() *plugintest.Host {
	return &plugintest.Host{Globals: plugintest.Tables{"customers": {
		"c-1": plugintest.JSON(`{"country":"DE"}`),
		"c-2": plugintest.JSON(`{}`),
	}}}
}

func TestAddsTheCustomerAndKeysByCountry(t *testing.T) {
	out, err := newHost().Process(plugintest.Record("o-1", `{"customer_id":"c-1","amount":9.90}`))
	if err != nil || len(out) != 1 {
		t.Fatalf("got %v, %v; want one record", out, err)
	}
	want := `{"customer_id":"c-1","amount":9.90,"customer":{"country":"DE"}}`
	if string(out[0].Key) != "DE" || out[0].Value.String() != want {
		t.Errorf("got %s %s, want DE %s", out[0].Key, out[0].Value, want)
	}
}

func TestFailsWithoutACountry(t *testing.T) {
	for order, want := range map[string]string{
		`{}`:                    "customer_id: is required",
		`{"customer_id":"c-9"}`: "unknown customer c-9",
		`{"customer_id":"c-2"}`: "customer c-2 has no country",
	} {
		if _, err := newHost().Process(plugintest.Record("o-1", order)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", order, err, want)
		}
	}
}
