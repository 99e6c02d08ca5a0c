package main

import (
	"testing"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugintest"
)

func TestLines(t *testing.T) {
	host := plugintest.Host{Config: `{"columns": ["item", "price"], "numbers": ["price"]}`}
	for line, want := range map[string]string{
		"anvil,12.50\r\n": `{"item":"anvil","price":12.50}`,
		`"a, ""b""","3"`:  `{"item":"a, \"b\"","price":3}`,
		",":               `{"item":"","price":null}`,
		"anvil":           "want 2 columns, got 1",
		"anvil,cheap":     `column price: "cheap" is not a number`,
		`"anvil,1`:        "a quote is never closed",
		`"anvil"s,1`:      "text follows a closing quote",
	} {
		v, err := host.Deserialize([]byte(line))
		got := v.String()
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", line, got, want)
		}
	}
}

func TestRefusesANumberThatIsNoColumn(t *testing.T) {
	host := plugintest.Host{Config: `{"columns": ["item"], "numbers": ["price"]}`}
	_, err := host.Deserialize([]byte("anvil"))
	if want := `numbers: "price" is not one of the columns`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
