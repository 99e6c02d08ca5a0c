package letters

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func taxing(env *harness.Env, node, more, program string) string {
	return env.Pipeline(fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", value: json, on_error: dead-letter}
processors:
  cents: {from: in, plugin: jq, config: {record: true, program: ".key = .value.country | .value.amount *= 100"}}
  %s: {from: cents, %s repartition: true, plugin: jq, on_error: dead-letter, config: {program: %q}}
sinks:
  out: {from: %[1]s, topic: "{{out}}", value: json}
`, node, more, program))
}

func TestLetterGoesOnBehindItsRepartition(t *testing.T) {
	env := start(t, 3, "in", "out")
	// This topic gives its letters the present time.
	env.CreateTopic("dead-letters", 2, map[string]string{"retention.ms": "86400000"})
	order := at(5, "o1", `{"country":"US","amount":7}`)
	order.Headers = []kgo.RecordHeader{{Key: "__streams.errors.exception", Value: []byte("its own")}, {Key: "null"}}
	env.Produce("in", order, at(6, "o2", "not JSON"))
	env.Drain("a", taxing(env, "taxed", "", `error("no rate")`))

	pipeline := taxing(env, "vat", "was: taxed,", ".amount")
	for args, want := range map[string]string{
		"--node vat": "1 new", "--node cents": "", "--error deserialize": "1 new", "--error rate": "1 new",
		"--since 1h": "2 new", "--until 1h": "", "--since 2999-01-01": "",
	} {
		expectStates(t, env, pipeline, want, strings.Fields(args)...)
	}
	env.Run("dead-letters", "list", pipeline, "--since", "noon").ExpectExit(2, "--since")
	env.Run("dead-letters", "replay", pipeline).ExpectExit(2, "pass --yes to replay")
	harness.StartWithInput(t, env.Dir, "n\n", "dead-letters", "replay", pipeline).ExpectExit(1, "declined")
	replay(env, pipeline, "--dry-run")
	expectStates(t, env, pipeline, "2 new")

	replay(env, pipeline, "--node", "vat").ExpectExit(0, "asked for: 1")
	expectStates(t, env, pipeline, "1 new, 1 waiting")
	for range 2 {
		replay(env, pipeline, "--node", "vat").ExpectExit(0, "nothing to replay")
		env.Drain("a", pipeline)
	}
	expectStates(t, env, pipeline, "1 new, 1 replayed")
	out := env.Read("out")
	harness.ExpectValues(t, out, "700")
	if got := out[0]; string(got.Key) != "US" || !got.Timestamp.Equal(order.Timestamp) || !reflect.DeepEqual(got.Headers, order.Headers) {
		t.Errorf("the result has key %q, timestamp %v and headers %q", got.Key, got.Timestamp, got.Headers)
	}
	if inputs := env.Read("in"); len(inputs) != 2 {
		t.Errorf("the input has %d records", len(inputs))
	}
}

func TestLetterKeepsItsSideOfAJoin(t *testing.T) {
	env := start(t, 2, "orders", "payments", "out")
	joining := func(from, program string) string {
		return env.Pipeline(fmt.Sprintf(`
sources:
  orders: {topic: "{{orders}}", value: json}
  payments: {topic: "{{payments}}", value: json}
processors:
  paid: {from: %s, repartition: true, plugin: join, stores: [unpaid], config: {left: orders, right: payments, after: 10m, grace: 1h}}
  check: {from: paid, plugin: jq, on_error: dead-letter, config: {program: %q}}
sinks:
  out: {from: check, topic: "{{out}}", value: json}
`, from, program))
	}
	env.Produce("orders", at(1, "k", `"order"`))
	env.Produce("payments", at(2, "k", `"payment"`))
	env.Drain("a", joining("[orders, payments]", "error"))
	pipeline := joining("[payments, orders]", ".")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	harness.ExpectValues(t, env.Read("out"), `{"left":"order","right":"payment"}`)
}

func TestLetterKeepsWhatJSONCannotSay(t *testing.T) {
	env := start(t, 2, "in", "out")
	relaying := func(format string) string {
		return env.Pipeline(fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", key: json, value: cbor}
processors:
  latest: {from: in, repartition: true, plugin: table, stores: [latest]}
sinks:
  out: {from: latest, topic: "{{out}}", key: json, value: %s, on_error: dead-letter}
`, format))
	}
	// The key is a string that looks like a number, and the value a string of bytes.
	const key, value = `"42"`, "\x42\xff\x00"
	env.Produce("in", harness.Record(key, value))
	env.Drain("a", relaying("int64")).ExpectExit(0, "dead_lettered=1")
	pipeline := relaying("cbor")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	if got := harness.Latest(env.Read("out")); got[key] != value {
		t.Errorf("got %q", got)
	}
}

