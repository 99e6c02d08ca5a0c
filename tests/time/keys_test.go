package time

import (
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestARepartitionedStreamJoinsATopicKeyedByInt64(t *testing.T) {
	env := start(t, 5, "payments", "out")
	env.CreateTopics(2, "orders")
	const count = 200
	var orders, payments []*kgo.Record
	for id := range count {
		orders = append(orders, at(fmt.Sprint("order-", id), id))
		payments = append(payments, at(string(binary.BigEndian.AppendUint64(nil, uint64(id))), id))
	}
	env.Produce("orders", orders...)
	env.Produce("payments", payments...)
	env.Drain("a", env.Pipeline(`
sources:
  orders: {topic: "{{orders}}", value: json}
  payments: {topic: "{{payments}}", key: int64, value: json}
processors:
  by-id: {from: orders, plugin: rekey, config: {key: n}}
  moved: {from: by-id, repartition: true, plugin: table, stores: [moved]}
  paid: {from: [moved, payments], plugin: join, stores: [paid], config: {left: moved, right: payments, after: 1s, input: events}}
sinks:
  out: {from: paid, topic: "{{out}}", value: json}
`))
	joined := harness.Latest(env.Read("out"))
	for id := range count {
		if got, want := joined[fmt.Sprint(id)], fmt.Sprintf(`{"left":{"n":%d},"right":{"n":%[1]d}}`, id); got != want {
			t.Fatalf("order %d gave %q, want %s", id, got, want)
		}
	}
}

func TestRoutingByOutputAndByTopic(t *testing.T) {
	env := start(t, 1, "in", "large", "to.0", "to.1")
	env.Produce("in", at("a", 2), at("a", 3), at("a", 100), at("a", 4), at("a", 5))
	env.Drain("a", env.Pipeline(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  route:
    from: in
    plugin: jq
    config:
      record: true
      program: 'if .value.n > 99 then .output = "large" else .topic = "{{to.}}\(.value.n % 3)" end'
sinks:
  large: {from: route.large, topic: "{{large}}", value: json}
  rest: {from: route, topics: ["{{to.*}}"], value: json, on_error: dead-letter}
`))
	harness.ExpectValues(t, env.Read("large"), `{"n":100}`)
	harness.ExpectValues(t, env.Read("to.0"), `{"n":3}`)
	harness.ExpectValues(t, env.Read("to.1"), `{"n":4}`)
	// The topic to.2 does not exist.
	harness.ExpectValues(t, env.Read("dead-letters"), `{"n":2}`, `{"n":5}`)
}

func TestCheckPointsAtMistakesInBuiltIns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/p.yaml", `settings: {application.id: a, bootstrap.servers: embedded}
sources: {a: {topic: a, value: json}, b: {topic: b, value: json}}
processors:
  windows:
    from: a
    plugin: aggregate
    stores: [windows]
    config:
      fields:
        total: summ(n)
      window:
        size: 1m
        advance: 2m
  pairs:
    from: [a, b]
    plugin: join
    stores: [pairs]
    config:
      left: a
      right: c
      after: 1m
  once: {from: a, plugin: dedupe, stores: [once], config: {within: soon}}
  shaped: {from: a, plugin: jq, config: {program: ".a |"}}
  found: {from: a, plugin: lookup, stores: [once], config: {into: x, missing: skip}}
  keyed: {from: a, plugin: rekey, config: {key: n, tombstone: drop}}
sinks: {out: {from: [windows, pairs, once, shaped, found, keyed], topic: out, value: json}}
`)
	harness.Run(t, dir, "check", "p.yaml").ExpectExit(2, "p.yaml:10:", "p.yaml:13:", "p.yaml:20:", "p.yaml:22:", "p.yaml:23:", "p.yaml:24:", "p.yaml:25:")
}
