package api

import (
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// spinner never finishes the record "true", and is given all the time it wants.
const spinner = `
plugins:
  spin: {builtin: jq, limits: {time: 1h}, config: {program: "until(. != true; .)"}}
`

const spinningGlobal = spinner + `
globals:
  names: {topic: "{{names}}", value: json, plugin: spin}
`

func TestAStuckThreadFailsTheHealthCheck(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	in := start(t, env, "a", env.Pipeline(spinner+`
settings:
  max.poll.interval.ms: 1500
sources:
  in: {topic: "{{in}}", value: json}
processors:
  spin: {from: in, plugin: spin}
sinks:
  out: {from: spin, topic: "{{out}}", value: json}
`))
	in.await("/readyz", 200, `"running"`)
	in.await("/healthz", 200)

	env.Produce("in", harness.Record("k", "true"))
	in.await("/healthz", 503, "stream thread 1 has been stuck")
	in.expect("/readyz", 503)
	in.awaitMetrics(map[string]float64{"healthy": 0})
	env.Run("status", in.url).ExpectExit(0).WaitForStdout("is stuck")
}

func TestAnInstanceThatLoadsGlobalsIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "names")
	env.Produce("names", harness.Record("k", "true"))
	pipeline := env.Pipeline(spinningGlobal)
	in := start(t, env, "a", pipeline)
	in.await("/readyz", 503, "1 of 1 globals are loading, with 1 offsets left")
	in.expect("/healthz", 200)
	in.expect("/v1/globals/names/keys/k", 503, "loading")
	in.Kill()

	start(t, env, "b", pipeline, "--set", "max.poll.interval.ms=300").await("/healthz", 503, "the global thread has been stuck")
}

func TestAQueryDoesNotHangOnAStuckGlobal(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "names")
	in := start(t, env, "a", env.Pipeline(spinningGlobal))
	in.await("/v1/globals/names/keys/k", 404)
	env.Produce("names", harness.Record("k", "true"))
	in.await("/v1/globals/names/keys/k", 503, "slow plugin")
}

func TestGlobalsAloneAreServed(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "names")
	env.Produce("names", harness.Record("k", "1"))
	pipeline := env.Pipeline(`
settings:
  application.server: 127.0.0.1:0
globals:
  names: {topic: "{{names}}", value: json}
`)
	process := env.Start("a", pipeline)
	process.WaitForLog("Loaded global state")
	state := "state.dir=" + env.StateDir("a")
	equal(t, "get", env.Run("get", pipeline, "names", "k", "--set", state).ExpectExit(0).Stdout(), `{"key":"k","value":1}`+"\n")
	if report := env.Run("status", pipeline, "--set", state).ExpectExit(0).Stdout(); !strings.Contains(report, "is running") {
		t.Errorf("status says %s", report)
	}
	process.Stop()
	env.Run("status", pipeline, "--set", state).ExpectExit(1, "no instance is running")
}

func TestALostBrokerIsReportedAndFailsNoProbe(t *testing.T) {
	t.Parallel()
	broker := harness.Start(t, t.TempDir(), "broker", "--port", "0", "--dir", "broker")
	env := harness.NewOn(t, strings.TrimSpace(broker.WaitForStdout("\n")))
	env.CreateTopics(1, "in", "names")
	env.Produce("names", harness.Record("k", "1"))
	in := start(t, env, "a", env.Pipeline(tablePipeline))
	in.await("/readyz", 200)
	broker.Kill()
	in.await("/v1/status", 200, `"unreachable_brokers":["`+env.Brokers)
	in.expect("/healthz", 200)
	in.expect("/readyz", 200)
	in.expect("/v1/globals/names/keys/k", 200)
}