func TestLetterThatFailsAgainStopsNothing(t *testing.T) {
	env := start(t, 2, "in", "out")
	env.Produce("in", harness.Record("k", "1"))
	env.Drain("a", copying(env, "error", "dead-letter"))
	pipeline := copying(env, "error", "fail")
	replay(env, pipeline)
	env.Drain("a", pipeline).ExpectExit(0, "dead_lettered=1")
	expectStates(t, env, pipeline, "1 new, 1 replayed")

	pipeline = copying(env, ".", "fail")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	out := env.Read("out")
	harness.ExpectValues(t, out, "1")
	if len(out[0].Headers) > 0 {
		t.Errorf("the result has the headers %q", out[0].Headers)
	}
}

func TestLetterInPartsIsPutTogether(t *testing.T) {
	env := start(t, 1, "in", "out")
	env.CreateTopic("dead-letters", 3, map[string]string{"max.message.bytes": "50000", "cleanup.policy": "compact"})
	var text strings.Builder
	for text.Len() < 600_000 {
		text.WriteString(rand.Text())
	}
	large := &kgo.Record{Value: []byte(`"` + text.String() + `"`), Headers: []kgo.RecordHeader{{Key: "mine", Value: []byte("kept")}}}
	env.Produce("in", large, &kgo.Record{Value: []byte("1")})
	env.Drain("a", copying(env, "error", "dead-letter"))
	if parts := len(env.Read("dead-letters")); parts < 10 {
		t.Fatalf("the letters have only %d parts", parts)
	}
	pipeline := copying(env, ".", "fail")
	expectStates(t, env, pipeline, "2 new")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	out := env.Read("out")
	expectSorted(t, out, string(large.Value), "1")
	for _, got := range out {
		if got.Key != nil || len(got.Value) > 1 && !reflect.DeepEqual(got.Headers, large.Headers) {
			t.Errorf("a result has key %q and headers %q", got.Key, got.Headers)
		}
	}
}

func TestCompactionCanDropNoLetter(t *testing.T) {
	env := start(t, 1, "in", "out")
	env.CreateTopic("dead-letters", 1, map[string]string{"cleanup.policy": "compact"})
	env.Produce("in", harness.Record("k", "1"), harness.Record("k", "2"), &kgo.Record{Key: []byte("k")}, &kgo.Record{Value: []byte("3")})
	passing := func(program, handler string) string {
		return env.Pipeline(fmt.Sprintf(`
sources:
  in: {topic: "{{in}}", value: json}
processors:
  check: {from: in, plugin: jq, on_error: %s, config: {tombstones: process, program: %q}}
sinks:
  out: {from: check, topic: "{{out}}", value: json}
`, handler, program))
	}
	env.Drain("a", passing(`error("no")`, "dead-letter"))
	survivors := map[string]bool{}
	for _, letter := range env.Read("dead-letters") {
		if letter.Value != nil {
			survivors[string(letter.Key)] = true
		}
	}
	if len(survivors) != 4 {
		t.Fatalf("compaction would leave %d letters of 4", len(survivors))
	}

	pipeline := passing(".", "fail")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	var got [][2][]byte
	for _, record := range env.Read("out") {
		got = append(got, [2][]byte{record.Key, record.Value})
	}
	key := []byte("k")
	if want := [][2][]byte{{key, []byte("1")}, {key, []byte("2")}, {key, nil}, {nil, []byte("3")}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the replay gave %q, want %q", got, want)
	}
}

func TestMovedOffsetReplaysNothingAgain(t *testing.T) {
	env := start(t, 1, "in", "out")
	env.Produce("in", harness.Record("k", "1"))
	env.Drain("a", copying(env, "error", "dead-letter"))
	pipeline := copying(env, ".", "fail")
	replay(env, pipeline)
	env.Drain("a", pipeline)

	env.Produce("in", harness.Record("k", "2"), harness.Record("k", "3"))
	var offsets kadm.Offsets
	offsets.AddOffset(env.Topic("in"), 0, 2, -1)
	harness.Eventually(t, func() error { return env.Admin.CommitAllOffsets(t.Context(), env.App, offsets) })
	env.Drain("a", pipeline)
	harness.ExpectValues(t, env.Read("out"), "1", "3")
}

func TestResetRetiresTheLettersBeforeIt(t *testing.T) {
	env := start(t, 2, "in", "out")
	env.Produce("in", harness.Record("k", "1"), harness.Record("k", "2"), harness.Record("k", "3"))
	env.Drain("a", copying(env, `error("bad \(.)")`, "dead-letter"))
	pipeline := copying(env, "if . == 3 then error end", "dead-letter")
	replay(env, pipeline, "--error", "bad 1").ExpectExit(0, "asked for: 1")
	env.Run("reset", pipeline, "--yes", "--set", "state.dir="+env.StateDir("a")).ExpectExit(0)
	env.Drain("a", pipeline)
	if letters := expectStates(t, env, pipeline, "1 new, 3 refused"); !strings.Contains(letters[0].Reason, "reset") {
		t.Errorf("the reason is %q", letters[0].Reason)
	}
	pipeline = copying(env, ".", "fail")
	replay(env, pipeline)
	env.Drain("a", pipeline)
	expectSorted(t, env.Read("out"), "1", "2", "3")
}
