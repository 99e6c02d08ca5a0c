package api

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// pairSettings keeps a killed instance in the group for the rest of a test.
const pairSettings = `
settings:
  api.token: ` + fullToken + `
  session.timeout.ms: 600000
  heartbeat.interval.ms: 100
  plugins.probation.ms: 0`

// startPair runs two instances with one task each.
func startPair(t *testing.T, env *harness.Env, pipeline string, args ...string) (a, b *instance) {
	t.Helper()
	a, b = start(t, env, "a", pipeline, args...), start(t, env, "b", pipeline, args...)
	awaitTasks(t, []*instance{a, b}, 1, 0)
	return a, b
}

func (in *instance) endpoint() string { return strings.TrimPrefix(in.url, "http://") }

// change sends a request with api.token. A body that is no string goes as JSON.
func (in *instance) change(method, path string, body any) answer {
	in.t.Helper()
	text, isText := body.(string)
	if !isText {
		encoded, err := json.Marshal(body)
		harness.Check(in.t, err)
		text = string(encoded)
	}
	return in.send(method, path, text, "Authorization", bearer(fullToken))
}

func numbered(count int, format string) (records []*kgo.Record) {
	for i := range count {
		records = append(records, harness.Record(fmt.Sprint("k", i), fmt.Sprintf(format, i)))
	}
	return records
}

type coverage struct {
	Partial bool
	Missing []struct{ Endpoint string }
}

type counts struct{ In, Out, Skipped int }

type nodeTotal struct {
	ID string
	counts
	Seconds   float64
	Lag       *int
	Watermark *watermark
}

type watermark struct {
	Time       *int64
	Behind     *int64 `json:"behind_ms"`
	HeldBackBy string `json:"held_back_by"`
	Endpoint   string
}

type fleetReport struct {
	coverage
	Lag    struct{ Total *int }
	Totals struct {
		Records counts
		Nodes   []nodeTotal
	}
}

func (f fleetReport) node(id string) nodeTotal {
	for _, node := range f.Totals.Nodes {
		if node.ID == id {
			return node
		}
	}
	return nodeTotal{}
}

func (in *instance) awaitFleet(holds func(fleetReport) bool) (report fleetReport) {
	in.t.Helper()
	harness.Eventually(in.t, func() error {
		got := in.expect("/v1/fleet", 200)
		if report = decode[fleetReport](in.t, got.body); !holds(report) {
			return fmt.Errorf("the fleet is %s", got.body[strings.Index(got.body, `"partial"`):])
		}
		return nil
	})
	return report
}

func TestLagAndTotalsStayRightWhenAnInstanceIsKilled(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "out")
	pipeline := env.Pipeline(pairSettings + `
sources:
  in: {topic: "{{in}}"}
sinks:
  out: {from: in, topic: "{{out}}"}
`)
	a, b := startPair(t, env, pipeline)
	theirs := b.ownPartition()
	env.ProduceTo("in", theirs, numbered(30, "%d")...)
	env.ProduceTo("in", a.ownPartition(), numbered(12, "%d")...)
	env.WaitCommitted("in")
	whole := a.awaitFleet(func(f fleetReport) bool { return f.Totals.Records.Out == 42 })
	equal(t, "partial, and the lag", []any{whole.Partial, *whole.Lag.Total}, []any{false, 0})

	b.Kill()
	env.ProduceTo("in", theirs, numbered(500, "%d")...)
	got := decode[fleetReport](t, a.expect("/v1/fleet", 200).body)
	equal(t, "the lag, of all and of the source", []int{*got.Lag.Total, *got.node("source:in").Lag}, []int{500, 500})
	equal(t, "the totals", got.Totals.Records, counts{In: 42, Out: 42})
	for _, path := range []string{"/v1/fleet", "/v1/failures?fleet=true", "/v1/fatal", "/v1/nodes/sink:out", "/v1/nodes/sink:out/sample?for=1ms"} {
		lacking := decode[coverage](t, a.expect(path, 200).body)
		if !lacking.Partial || len(lacking.Missing) != 1 || lacking.Missing[0].Endpoint != b.endpoint() {
			t.Errorf("%s does not name the dead instance: %+v", path, lacking)
		}
	}
	env.Run("status", a.url).ExpectExit(0).WaitForStdout("The whole group has a lag of 500.")

	start(t, env, "b", pipeline, "--set", "application.server="+b.endpoint())
	a.awaitFleet(func(f fleetReport) bool {
		if f.Totals.Records.In < 42 {
			t.Fatalf("the totals ran backwards, to %+v", f.Totals.Records)
		}
		return !f.Partial && f.Totals.Records == counts{In: 542, Out: 542} && *f.Lag.Total == 0
	})
}

