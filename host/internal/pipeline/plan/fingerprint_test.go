package plan

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Commits hold these texts and digests, so a later release must come to the same.
func TestAnOutlineIsAStoredFormat(t *testing.T) {
	cfg, err := config.Parse("pipeline.yaml", []byte(`
settings: {application.id: a, bootstrap.servers: embedded}
plugins: {mine: {module: mine.wasm}}
sources: {in: {topic: in, key: int64, value: json}}
stores: {direct: {ttl: 1h, clock: wall}}
processors:
  first: {from: in, plugin: mine, stores: [direct], repartition: false}
  keyed: {from: in, plugin: rekey}
  count: {from: keyed, plugin: aggregate, stores: [counts]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	manifests := Manifests{
		"processor:keyed": {Keys: KeysChanged, KeyFrom: "user"},
		"processor:count": {Keys: KeysKept, Stores: []StoreUse{{Layout: "entries", Meaning: map[string]string{"plugin": "aggregate", "window": "none"}}}},
	}
	p, err := Build(cfg, manifests, History{})
	if err != nil {
		t.Fatal(err)
	}
	outline := p.Outline(func(slot *Slot) Code {
		return Code{Builtin: cfg.Plugins[slot.Plugin.Name].Builtin, Digest: "00", Manifest: manifests[slot.Node.ID], Redact: func(text string) string { return text }}
	})
	fingerprints := map[string]Fingerprint{
		"a-counts-changelog": {"plugin": "aggregate", "window": "none", "layout": "entries", "key": "user", "partitioning": "a repartition by key"},
		"a-direct-changelog": {"plugin": "mine", "$module": "b6eec5fc819d", "key": "the input's key as int64", "partitioning": "the input's own", "ttl clock": "wall"},
	}
	if !reflect.DeepEqual(outline.Fingerprints, fingerprints) {
		t.Errorf("got %q", outline.Fingerprints)
	}
	if got := outline.Sides["a-count-repartition"]; got != (Sides{"03cf90823964", "0ef630055e13"}) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAReplacedPartIsAConflict(t *testing.T) {
	before := Fingerprint{"plugin": "mine", "$module": "1", "key": "a\nb"}
	for _, c := range []struct {
		next Fingerprint
		want []string
	}{
		{Fingerprint{"plugin": "mine", "$module": "2", "key": "a", "window": "none"}, nil},
		{Fingerprint{"plugin": "renamed", "$module": "1", "key": "a\nb\nc"}, nil},
		{Fingerprint{"plugin": "other", "$module": "2"}, []string{"its plugin was `mine`, and would be `other`"}},
		{Fingerprint{"key": "a\nc"}, []string{"its key was `b`, and would be `c`"}},
	} {
		if got := before.Conflicts(c.next); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q", c.next, got)
		}
	}
}

// The value of a ${…} in one plugin's config may by chance be a word in what another declares.
func TestWhatIsHiddenChangesNoVerdict(t *testing.T) {
	declare := func(value, text string) Fingerprint {
		code, f := Code{Redact: strings.NewReplacer(value, "${VARIABLE}").Replace}, Fingerprint{}
		f.add(code.storable("field top"), code.storable(text))
		return f
	}
	const two, three = "the 2\ngreatest", "the 3\ngreatest"
	values := []string{"absent", "2", "3", "greatest", "field"}
	for _, before := range values {
		for _, after := range values {
			stored := declare(before, two)
			if got := stored.Conflicts(declare(after, two)); got != nil {
				t.Errorf("hiding %s and then %s: %q", before, after, got)
			}
			edited := declare(after, three)
			if got := stored.Conflicts(edited); len(got) != 1 {
				t.Errorf("hiding %s and then %s, an edit gives %q", before, after, got)
			}
			equal(t, edited.Inherit(stored), edited)
		}
	}
}

func TestWhatIsHiddenChangesNoDerivation(t *testing.T) {
	cfg, err := config.Parse("pipeline.yaml", []byte(`
settings: {application.id: a, bootstrap.servers: embedded}
sources: {in: {topic: in, value: json}}
processors:
  rows: {from: in, plugin: table, stores: [rows]}
  first: {from: rows, plugin: jq}
  second: {from: first, plugin: jq}
  count: {from: second, plugin: aggregate, stores: [counts]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	manifests := Manifests{"processor:rows": {Gives: Table}, "processor:count": {Takes: Changes, Gives: Table}}
	p, err := Build(cfg, manifests, History{})
	if err != nil {
		t.Fatal(err)
	}
	hiding := func(value string) Fingerprint {
		return p.Outline(func(slot *Slot) Code {
			return Code{Builtin: cfg.Plugins[slot.Plugin.Name].Builtin, Manifest: manifests[slot.Node.ID], Redact: strings.NewReplacer(value, "${VARIABLE}").Replace}
		}).Fingerprints["a-counts-changelog"]
	}
	before, after := hiding("absent"), hiding("table")
	if conflicts := before.Conflicts(after); before[partDerivation] == "" || conflicts != nil || before.RemakesRows(after) {
		t.Errorf("the derivation %q has become %q: %q", before[partDerivation], after[partDerivation], conflicts)
	}
}
