package plan

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// declared holds the manifests of the test's plugins, none of which is built in.
var declared = map[string]Manifest{
	"unknown":  {},
	"keep":     {Keys: KeysKept, Outputs: []string{}},
	"move":     {Keys: KeysChanged},
	"byid":     {Keys: KeysChanged, KeyPath: []string{"id"}},
	"latest":   {Keys: KeysKept, Gives: Table, Stores: []StoreUse{{Layout: "rows"}}},
	"sum":      {Keys: KeysKept, Takes: Events, Gives: Table, Outputs: []string{"late"}, Stores: []StoreUse{{Layout: "rows", Access: AccessExclusive}}},
	"final":    {Keys: KeysKept, Takes: Events, Gives: Events, Global: FillsNever, Stores: []StoreUse{{Layout: "windows", Access: AccessExclusive}}},
	"find":     {Keys: KeysKept, Stores: []StoreUse{{Layout: "rows", Access: AccessRead}}},
	"findasof": {Keys: KeysKept, Stores: []StoreUse{{Access: AccessRead, History: 1}}},
	"findid":   {Keys: KeysKept, Stores: []StoreUse{{By: ByPath, Path: []string{"id"}}}},
	"findpair": {Keys: KeysKept, Stores: []StoreUse{{By: ByPath, Fields: map[string][]string{"b": {"id"}, "a": {"x", "y"}}}}},
	"sets":     {Keys: KeysKept, Stores: []StoreUse{{NeverExpires: true}}},
	"merge":    {Keys: KeysKept, Takes: Changes, Gives: Table, AnyOrder: true, HoldsUpdates: true},
	"findodd":  {Keys: KeysKept, Stores: []StoreUse{{By: ByOther}}},
	"tally":    {Keys: KeysKept, Stores: []StoreUse{{By: ByTask}}},
}

