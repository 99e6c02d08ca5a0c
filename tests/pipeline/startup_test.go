package pipeline

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestRefusalsAtStart(t *testing.T) {
	const joined = `
sources:
  in: {topic: "{{in}}", value: json}
  more: {topic: "{{more}}", value: json}
processors:
  counts: {from: [in, more], plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
`
	for name, c := range map[string]struct {
		prepare  func(*testing.T, *harness.Env)
		pipeline string
		code     int
		want     []string
	}{
		"missing topic":      {func(*testing.T, *harness.Env) {}, joined, 1, []string{`source "more"`, "does not exist", "declare it under topics"}},
		"not co-partitioned": {func(_ *testing.T, env *harness.Env) { env.CreateTopics(3, "more") }, joined, 2, []string{"partitions", "repartition"}},
		"changelog of another size": {func(_ *testing.T, env *harness.Env) {
			env.CreateTopic("counts-changelog", 5, map[string]string{"cleanup.policy": "compact"})
		}, counting, 1, []string{"has 5 partitions, and the pipeline needs 2", "wasmstreams reset"}},
		"changelog cut by age": {func(_ *testing.T, env *harness.Env) {
			env.CreateTopic("counts-changelog", 2, map[string]string{"cleanup.policy": "delete", "retention.ms": "60000"})
		}, counting, 1, []string{"would lose state"}},
		"changelog of Kafka Streams": {func(_ *testing.T, env *harness.Env) {
			env.CreateTopic("counts-changelog", 2, map[string]string{"cleanup.policy": "compact"})
			env.Produce("counts-changelog", harness.Record("word", "\x00\x00\x00\x00\x00\x00\x00\x07"))
		}, counting, 1, []string{"not written by wasmstreams", "another application.id"}},
		"offsets of Kafka Streams": {func(t *testing.T, env *harness.Env) {
			var offsets kadm.Offsets
			offsets.Add(kadm.Offset{Topic: env.Topic("in"), Metadata: "AgAAAYvP5WgA"})
			harness.Eventually(t, func() error { return env.Admin.CommitAllOffsets(t.Context(), env.App, offsets) })
		}, counting, 1, []string{"not committed by wasmstreams", "wasmstreams reset"}},
	} {
		t.Run(name, func(t *testing.T) {
			env := start(t)
			env.CreateTopics(2, "in", "out")
			c.prepare(t, env)
			env.Start("a", env.Pipeline(c.pipeline)).ExpectExit(c.code, c.want...)
		})
	}
}

func TestRenamedStoreNeedsConsent(t *testing.T) {
	env := start(t)
	env.CreateTopics(1, "in", "out")
	env.Produce("in", pairs("k", "{}")...)
	env.Drain("a", env.Pipeline(counting))

	renamed := strings.Replace(counting, "[counts]", "[tallies]", 1)
	env.Start("a", env.Pipeline(renamed)).ExpectExit(1, `"counts": it is no longer in the pipeline`, "--allow-dropped-store counts")

	env.Produce("in", pairs("k", "{}")...)
	env.Drain("a", env.Pipeline(renamed+`stores: {tallies: {changelog: "{{counts-changelog}}"}}`))
	expectLatest(t, env, map[string]string{"k": `{"n":2}`})

	fresh := env.Pipeline(strings.Replace(counting, "[counts]", "[fresh]", 1))
	env.Drain("a", fresh, "--allow-dropped-store", "tallies")
	env.Drain("a", fresh)
}

func TestUnreachableBrokerIsNamed(t *testing.T) {
	env := start(t)
	nobody := harness.Loopback(harness.FreePorts(t, 1))
	env.Start("a", env.Pipeline(counting), "--set", "bootstrap.servers="+nobody).ExpectExit(1, nobody, "bootstrap.servers")
}

func TestCheckNeedsNoBrokerAndReportsPluginMistakesTogether(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	good := harness.WriteFile(t, dir+"/good.yaml", `settings: {application.id: a, bootstrap.servers: "127.0.0.1:1"}`+strings.NewReplacer("{{", "", "}}\"", "\"").Replace(counting))
	if out := harness.Run(t, dir, "check", good).ExpectExit(0).Stdout(); !strings.Contains(out, "a-counts-changelog") {
		t.Errorf("the topology is %s", out)
	}

	harness.WriteFile(t, dir+"/text.wasm", "not a module")
	harness.WriteFile(t, dir+"/bad.yaml", `settings: {application.id: a, bootstrap.servers: "127.0.0.1:1"}
plugins:
  absent: {module: absent.wasm}
  text: {module: text.wasm}
sources:
  in: {topic: in, key: absent, value: text}
processors:
  counts:
    from: in
    plugin: aggregate
    stores: [counts]
    config:
      fields: {n: cuont}
`)
	harness.Run(t, dir, "check", "bad.yaml").ExpectExit(2, `bad.yaml:3:3: plugin "absent"`, `bad.yaml:4:3: plugin "text"`, "bad.yaml:13:", `"count"`)
}