func TestEachNodeHasItsOwnCostAndTheTotalsAreTheSumsOfTheNodes(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "out", "names")
	env.Produce("names", harness.Record("good", "1"), harness.Record("bad", "{"))
	a, _ := startPair(t, env, env.Pipeline(pairSettings+`
globals:
  names: {topic: "{{names}}", value: json, on_error: skip}
sources:
  in: {topic: "{{in}}", value: json, on_error: skip}
processors:
  none: {from: in, plugin: jq, config: {program: empty}}
  unused: {from: none, plugin: jq, config: {program: .}}
  used: {from: in, plugin: jq, config: {program: .}}
sinks:
  out: {from: [used, unused], topic: "{{out}}", value: json}
`))
	env.Produce("in", append(numbered(20, "%d"), harness.Record("bad", "{"))...)
	got := a.awaitFleet(func(f fleetReport) bool { return f.Totals.Records.In == 21 && f.Totals.Records.Out == 20 })
	var skipped int
	for _, node := range got.Totals.Nodes {
		skipped += node.Skipped
	}
	equal(t, "skipped, with the global's once", []int{got.Totals.Records.Skipped, skipped}, []int{2, 2})
	equal(t, "the source and the sink", []int{got.node("source:in").In, got.node("sink:out").Out}, []int{21, 20})
	for id, worked := range map[string]bool{"source:in": true, "processor:none": true, "processor:used": true, "processor:unused": false, "sink:out": true} {
		equal(t, "whether "+id+" has a cost", got.node(id).Seconds > 0, worked)
	}
}

type datum struct {
	Kind, Text    string
	Size          int
	Cut, Redacted bool
}

func TestKeysAndValuesComeExactly(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "raw")
	const odd = `{"2":1,"1":"42","1":123456789012345678901234567890,"p":1.50}`
	long := "x" + strings.Repeat("€", 1000)
	env.Produce("in", harness.Record("a", `"42"`), harness.Record("b", "42"), harness.Record("c", odd), harness.Record("x"+long, "x"+long))
	env.Produce("raw", harness.Record("a", "42"), harness.Record("\xff", "\xff\x00"))
	in := start(t, env, "a", env.Pipeline(`
sources:
  in: {topic: "{{in}}", value: json, on_error: skip}
  raw: {topic: "{{raw}}"}
processors:
  documents: {from: in, plugin: table, stores: [documents]}
  bytes: {from: raw, plugin: table, stores: [bytes]}
`))
	awaitInput(t, 6, in)
	type pair struct{ Key, Value datum }
	read := func(store string) []pair {
		return decode[struct{ Entries []pair }](t, in.await("/v1/stores/"+store+"/keys?exact=true", 200).body).Entries
	}
	whole := func(kind, text string) datum { return datum{Kind: kind, Text: text, Size: len(text)} }
	equal(t, "documents", read("documents"), []pair{
		{whole("text", "a"), whole("document", `"42"`)}, {whole("text", "b"), whole("document", "42")}, {whole("text", "c"), whole("document", odd)},
	})
	equal(t, "bytes", read("bytes"), []pair{
		{whole("text", "a"), whole("text", "42")}, {datum{Kind: "bytes", Text: "/w==", Size: 1}, datum{Kind: "bytes", Text: "/wA=", Size: 2}},
	})
	equal(t, "a get", decode[pair](t, in.expect("/v1/stores/documents/keys/c?exact=true", 200).body).Value.Text, odd)
	in.expect("/v1/stores/bytes/size", 200, `"entries":2,"bytes":6,"at_least":false`)

	// The limit of 1024 bytes falls within a character.
	start := "xx" + strings.Repeat("€", 340)
	cut := datum{Kind: "text", Text: start, Size: 3002, Cut: true}
	equal(t, "the failure", decode[struct{ Failures []pair }](t, in.expect("/v1/failures?exact=true", 200).body).Failures, []pair{{cut, cut}})
	in.expect("/v1/failures", 200, `"value":"`+start+`"`)
}

