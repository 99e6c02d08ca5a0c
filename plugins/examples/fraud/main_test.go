package main

import (
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
)

func TestFlags(t *testing.T) {
	type payment struct {
		card, country string
		minute        int64
	}
	for name, tc := range map[string]struct {
		payments []payment
		reasons  []string
	}{
		"a burst":      {[]payment{{"a", "US", 0}, {"a", "US", 1}, {"a", "US", 2}}, []string{"", "", "too many payments"}},
		"spread out":   {[]payment{{"a", "US", 0}, {"a", "US", 6}, {"a", "US", 12}}, []string{"", "", ""}},
		"two places":   {[]payment{{"a", "US", 0}, {"a", "JP", 10}, {"a", "DE", 21}}, []string{"", "also used in US", ""}},
		"two cards":    {[]payment{{"a", "US", 0}, {"b", "JP", 1}}, []string{"", ""}},
		"out of order": {[]payment{{"a", "US", 60}, {"a", "JP", 0}, {"a", "JP", 55}}, []string{"", "", "also used in US"}},
	} {
		host := plugintest.Host{Config: `{"within": "10m", "max_payments": 2}`, Stores: plugintest.Tables{"cards": {}}}
		var reasons []string
		for _, p := range tc.payments {
			record := plugintest.Record(p.card, `{"country":"`+p.country+`"}`)
			record.Timestamp = p.minute * 60_000
			out, err := host.Process(record)
			if err != nil || len(out) != 1 {
				t.Fatalf("%s: got %v, %v; want one record", name, out, err)
			}
			reason, _ := out[0].Value.Get("reason").Text()
			if (reason != "") != (out[0].Output == "flagged") {
				t.Errorf("%s: %s went to the output %q", name, out[0].Value, out[0].Output)
			}
			reasons = append(reasons, reason)
		}
		if !slices.Equal(reasons, tc.reasons) {
			t.Errorf("%s: got %q, want %q", name, reasons, tc.reasons)
		}
	}
}
