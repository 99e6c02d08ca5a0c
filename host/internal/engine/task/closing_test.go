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
