package config

import (
	"fmt"
	"sync"
	"testing"
)

func processorConfig(t *testing.T, value string) (PluginConfig, error) {
	t.Helper()
	c, err := parse(minimal + "processors:\n  p:\n    from: in\n    plugin: jq\n    config:\n      v: " + value)
	if err != nil {
		return PluginConfig{}, err
	}
	return c.Processors[0].Config, nil
}

func TestValuesOfAPluginConfig(t *testing.T) {
	t.Setenv("N", "10")
	t.Setenv("EMPTY", "")
	t.Setenv("TRICKY", `{a: "${N}"}`)
	for value, want := range map[string]string{
		"123456789012345678901234567890": "123456789012345678901234567890", "0.10000000000000000001": "0.10000000000000000001",
		"1.50": "1.50", "-7": "-7", "+.5": "0.5", "3.": "3", "1e3": "1e3", "0x1F": "31", "0o17": "15",
		"True": "true", "~": "null", "": "null",
		"007": `"007"`, "no": `"no"`, "2025-01-31": `"2025-01-31"`, "1:30": `"1:30"`, ".inf": `".inf"`, ".": `"."`, "1_000": `"1_000"`,
		"'1'": `"1"`, `"null"`: `"null"`, "!!str 1": `"1"`, "''": `""`, "|-\n        12": `"12"`, "<a & b>": `"<a & b>"`,
		"{z: [1, {}], 2: [], a: x}": `{"z":[1,{}],"2":[],"a":"x"}`,

		"${N}": "10", `"${N}"`: `"10"`, "${N}${N}s": `"1010s"`, "${EMPTY}": "null", "${EMPTY:-true}": "true",
		"${WASMSTREAMS_UNSET:-${N}}": "10", "${N:-${WASMSTREAMS_UNSET}}": "10", "${TRICKY}": `"{a: \"${N}\"}"`,
		"$${N} $key $$ $": `"${N} $key $$ $"`,
	} {
		c, err := processorConfig(t, value)
		if err != nil {
			t.Errorf("%s: %v", value, err)
		} else if got := asJSON(t, c); got != `{"v":`+want+"}" {
			t.Errorf("%s gave %s, want %s", value, got, want)
		}
	}
	for value, want := range map[string]string{
		"${N": "has a malformed reference", "${}": "has a malformed reference", "${N-1}": "has a malformed reference",
		"${file:absent}": "comes from " + absolute(t, "absent") + ": cannot read the file",
	} {
		_, err := processorConfig(t, value)
		wantMistakes(t, err, `8:10: processor "p": config.v `+want)
	}
}

func TestOneConfigOverAnother(t *testing.T) {
	c := mustParse(t, minimal+`plugins:
  mine:
    module: m.wasm
    config: {window: {size: 1h, grace: 1m}, schema: a b.avsc, keep: [x, {y.z: 1}]}
processors:
  p:
    from: in
    plugin: mine
    config: {extra: 1, window: {size: 1d}, none: ~}
`)
	base := c.Plugins["mine"].Config
	merged := c.Processors[0].Config.Over(base)
	equal(t, asJSON(t, merged), `{"window":{"size":"1d"},"schema":"a b.avsc","keep":["x",{"y.z":1}],"extra":1,"none":null}`)
	equal(t, asJSON(t, base), `{"window":{"size":"1h","grace":"1m"},"schema":"a b.avsc","keep":["x",{"y.z":1}]}`)
	equal(t, asJSON(t, PluginConfig{}.Over(base)), asJSON(t, base.Over(PluginConfig{})))

	for path, want := range map[string]string{
		"schema": "6:45", `keep.1.y\.z`: "6:74", "window.size": "11:33", "window.grace": "11:24", "absent": "11:5", "": "11:5", "..": "11:5",
	} {
		equal(t, fmt.Sprint(merged.Locate(path)), "p.yaml:"+want+" true")
	}
	for field, want := range map[string]string{"schema": "a b.avsc", "extra": "1", "window": "", "keep": "", "none": "", "absent": ""} {
		text, ok := merged.Text(field)
		equal(t, []any{text, ok}, []any{want, want != ""})
	}
	path, _ := merged.Path("schema")
	equal(t, path, absolute(t, "a b.avsc"))

	// Every thread starts its own instances from one Config.
	var threads sync.WaitGroup
	for range 4 {
		threads.Go(func() {
			merged.Over(base).Document()
			merged.Text("none")
			merged.Path("schema")
		})
	}
	threads.Wait()
}

func TestTheZeroPluginConfigIsEmpty(t *testing.T) {
	var empty PluginConfig
	_, located := empty.Locate("a")
	_, hasPath := empty.Path("a")
	equal(t, []any{asJSON(t, empty), located, hasPath}, []any{"{}", false, false})
}

func TestAConfigFromOutsideIsNotExpanded(t *testing.T) {
	t.Setenv("PASSWORD", password)
	c, err := ParsePluginConfig("request", []byte(`{"a": "${PASSWORD}", "b": 1.0}`))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, asJSON(t, c), `{"a":"${PASSWORD}","b":1.0}`)
	_, err = ParsePluginConfig("request", []byte("[1]"))
	wantMistakes(t, err, "request:1:1: config must be a map")
}
