package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// settings has one line, so a test's text begins on line 2.
const settings = "settings: {application.id: app, bootstrap.servers: embedded}\n"

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

func build(t tester, text string) (*Plan, error) {
	t.Helper()
	c, err := config.Parse("p.yaml", []byte(settings+text), nil)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return Build(c, nil, History{})
}

func mustBuild(t tester, text string) *Plan {
	t.Helper()
	topology, err := build(t, text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return topology
}

func equal[T any](t tester, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got:\n%+v\nwant:\n%+v", got, want)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if list, _ := errors.AsType[config.Errors](err); len(list) != 1 || !strings.HasPrefix(err.Error(), "p.yaml:"+want) {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func (p *Plan) node(id string) *Node {
	for _, slot := range p.Slots {
		if slot.Node.ID == id {
			return slot.Node
		}
	}
	panic("no node " + id)
}

func edges(node *Node) (all []string) {
	for _, edge := range node.Children {
		all = append(all, fmt.Sprintf("%s>%s#%d", edge.Output, edge.To.ID, edge.Parent))
	}
	return all
}

const orders = `plugins: {route: {module: r.wasm}}
globals:
  rates: {topic: rates}
  people: {topic: people, value: json, on_error: skip}
stores: {totals: {ttl: 1h, clock: wall, changelog: history}}
sinks:
  out: {from: totals, topics: ["out.*"], value: json}
processors:
  totals: {from: [web, route.large, route], plugin: aggregate, repartition: true, stores: [totals, seen], on_error: dead-letter}
  route: {from: shop, plugin: route, globals: people, config: {limit: 5}}
sources:
  web: {topic: web, value: json, timestamp: 'a\.b.c'}
  shop: {topic: shop, key: int64}
`

func TestDescribe(t *testing.T) {
	var out strings.Builder
	mustBuild(t, orders).Describe(&out)
	equal(t, out.String(), `Global rates
  source     rates  topic rates
  processor  rates  from rates; plugin table; stores rates
Global people
  source     people  topic people; value json; on_error skip
  processor  people  from people; plugin table; stores people; on_error skip
Subtopology 0 (shop)
  source     shop                topic shop; key int64
  processor  route               from shop; plugin route; globals people
  sink       totals.repartition  from route.large, route; topic app-totals-repartition; on_error dead-letter
Subtopology 1 (web)
  source  web                 topic web; value json; timestamp a\.b.c
  sink    totals.repartition  from web; topic app-totals-repartition; on_error dead-letter
Subtopology 2 (totals.repartition)
  source     totals.repartition  topic app-totals-repartition; on_error dead-letter
  processor  totals              from totals.repartition; plugin aggregate; stores totals, seen; on_error dead-letter
  sink       out                 from totals; topics out.*; value json
  store      seen                changelog app-seen-changelog
  store      totals              changelog history; ttl 1h0m0s; clock wall
Dead letters go to app-dead-letters
`)
}

func TestNodesEdgesAndSlots(t *testing.T) {
	topology := mustBuild(t, orders)
	equal(t, edges(topology.node("source:web")), []string{">sink:totals.repartition.web#0"})
	equal(t, edges(topology.node("processor:route")), []string{"large>sink:totals.repartition.shop#1", ">sink:totals.repartition.shop#2"})
	equal(t, edges(topology.node("source:totals.repartition")), []string{">processor:totals#-1"})
	equal(t, edges(topology.node("global-source:people")), []string{">global-processor:people#0"})
	equal(t, topology.node("source:web").Timestamp, []string{"a.b", "c"})
	equal(t, topology.node("source:shop").Timestamp, nil)

	totals, route := topology.node("processor:totals"), topology.node("processor:route")
	equal(t, totals.Label, `processor "totals"`)
	equal(t, totals.Parents, []string{"web", "route.large", "route"})
	equal(t, totals.Stores, []int{1, 0})
	equal(t, route.Globals, []int{1})
	limit, _ := route.Processor.Config.Text("limit")
	equal(t, limit, "5")

	var slots []string
	for id, slot := range topology.Slots {
		equal(t, slot.ID, id)
		if slot != slot.Node.OnError {
			slots = append(slots, strings.TrimSpace(fmt.Sprintln(slot.Node.Name, slot.Plugin.Name, slot.Role, slot.Part)))
		}
	}
	equal(t, slots, []string{
		"rates table processor", "people json deserializer value", "people table processor", "shop int64 deserializer key",
		"route route processor", "web json deserializer value", "totals aggregate processor", "out json serializer value",
	})
}

func TestView(t *testing.T) {
	view := mustBuild(t, `globals: {g: {topic: g}}
stores: {s: {ttl: 1s}}
sources: {in: {topic: in, value: json}}
processors: {p: {from: in, plugin: lookup, repartition: {key: int64}, stores: s, globals: g}}
`).View()
	got, err := json.Marshal(view)
	if err != nil {
		t.Fatal(err)
	}
	// The hash is pinned, since instances of different releases compare it.
	equal(t, string(got), strings.ReplaceAll(`{"hash":"bc707d321fe41f96","nodes":[
{"id":"global-source:g","name":"g","kind":"source","global":true,"topic":"g","on_error":"fail"},
{"id":"global-processor:g","name":"g","kind":"processor","global":true,"plugin":"table","on_error":"fail","stores":["g"]},
{"id":"source:in","name":"in","kind":"source","subtopology":0,"subtopology_name":"in","topic":"in","value":"json","on_error":"fail"},
{"id":"sink:p.repartition.in","name":"p.repartition","kind":"sink","subtopology":0,"subtopology_name":"in","repartition":true,"topic":"app-p-repartition","key":"int64","on_error":"fail"},
{"id":"source:p.repartition","name":"p.repartition","kind":"source","subtopology":1,"subtopology_name":"p.repartition","repartition":true,"topic":"app-p-repartition","on_error":"fail"},
{"id":"processor:p","name":"p","kind":"processor","subtopology":1,"subtopology_name":"p.repartition","plugin":"lookup","on_error":"fail","stores":["s"],"globals":["g"],"gives":"events"}],"edges":[
{"from":"global-source:g","to":"global-processor:g"},
{"from":"source:in","to":"sink:p.repartition.in"},
{"from":"sink:p.repartition.in","to":"source:p.repartition","topic":"app-p-repartition"},
{"from":"source:p.repartition","to":"processor:p"}],"stores":[
{"name":"g","global":true},{"name":"s","subtopology":1,"changelog":"app-s-changelog","ttl_ms":1000}]}`, "\n", ""))
}

func TestGlobalsAlone(t *testing.T) {
	topology := mustBuild(t, "globals: {g: {topic: g}}")
	layout, err := topology.Partitions(nil)
	equal(t, []any{len(topology.Globals), len(topology.Subtopologies), len(layout.Tasks), err}, []any{1, 0, 0, nil})
}

func TestDeadLetterTopic(t *testing.T) {
	const plugins = "plugins: {mine: {module: m}, quiet: {builtin: skip}}\nglobals: {g: {topic: g, on_error: mine}}\n"
	for handler, want := range map[string]string{"fail": "", "skip": "", "quiet": "", "dead-letter": "app-dead-letters", "mine": "app-dead-letters"} {
		equal(t, mustBuild(t, plugins+"sources: {in: {topic: in, on_error: "+handler+"}}").DeadLetterTopic, want)
	}
}

func TestHashCoversWhatInstancesMustAgreeOn(t *testing.T) {
	original := mustBuild(t, orders).Hash
	for _, c := range []struct {
		old, new string
		changes  bool
	}{
		{"topic: web", "topic: web2", true},
		{"totals, seen]", "totals]", true},
		{"changelog: history", "changelog: past", true},
		{"repartition: true", "repartition: {key: int64}", true},
		{"plugin: route,", "plugin: route, repartition: true,", true},
		{"web, route.large", "route.large, web", true},
		{"totals, seen]", "seen, totals]", false},
		{"r.wasm", "r2.wasm", false},
		{"limit: 5", "limit: 6", false},
		{"ttl: 1h", "ttl: 2h", false},
		{"sinks:", "sinks:\n  copy: {from: web, topic: copy}", false},
	} {
		edited := strings.Replace(orders, c.old, c.new, 1)
		if changed := mustBuild(t, edited).Hash != original; changed != c.changes || edited == orders {
			t.Errorf("%q to %q: changed is %v", c.old, c.new, changed)
		}
	}
}

func TestTaskID(t *testing.T) {
	id := TaskID{Subtopology: 10, Partition: 3}
	text, err := json.Marshal(map[TaskID]TaskID{id: {}})
	equal(t, []any{string(text), err}, []any{`{"10_3":"0_0"}`, nil})
	var back map[TaskID]TaskID
	equal(t, json.Unmarshal(text, &back), nil)
	equal(t, back, map[TaskID]TaskID{id: {}})
	equal(t, []int{id.Compare(TaskID{2, 9}), id.Compare(id), id.Compare(TaskID{10, 20})}, []int{1, 0, -1})
	for _, text := range []string{"", "0", "0_", "_0", "-1_0", "0_-1", "0_1_2", "00_1", "+1_0", "0_2147483648", "a_b"} {
		if id := new(TaskID); id.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was read as %v", text, id)
		}
	}
}
