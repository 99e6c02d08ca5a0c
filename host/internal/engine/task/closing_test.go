package task

import "testing"

func TestAnInnerJoinKeepsItsRecordsPastTheEndOfABatch(t *testing.T) {
	for kind, want := range map[string][]string{
		"inner": {`out {"left":1,"right":2}`},
		"left":  {`out {"left":1,"right":null}`, "a-dead-letters 2"},
	} {
		r := newRig(t, twoInputs+`
  joined: {from: [a, b], plugin: join, stores: [pairs], config: {left: a, right: b, type: `+kind+`, after: 1m}}
sinks: {out: {from: joined, topic: out, value: json}}`)
		r.ctx.InputIsBounded = true
		r.fetch("a", 1000, "1", 0)
		r.ctx.Finishes = true
		check(t, r.work())
		r.ctx.Finishes = false
		r.fetch("b", 1000, "2", 0)
		r.requireSent(want...)
	}
}

func TestAWindowBelowNewTimestampsIsIdleWhileAllItsInputIsFilteredOut(t *testing.T) {
	r := newRig(t, `
sources: {in: {topic: in, value: json}}
processors:
  kept: {from: in, plugin: jq, config: {record: true, program: 'select(.value) | .timestamp -= 1000 | {timestamp, value}'}}
  minutes: {from: kept, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m}, emit: final, idle: 30s}}
sinks: {out: {from: minutes, topic: out, value: json}}`)
	r.fetch("in", 70_000, "true", 0)
	r.requireSent()
	for _, step := range []struct {
		now  int64
		want []string
	}{
		{wallTime + 20_000, nil},
		{wallTime + 40_000, []string{`out {"n":1,"window_start":60000,"window_end":120000}`}},
	} {
		check(t, r.Tick(step.now))
		r.fetch("in", step.now, "false", 0)
		r.requireSent()
		r.Prove("in", r.offsets["in"], step.now)
		r.requireSent(step.want...)
	}
}
