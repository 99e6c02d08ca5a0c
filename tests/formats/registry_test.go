package formats

import (
	"encoding/base64"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const ana = "\x06Ana\x00\x52"

// breakDown makes the registry answer 503 until it is cleared.
func breakDown(registry *srfake.Registry) {
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return true
	})
}

func TestOutageIsWaitedOut(t *testing.T) {
	env, registry := start(t)
	registry.SeedSchema("person", 1, 1, sr.Schema{Schema: testdata(t, "person-v1.avsc")})
	registry.SeedSchema("name", 1, 2, sr.Schema{Schema: `"string"`})
	registry.SeedSchema(env.Topic("out")+"-value", 1, 3, sr.Schema{Schema: testdata(t, "person-v2.avsc")})
	env.CreateTopics(1, "in", "people", "out")
	env.Produce("people", harness.Record(framed(2, "\x02a"), framed(1, ana)))
	env.Produce("in", harness.Record("a", `{}`))
	pipeline := env.Pipeline(settings(registry) + `
plugins:
  hasty: {builtin: avro, limits: {time: 500ms}, config: {unknown_fields: drop}}
globals:
  people: {topic: "{{people}}", key: hasty, value: hasty, on_error: skip}
sources:
  in: {topic: "{{in}}", value: json, on_error: skip}
processors:
  found: {from: in, plugin: lookup, globals: [people], config: {into: person}}
  person: {from: found, plugin: jq, config: {program: .person}}
sinks:
  out: {from: person, topic: "{{out}}", value: hasty, on_error: skip}
`)
	breakDown(registry)
	process := env.Start("a", pipeline, "--drain")
	process.WaitForLog("Waiting for the schema registry")
	time.Sleep(600 * time.Millisecond) // Past the plugin's time limit.
	registry.ClearInterceptors()
	log := process.ExpectExit(0, "status 503", "The schema registry answers again").Log()
	if strings.Contains(log, "Skipped") {
		t.Error("the outage counted as a bad record")
	}
	harness.ExpectValues(t, env.Read("out"), framed(3, "\x06Ana\x02\x52\x04NZ"))
}

func TestUnknownIDIsABadRecord(t *testing.T) {
	env, registry := start(t)
	registry.SeedSchema("person", 1, 1, sr.Schema{Schema: testdata(t, "person-v1.avsc")})
	registry.SeedSchema("person", 2, 2, sr.Schema{Schema: testdata(t, "person-v2.avsc")})
	registry.SeedSchema("other", 1, 3, sr.Schema{Type: sr.TypeJSON, Schema: `{}`})
	env.CreateTopics(1, "in", "out")
	bad := []string{framed(77, ana), framed(3, ana), ana, framed(1, ana[:3])}
	for _, value := range append(append([]string{framed(1, ana)}, bad...), framed(2, "\x04Bo\x00\x04SE")) {
		env.Produce("in", harness.Record("k", value))
	}
	env.Drain("a", env.Pipeline(settings(registry)+`
sources:
  in: {topic: "{{in}}", value: avro, on_error: dead-letter}
sinks:
  out: {from: in, topic: "{{out}}", value: json}
`))
	harness.ExpectValues(t, env.Read("out"), `{"name":"Ana","fax":[],"age":41}`, `{"name":"Bo","age":null,"country":"SE"}`)
	letters := env.Read("dead-letters")
	harness.ExpectValues(t, letters, bad...)
	for i, reason := range []string{"no schema with id 77", "schema 3 is JSON, not AVRO", "set framed: false", "name: unexpected end of input at byte 8"} {
		if message := harness.Header(letters[i], "__streams.errors.message"); !strings.Contains(message, reason) {
			t.Errorf("dead letter %d says %q, want %q", i, message, reason)
		}
	}
}