func TestAFatalErrorOutlastsItsInstance(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	const text = `
sources:
  in: {topic: "{{in}}", value: json%s}
sinks:
  out: {from: in, topic: "{{out}}", value: json}
`
	first := start(t, env, "a", env.Pipeline(fmt.Sprintf(text, "")))
	first.await("/readyz", 200)
	first.expect("/v1/fatal", 200, `"errors":[]`)
	waiting := make(chan answer, 1)
	go func() {
		defer close(waiting)
		waiting <- first.get("/v1/fatal?wait=true")
	}()
	env.Produce("in", harness.Record("k", "1"))
	env.WaitForRecords("out", 1)
	env.Produce("in", harness.Record("poison", "{oops"))
	first.ExpectExit(1)
	details := []string{`"node":"source:in"`, `"outcome":"stopped"`, `"offset":1`, `"text":"poison"`, `"text":"{oops"`, first.endpoint()}
	harness.Check(t, (<-waiting).is(200, append(details, "on_error: skip", `"stopping":true`)...))

	// Without the topic of versions, only the state directory knows.
	mended := env.Pipeline(fmt.Sprintf(text, ", on_error: skip"))
	again := start(t, env, "a", mended, "--set", "plugins.swap=false")
	again.expect("/v1/fatal", 200, append(details, "on_error: skip")...)
	again.Stop()
	elsewhere := start(t, env, "elsewhere", mended)
	elsewhere.await("/v1/fatal", 200, details...)
	elsewhere.Stop()
	for _, record := range env.Read("plugins") {
		if text := string(record.Value); strings.Contains(text, "poison") || strings.Contains(text, "{oops") {
			t.Errorf("the topic of versions has the record: %s", text)
		}
	}

	env.Run("reset", mended, "--yes", "--set", "state.dir="+env.StateDir("a")).ExpectExit(0)
	again = start(t, env, "a", mended)
	again.await("/readyz", 200)
	again.expect("/v1/fatal", 200, `"errors":[]`)
}

func TestNoErrorTakesARecordIntoTheTopicOfVersions(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	const text = `
settings:
  plugins.probation.ms: 60000
sources:
  in: {topic: "{{in}}", value: json}
processors:
  checked: {from: in, plugin: jq, config: {program: 'if .n > %d then error("no \(.card)") end'}}
sinks:
  out: {from: checked, topic: "{{out}}", value: json}
`
	pipeline := env.Pipeline(fmt.Sprintf(text, 5))
	in := start(t, env, "a", pipeline)
	in.await("/readyz", 200)
	target := []string{"--set", "application.server=" + in.endpoint(), "--set", "state.dir=" + env.StateDir("a")}
	strict := harness.WriteFile(t, filepath.Join(t.TempDir(), "config.yaml"), `program: 'error("no \(.card)")'`)
	for i, c := range []struct {
		history string
		command []string
	}{
		{"/v1/plugins/history?plugin=jq", []string{"plugin", "swap", pipeline, "jq", "--node", "checked", "--config", strict}},
		{"/v1/deployments", []string{"deploy", pipeline, harness.WriteFile(t, pipeline+".next", strings.Replace(harness.ReadFile(t, pipeline), "> 5", "> 0", 1))}},
	} {
		command := harness.Start(t, t.TempDir(), append(c.command, target...)...)
		in.await(c.history, 200, `"outcome":"probation"`)
		card := fmt.Sprint("private-", i)
		env.Produce("in", harness.Record("k", `{"n":1,"card":"`+card+`"}`))
		// The instance itself still shows the error in full.
		command.ExpectExit(1, "was rolled back", "no "+card)
		env.WaitForRecords("out", i+1)
	}
	env.Produce("in", harness.Record("k", `{"n":6,"card":"private-last"}`))
	in.ExpectExit(1, "no private-last")

	var published string
	for _, record := range env.Read("plugins") {
		published += string(record.Value) + "\n"
	}
	if strings.Contains(published, "private-") || !strings.Contains(published, `"fatal":`) || !strings.Contains(published, "[0] offset 1") {
		t.Errorf("the topic of versions must say where each error was, and quote no record:\n%q", published)
	}
}

type place struct {
	Partition int `json:"partition"`
	Offset    int `json:"offset"`
}