// planOf plans processors, which may read the sources in and more.
func planOf(t *testing.T, processors string, history History) (*Plan, error) {
	t.Helper()
	text := settings + "sources: {in: {topic: in}, more: {topic: more}}\nprocessors:\n  " + strings.ReplaceAll(processors, "; ", "\n  ") + "\nplugins:\n"
	for name := range declared {
		text += fmt.Sprintf("  %s: {module: m.wasm}\n", name)
	}
	c, err := config.Parse("p.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	manifests := Manifests{}
	for _, slot := range ProcessorSlots(c) {
		manifests[slot.Node.ID] = declared[slot.Plugin.Name]
	}
	return Build(c, manifests, history)
}

// routing lists the processors that have a repartition, or are pinned to what they had.
func routing(p *Plan) string {
	var parts []string
	for _, slot := range p.Slots {
		node := slot.Node
		if slot == node.Processor && p.Source("app-"+node.Name+"-repartition") != nil {
			parts = append(parts, node.Name+" by "+cmp.Or(node.Route.String(), "key"))
		}
		if slot == node.Processor && node.Pinned != "" {
			parts = append(parts, node.Name+" pinned")
		}
	}
	return strings.Join(parts, ", ")
}

// ownResults ends in s, whose results a node that also reads the source in would get from its own task.
const ownResults = "k: {from: in, plugin: move}; s: {from: k, plugin: final, stores: s}; "

func TestARepartitionForTheOrderMovesNoState(t *testing.T) {
	const uncut, cut = "s by key", "s by key, j by key"
	for _, c := range []struct{ filled, input, want string }{
		{"j", "in", uncut}, {"s", "in", uncut}, {"nothing", "in", cut},
		{"j", "app-j-repartition", cut}, {"s", "app-j-repartition", cut}, {"s", "nothing yet", cut}, {"j", "in app-j-repartition", cut},
	} {
		p, err := planOf(t, ownResults+"j: {from: [s, in], plugin: unknown, stores: j}", History{
			Inputs: map[string][]string{"app-j-changelog": strings.Fields(c.input), "app-s-changelog": {"app-s-repartition"}},
			Filled: map[string]bool{"app-" + c.filled + "-changelog": true},
			Routes: map[string]string{"app-s-repartition": ""},
		})
		if err != nil {
			t.Errorf("%+v: %v", c, err)
		} else if got := routing(p); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestRepartitionsAreAddedWhereRecordsWouldMissTheirState(t *testing.T) {
	const moved = "k: {from: in, plugin: move}; "
	for processors, want := range map[string]string{
		"s: {from: in, plugin: sum, stores: s}":                                                       "",
		moved + "s: {from: k, plugin: sum, stores: s}":                                                "s by key",
		moved + "s: {from: k, plugin: unknown, stores: s}":                                            "s by key",
		moved + "j: {from: k, plugin: keep}; s: {from: [more, j], plugin: sum, stores: s}":            "s by key",
		moved + "s: {from: k, plugin: latest, stores: s}; u: {from: s, plugin: latest, stores: u}":    "s by key",
		moved + "s: {from: k, plugin: sum, stores: s, repartition: false}":                            "",
		moved + "j: {from: k, plugin: keep, repartition: true}; s: {from: j, plugin: sum, stores: s}": "j by key",
		moved + "j: {from: k, plugin: keep}":                                                          "",
		moved + "n: {from: k, plugin: tally, stores: n}; s: {from: n, plugin: sum, stores: s}":        "s by key",
		"k: {from: in, plugin: unknown}; s: {from: k, plugin: sum, stores: s}":                        "",

		moved + "t: {from: k, plugin: latest, stores: t}; f: {from: in, plugin: findasof, stores: t}":   "t by key, f by key",
		moved + "t: {from: k, plugin: latest, stores: t}; f: {from: more, plugin: findasof, stores: t}": "t by key",

		ownResults + "j: {from: [s, in], plugin: unknown, stores: j}":                     "s by key, j by key",
		ownResults + "j: {from: [s, in], plugin: unknown, stores: j, repartition: false}": "s by key",
		ownResults + "j: {from: [s, more], plugin: unknown, stores: j}":                   "s by key",

		"f: {from: in, plugin: findid, stores: s}":                                                         "f by $value.id",
		"f: {from: in, plugin: findpair, stores: s}":                                                       "f by {a: $value.x.y, b: $value.id}",
		"f: {from: in, plugin: findid, stores: s, repartition: true}":                                      "f by $value.id",
		"f: {from: in, plugin: findid, stores: s, repartition: false}":                                     "",
		"f: {from: in, plugin: findodd, stores: s, repartition: false}":                                    "",
		"f: {from: in, plugin: findid, stores: f}; s: {from: f, plugin: sum, stores: s}":                   "f by $value.id, s by key",
		"k: {from: in, plugin: byid}; f: {from: k, plugin: findid, stores: s}":                             "f by key",
		"k: {from: in, plugin: byid}; f: {from: [k, more], plugin: findid, stores: s}":                     "f by $value.id",
		"k: {from: in, plugin: byid}; j: {from: k, plugin: keep}; f: {from: j, plugin: findid, stores: s}": "f by $value.id",
	} {
		p, err := planOf(t, processors, History{})
		if err != nil {
			t.Errorf("%s: %v", processors, err)
		} else if got := routing(p); got != want {
			t.Errorf("%s: got %q, want %q", processors, got, want)
		}
	}
}

func TestDebeziumKeysAreRepartitionedBeforeAStore(t *testing.T) {
	for source, want := range map[string]string{"value: debezium": "t by key", "key: debezium": "t by key", "key: string, value: debezium": ""} {
		c, err := config.Parse("p.yaml", []byte(settings+"sources: {in: {topic: in, "+source+"}}\nprocessors: {t: {from: in, plugin: table, stores: t}}"), nil)
		if err != nil {
			t.Fatal(err)
		}
		p, err := Build(c, Manifests{"processor:t": declared["latest"]}, History{})
		if err != nil {
			t.Fatal(err)
		}
		if got := routing(p); got != want {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestArrangementsThatWouldGoWrongAreRefused(t *testing.T) {
	const merged = "m: {from: in, plugin: merge, stores: m}; "
	const table, byID = "t: {from: in, plugin: latest, stores: t}; ", "f: {from: in, plugin: findid, stores: f}; "
	for processors, want := range map[string]string{
		table + "s: {from: t, plugin: sum, stores: s}":                                           `every update of the table that processor "t" gives`,
		table + "j: {from: t, plugin: unknown}; s: {from: [more, j], plugin: sum, stores: s}":    "every update of the table",
		"a: {from: in, plugin: sum, stores: a}; s: {from: a, plugin: final, stores: s}":          `the table that processor "a" gives`,
		table + "s: {from: t, plugin: sum, stores: s, config: {input: events}}":                  "",
		table + "f: {from: more, plugin: find, stores: t}; s: {from: f, plugin: sum, stores: s}": "",
		"a: {from: in, plugin: final, stores: a}; s: {from: a, plugin: sum, stores: s}":          "",
		"a: {from: in, plugin: sum, stores: a}; s: {from: a.late, plugin: sum, stores: s}":       "",

		"a: {from: in, plugin: sum, stores: s}; b: {from: more, plugin: sum, stores: s}":     `processor "b" cannot share store "s" with processor "a", since both write it`,
		table + "b: {from: more, plugin: sum, stores: t}":                                    `"b" must be the only one`,
		"a: {from: in, plugin: final, stores: s}; b: {from: more, plugin: find, stores: s}":  "takes the entries for rows, and they are windows",
		"a: {from: in, plugin: sum, stores: s}; b: {from: more, plugin: find, stores: s}":    "",
		"a: {from: in, plugin: sum, stores: s}; b: {from: more, plugin: unknown, stores: s}": "",
		table + "b: {from: more, plugin: latest, stores: t}":                                 "",

		byID + "t: {from: f, plugin: latest, stores: t}":                                                                  "needs each key's records in their order",
		byID + "s: {from: f, plugin: sum, stores: s}\nsinks: {out: {from: s, topic: out}}":                                "",
		byID + "k: {from: f, plugin: move}; t: {from: k, plugin: latest, stores: t}":                                      "",
		byID + "j: {from: f, plugin: keep}\ntopics: {out: {compact: true}}\nsinks: {out: {from: j, topic: out}}":          "in their order",
		table + "f: {from: t, plugin: findid, stores: f}\nsinks: {out: {from: f, topic: out}}":                            "in their order",
		byID + "j: {from: f, plugin: keep, repartition: false}; s: {from: j, plugin: sum, stores: s, repartition: false}": "spreads each key's records",

		"f: {from: in, plugin: findasof, stores: t}; k: {from: f, plugin: move}; t: {from: k, plugin: latest, stores: t}": `"f" cannot wait for processor "t"`,
		"f: {from: in, plugin: find, stores: t}; k: {from: f, plugin: move}; t: {from: k, plugin: latest, stores: t}":     "",

		"f: {from: in, plugin: findodd, stores: s}":     "cannot be routed by",
		"f: {from: in, plugin: findid, stores: [a, b]}": "in different ways",

		merged + "b: {from: m, plugin: merge, stores: b}; t: {from: b, plugin: latest, stores: t}":       "",
		merged + "b: {from: m, plugin: merge, stores: b, config: {input: events}}":                       "would depend on timing",
		merged + "k: {from: m, plugin: keep}; u: {from: k, plugin: unknown, stores: u}":                  `since processor "m" holds updates back`,
		merged + "t: {from: m, plugin: latest, stores: t}; f: {from: more, plugin: findasof, stores: t}": "would depend on timing",
		merged + "f: {from: more, plugin: findasof, stores: m}":                                          "",

		"p: {from: in, plugin: sets, stores: s}\nstores: {s: {ttl: 1h}}": "remove the store's ttl",

		"p: {from: in, plugin: keep}; q: {from: p.x, plugin: keep}":             `processor "p" has no output "x"`,
		"p: {from: in, plugin: sum, stores: s}; q: {from: p.lat, plugin: keep}": `has no output "lat" (did you mean "late"?)`,
		"p: {from: in, plugin: unknown}; q: {from: p.x, plugin: keep}":          "",
		"p: {from: in, plugin: keep}\nglobals: {g: {topic: g, plugin: final}}":  "cannot fill a global",
	} {
		if _, err := planOf(t, processors, History{}); err == nil != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", processors, err, want)
		}
	}
}

func TestKeysNeverMoveUnderExistingStateUnasked(t *testing.T) {
	const changelog, repartition = "app-s-changelog", "app-s-repartition"
	built := func(filled bool, route string, inputs ...string) History {
		history := History{Inputs: map[string][]string{changelog: inputs}, Filled: map[string]bool{changelog: filled}, Routes: map[string]string{}}
		for _, input := range inputs {
			history.Routes[input] = route
		}
		return history
	}
	const moved, plain, byPath = "k: {from: in, plugin: move}; s: {from: k, plugin: sum, stores: s", "s: {from: in, plugin: sum, stores: s", "s: {from: in, plugin: findid, stores: s"
	for _, c := range []struct {
		processors string
		history    History
		want       string
	}{
		{moved + "}", built(true, "", "in"), "s pinned"},
		{moved + "}", built(false, "", "in"), "s by key"},
		{moved + "}", built(true, "", repartition), "s by key"},
		{moved + ", repartition: true}", built(true, "", "in"), "s by key"},
		{plain + "}", built(true, "", repartition), "s by key"},
		{plain + ", repartition: false}", built(true, "", repartition), ""},
		{byPath + "}", built(true, "", "in"), "s pinned"},
		{byPath + "}", built(true, "$value.id", repartition), "s by $value.id"},
		{byPath + ", repartition: true}", built(true, "", repartition), "s by key, s pinned"},
		{byPath + "}", built(true, "$value.other", repartition), "error"},
		{plain + "}", built(true, "$value.id", repartition), "error"},
		{"f: {from: in, plugin: findid, stores: f}; s: {from: f, plugin: sum, stores: s}", built(true, "", "in"), "error"},
	} {
		got := "error"
		if p, err := planOf(t, c.processors, c.history); err == nil {
			got = routing(p)
		}
		if got != c.want {
			t.Errorf("%s after %v: got %q, want %q", c.processors, c.history, got, c.want)
		}
	}
}

func TestASwapMayNotChangeRouting(t *testing.T) {
	for _, c := range []struct{ first, next, want string }{
		{"keep", "unknown", ""},
		{"move", "keep", ""},
		{"keep", "move", "would have to be routed otherwise"},
		{"keep", "latest", "every update of the table"},
	} {
		p, err := planOf(t, "k: {from: in, plugin: "+c.first+"}; s: {from: k, plugin: sum, stores: s}", History{})
		if err == nil {
			err = p.Admit(Manifests{"processor:k": declared[c.next]})
		}
		if err == nil != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("from %s to %s: got %v, want %q", c.first, c.next, err, c.want)
		}
	}
}

func TestIDsDoNotDependOnTheRestOfTheGraph(t *testing.T) {
	const own = "k: {from: more, plugin: move}; s: {from: k, plugin: sum, stores: s}"
	alone, err := planOf(t, own, History{})
	among, otherErr := planOf(t, "a: {from: in, plugin: keep, repartition: true}; b: {from: a, plugin: keep, repartition: true}; "+own, History{})
	if err := cmp.Or(err, otherErr); err != nil {
		t.Fatal(err)
	}
	names := map[string]string{}
	for _, node := range among.View().Nodes {
		names[node.ID] = node.SubtopologyName
	}
	for _, node := range alone.View().Nodes {
		equal(t, names[node.ID], node.SubtopologyName)
	}
}
