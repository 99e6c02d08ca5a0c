package redpanda

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestAFaultCostsOnlyItsRecord(t *testing.T) {
	r := newRig(t, 1)
	r.send("1", "2", "3", "4", "fail", "5", "grow", "6", "flood", "7", "recurse", "8", "exit", "9")
	r.drain(straight("module: sdk.wasm, limits: {time: 1m, memory: 16MiB, emit: 64KiB}")).ExpectExit(0)
	r.send("loop", "10")
	r.drain(straight("module: sdk.wasm, limits: {time: 500ms}")).ExpectExit(0)
	r.send("", "11")
	r.drain(straight("module: version1.wasm, limits: {time: 1m}")).ExpectExit(0)
	harness.ExpectValues(t, r.Read("out"), strings.Fields("1 2 3 4 5 6 7 8 9 10 11")...)
	r.expectLetters("fail", "no good", "grow", "memory limit of 16 MiB", "flood", "raise limits.emit",
		"recurse", "out of bounds memory access", "exit", "proc_exit(0)", "loop", "time limit of 500ms", "", "stack overflow")
}

func TestCheckRefusesWhatCannotRun(t *testing.T) {
	r := newRig(t, 1)
	r.WriteFile("version3.wasm", strings.Replace(harness.ReadFile(t, "testdata/version1.wasm"), "version_1", "version_3", 1))
	r.WriteFile("library.wasm", strings.Replace(harness.ReadFile(t, "testdata/version1.wasm"), "_start", "_other", 1))
	plain := straight("module: sdk.wasm")
	for reason, pipeline := range map[string]string{
		"PATTERN is not set":              straight("module: sdk.wasm, config: {START: panic}"),
		"its main function returned":      straight("module: sdk.wasm, config: {START: return}"),
		"schema.registry.url is missing":  straight("module: sdk.wasm, config: {START: register}"),
		"config.LIST: a Redpanda":         straight("module: sdk.wasm, config: {LIST: [1]}"),
		"the host sets these variables":   straight("module: sdk.wasm, config: {REDPANDA_OUTPUT_TOPIC_0: a}"),
		`needs version "3" of Redpanda's`: straight("module: version3.wasm"),
		"must export _start":              straight("module: library.wasm"),
		"can reach no store":              strings.Replace(plain, "plugin: guest", "plugin: guest, stores: [s]", 1),
		"a deserializer is needed here":   strings.Replace(plain, `"{{in}}"`, `"{{in}}", value: guest`, 1),
	} {
		r.run("check", r.Pipeline(pipeline)).ExpectExit(2, `plugin "guest"`, reason)
	}
	r.run("plugin", "inspect", "sdk.wasm").ExpectExit(0).WaitForStdout("Redpanda Data Transforms\nABI version  2\nRoles        processor\n")
}

func TestEachRecordComesOutOnceThroughASwapAndAKill(t *testing.T) {
	const round = 3000
	r := newRig(t, 3)
	sent := 0
	send := func() {
		var records []*kgo.Record
		for range round {
			records = append(records, harness.Record(fmt.Sprint(sent), "v"))
			sent++
		}
		r.Produce("in", records...)
	}
	address := harness.Loopback(harness.FreePorts(t, 1))
	pipeline := "\nsettings:\n  api.token: " + token + "\n  plugins.probation.ms: 0" + straight("module: sdk.wasm, config: {PREFIX: old-}")
	send()
	process := r.start(pipeline, "--set", "application.server="+address)
	r.WaitForRecords("out", round)
	send()
	r.run("plugin", "swap", "http://"+address, "guest", "version1.wasm").ExpectExit(0)
	send()
	process.Kill()
	r.drain(pipeline).ExpectExit(0)

	results := r.Read("out")
	latest := harness.Latest(results)
	if len(results) != sent || len(latest) != sent {
		t.Fatalf("got %d results with %d keys for %d records", len(results), len(latest), sent)
	}
	for i := range round {
		if before, after := latest[fmt.Sprint(i)], latest[fmt.Sprint(2*round+i)]; before != "old-v" || after != "v" {
			t.Fatalf("got %q before the swap and %q after it", before, after)
		}
	}
}