type letterPage struct {
	TopicID string `json:"topic_id"`
	Cursor  string
	Letters []struct {
		Letter     place
		State      string
		Key, Value datum
	}
}

// letters follows the cursors.
func (in *instance) letters(query string) (all letterPage) {
	in.t.Helper()
	for first := true; first || all.Cursor != ""; first = false {
		page := decode[letterPage](in.t, in.expect("/v1/dead-letters?"+query+"&cursor="+all.Cursor, 200).body)
		all.TopicID, all.Cursor, all.Letters = page.TopicID, page.Cursor, append(all.Letters, page.Letters...)
	}
	return all
}

func TestDeadLettersArePagedAndReplayedOnce(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(2, "in", "out")
	env.CreateTopic("letters", 3, map[string]string{"max.message.bytes": "20000"})
	in := start(t, env, "a", env.Pipeline(pairSettings+`
  errors.dead.letter.queue.topic.name: "{{letters}}"
sources:
  in: {topic: "{{in}}", value: json}
processors:
  checked: {from: in, plugin: jq, on_error: dead-letter, config: {program: 'error("no \(.n)")'}}
sinks:
  out: {from: checked, topic: "{{out}}", value: json}
`))
	in.await("/v1/dead-letters", 200, `"letters":[]`)
	// The large one goes in more parts than a page reads.
	env.Produce("in", append(numbered(24, `{"n":%d}`), harness.Record("large", `{"n":24,"pad":"`+strings.Repeat("x", 200_000)+`"}`))...)
	env.WaitCommitted("in")
	harness.Eventually(t, func() error { return in.get("/v1/dead-letters?limit=200").is(200, `"text":"large"`) })
	all, keys := in.letters("limit=3"), map[string]bool{}
	var places []place
	for _, one := range all.Letters {
		keys[one.Key.Text], places = true, append(places, one.Letter)
		equal(t, "the state, and whether it is cut", []any{one.State, one.Value.Cut}, []any{"new", one.Key.Text == "large"})
	}
	equal(t, "letters and keys", []int{len(all.Letters), len(keys)}, []int{25, 25})
	found := in.letters("node=processor:checked&error=no+17").Letters
	equal(t, "a search", []any{len(found), found[0].Value.Text}, []any{1, `{"n":17}`})
	equal(t, "a search that matches more than a page", len(in.letters("error=no&limit=2").Letters), 25)
	in.expect("/v1/dead-letters?cursor=x", 400)

	in.edit("processor:checked", "deploy", ".n", 200)
	replay := func(id string, letters []place) answer {
		return in.change("POST", "/v1/dead-letters/replay", map[string]any{"topic_id": id, "letters": letters})
	}
	harness.Check(t, replay("another", places).is(409))
	harness.Check(t, replay(all.TopicID, []place{found[0].Letter, {0, 9999}}).is(200, `"asked":1,`, `"state":"waiting"`))
	harness.ExpectValues(t, env.WaitForRecords("out", 1), "17")
	harness.Check(t, replay(all.TopicID, places).is(200, `"asked":24,`))
	harness.Check(t, replay(all.TopicID, places).is(200, `"asked":0,`))
	harness.Eventually(t, func() error {
		if got := in.get("/v1/dead-letters?limit=200"); strings.Count(got.body, `"state":"replayed"`) != 25 {
			return fmt.Errorf("the letters are %v", got)
		}
		return nil
	})
	equal(t, "the results", len(env.WaitForRecords("out", 25)), 25)
}

func TestTheLettersOfAnotherApplicationShowNoRecord(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out", "letters")
	env.Produce("in", harness.Record("private-key", "{private"))
	pipeline := env.Pipeline(pairSettings + `
  errors.dead.letter.queue.topic.name: "{{letters}}"
sources:
  in: {topic: "{{in}}", value: json, on_error: dead-letter}
sinks:
  out: {from: in, topic: "{{out}}", value: json}
`)
	env.Drain("a", pipeline, "--set", "application.id="+env.App+"-other")
	in := start(t, env, "a", pipeline)
	in.await("/v1/dead-letters", 200, `"state":"new"`, "belongs to the application")
	values := map[string]datum{}
	for _, one := range in.letters("").Letters {
		values[one.State] = one.Value
	}
	equal(t, "the values", values, map[string]datum{"new": {Kind: "text", Text: "{private", Size: 8}, "refused": {Kind: "text", Size: 8, Cut: true}})
}