func TestProduceRegistersAndConsumeReads(t *testing.T) {
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte("ana:right-secret"))
	env, registry := start(t, srfake.WithAuth(login))
	env.CreateTopics(1, "in", "out")
	env.WriteFile("any.json", `{"type": "object"}`)
	env.WriteFile("id.avsc", `"long"`)
	pipeline := env.Pipeline(settings(registry) + `  schema.registry.basic.auth.user.info: ana:right-secret
plugins:
  id: {builtin: avro, config: {schema: id.avsc, register: true}}
  refund: {builtin: protobuf, config: {schema: order.proto, message: Refund, register: "true"}}
  framed-json: {builtin: json, config: {schema: any.json, register: true}}
sources:
  in: {topic: "{{in}}", key: id, value: refund}
sinks:
  out: {from: in, topic: "{{out}}", value: framed-json}
`)
	env.Run("produce", pipeline, env.Topic("in"), "--key", "order", "--file", env.WriteFile("in.jsonl", `{"order":5}`)).ExpectExit(0)
	idOf := func(subject string) uint32 {
		registered, found := registry.GetSchema(subject, 1)
		if !found {
			t.Fatalf("%s is not registered", subject)
		}
		return uint32(registered.ID)
	}
	idOf("shop/address.proto")
	record := env.Read("in")[0]
	if string(record.Key) != framed(idOf(env.Topic("in")+"-key"), "\x0a") || string(record.Value) != framed(idOf(env.Topic("in")+"-value"), "\x02\x02\x08\x05") {
		t.Errorf("wrote %q, %q", record.Key, record.Value)
	}
	env.Run("consume", pipeline, env.Topic("in"), "--key-format", "avro", "--value-format", "protobuf").
		ExpectExit(0).WaitForStdout(`"key":"5","value":{"order":5}`)
	env.Drain("a", pipeline)
	harness.ExpectValues(t, env.Read("out"), framed(idOf(env.Topic("out")+"-value"), `{"order":5}`))

	refused := harness.Start(t, env.Dir, "consume", pipeline, env.Topic("in"), "--set", "schema.registry.basic.auth.user.info=ana:wrong-secret")
	if log := refused.WaitForLog("The schema registry refused the login"); strings.Contains(log, "-secret") || refused.Stdout() != "" {
		t.Errorf("printed %q, and logged %s", refused.Stdout(), log)
	}
}

func TestSeedWaitsForTheRegistry(t *testing.T) {
	env, registry := start(t)
	registry.SeedSchema("person", 1, 1, sr.Schema{Schema: testdata(t, "person-v2.avsc")})
	env.WriteFile("people.jsonl", `{"name":"Ana"}`)
	pipeline := env.Pipeline(settings(registry) + `  bootstrap.servers: embedded
plugins:
  person: {builtin: avro, config: {subject: person}}
topics:
  in: {partitions: 1, seed: {file: people.jsonl}}
  out: {partitions: 1}
sources:
  in: {topic: in, value: person}
sinks:
  out: {from: in, topic: out, value: json}
`)
	breakDown(registry)
	process := env.Start("a", pipeline, "--drain", "--tail", "out")
	process.WaitForLog("Waiting for the schema registry")
	registry.ClearInterceptors()
	process.ExpectExit(0).WaitForStdout(`"value":{"name":"Ana","age":null,"country":"NZ"}`)
}

func TestCheckPointsAtTheLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "bad.proto"), "syntax = \"proto3\";\nmessage A { Missing b = 1; }\n")
	harness.WriteFile(t, filepath.Join(dir, "good.proto"), `syntax = "proto3"; message Order {}`)
	harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), `settings: {application.id: a, bootstrap.servers: embedded}
plugins:
  a: {builtin: avro, config: {schema: absent.avsc}}
  b: {builtin: protobuf, config: {schema: bad.proto}}
  c: {builtin: protobuf, config: {schema: good.proto, message: Ordr, unknown_fields: dorp}}
  d: {builtin: avro, config: {subject: s}}
sources:
  one: {topic: one, key: a, value: b}
  two: {topic: two, key: c, value: d}
  three: {topic: three, value: avro}
sinks:
  out: {from: [one, two, three], topic: out, value: json}
`)
	log := harness.Run(t, dir, "check", "pipeline.yaml").ExpectExit(2).Log()
	for _, want := range []string{
		`:3:31: .*absent.avsc`, `:4:35: .*schema:2:13: .*Missing`, `:5:55: .*did you mean "Order"`, `:5:70: .*did you mean "drop"`,
		`:6:31: .*schema.registry.url`, `:10:.*needs a schema`,
	} {
		if !regexp.MustCompile("pipeline.yaml" + want).MatchString(log) {
			t.Errorf("no line matches %s", want)
		}
	}
}
