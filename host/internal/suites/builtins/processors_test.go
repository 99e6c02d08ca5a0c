package builtins

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

const (
	sample = `{"id":7,"n":2.50,"s":"x","unit price":3,"at":"2024-01-31T13:45:00Z"}`
	// sampleTime is far enough from 1970 for any window.
	sampleTime = 1_700_000_000_000
)

// samples are configs that each plugin takes.
var samples = []struct{ plugin, config string }{
	{"aggregate", "fields:\n  a: sum((n + 1) * `unit price` / -2) where s in ('x', 'y') and not id is null\n  b: avg(n) where n >= 1e0 or $key != 'k'"},
	{"aggregate", `{fields: {a: count(distinct s), b: "arg_max(n, id)", c: "collect(s, 3)", d: last(at), e: min(at), f: avg(n)}}`},
	{"aggregate", `{fields: {a: "collect(distinct n, 2)"}, window: {size: 1d, advance: 12h, offset: 5h, zone: Europe/Berlin, in_key: true}, emit: {every: 1s}}`},
	{"aggregate", `{fields: {a: sum(n), b: count(distinct s)}, window: {size: 10s, sliding: true, grace: 1s}, emit: final, idle: 1m}`},
	{"aggregate", `{fields: {a: max(n), b: count(distinct id)}, window: {gap: 1.5s}}`},
	{"top", `{by: [n, 0 - id], n: 2, order: asc, window: {size: 1h}}`},
	{"join", `{left: a, right: b, type: outer, before: 1s, after: 2s, grace: 3s}`},
	{"join", `{left: a, right: b, type: left}`},
	{"join", `{left: a, right: b, foreign_key: {id: id}}`},
	{"dedupe", `{key: id, within: 1m, tombstones: drop}`},
	{"lookup", `{key: {a: id, b: $headers.h}, into: found, as_of: record, history: 1h}`},
	{"rekey", `{key: {a: s, b: $key}}`},
}

func loadProcessors() map[string]module {
	modules := map[string]module{}
	for _, s := range samples {
		if _, loaded := modules[s.plugin]; !loaded {
			modules[s.plugin] = load(s.plugin, patient)
		}
	}
	return modules
}

func (n *node) sendToBothSides(value string) {
	n.t.Helper()
	for parent := range uint16(2) {
		n.sendJSON(parent, sampleTime+int64(parent), value)
	}
}

// Any config is refused, or else works without crashing. This covers the syntax of aggregate's functions.
func FuzzProcessorConfig(f *testing.F) {
	modules := loadProcessors()
	for i, s := range samples {
		f.Add(uint8(i), s.config, sample)
	}
	f.Fuzz(func(t *testing.T, which uint8, config, value string) {
		s := samples[int(which)%len(samples)]
		n := modules[s.plugin].start(t, abi.RoleProcessor, config)
		if n == nil && config == s.config {
			t.Fatal("the sample is refused")
		} else if n != nil {
			n.sendToBothSides(value)
			n.fireTimers()
		}
	})
}

var (
	innermostItem = regexp.MustCompile(`:\[[^\[\]{}]*\]|:\{[^\[\]{}]*\}|"[^"]*"|[-\d.eE+]*\d|null|true|false`)
	oddItems      = []string{"0", "-1", "9223372036854775807", "-9223372036854775808", "1e400", "0.5", "null", "true", `"x"`, "[]", "[[]]", "[1,2]", "{}"}
)

// A migration may leave anything in a store. Here an item of one entry gives way to an odd one.
func FuzzStoredEntries(f *testing.F) {
	modules := loadProcessors()
	for i := range samples {
		f.Add([]byte{byte(i)})
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		// Any mutation changes all four choices.
		digest := sha256.Sum256(choices)
		which, entry, item, odd := digest[0], digest[1], digest[2], digest[3]
		s := samples[int(which)%len(samples)]
		n := modules[s.plugin].start(t, abi.RoleProcessor, s.config)
		n.sendToBothSides(sample)
		var keys, values []string
		if err := n.store.Scan(state.Range{}, state.Now{}, func(key []byte, _ abi.Kind, value []byte) bool {
			if written, err := document.AppendJSON(nil, value); err == nil {
				keys, values = append(keys, string(key)), append(values, string(written))
			}
			return true
		}); err != nil {
			t.Fatal(err)
		}
		if len(keys) == 0 {
			return
		}
		key, value := keys[int(entry)%len(keys)], values[int(entry)%len(keys)]
		items := innermostItem.FindAllStringIndex(value, -1)
		if items == nil {
			return
		}
		at := items[int(item)%len(items)]
		if value[at[0]] == ':' {
			at[0]++
		}
		value = value[:at[0]] + oddItems[int(odd)%len(oddItems)] + value[at[1]:]
		t.Logf("%s has %q: %s", s.config, key, value)
		edited, err := document.FromJSON([]byte(value))
		if err != nil {
			return
		}
		if err := n.store.Put([]byte(key), abi.KindDocument, edited, state.Now{}); err != nil {
			t.Fatal(err)
		}
		n.sendToBothSides(sample)
		n.fireTimers()
	})
}

var moderateNumber = regexp.MustCompile(`^-?(0|[1-9]\d{0,99})(\.\d{1,100})?([eE][-+]?\d{1,2})?$`)

// A sum is that of math/big, and min and max go by the value. Any other text must not crash them.
func FuzzDecimals(f *testing.F) {
	aggregate := load("aggregate", patient)
	for _, seed := range [][2]string{{"0.1", "0.20"}, {"-9223372036854775808", "-1e0"}, {"1e-40", "99999999999999999999999999999999999999.5"}, {"1e4000", "1e-5000"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		n := aggregate.start(t, abi.RoleProcessor, `fields: {sum: sum($value), squares: sum($value * $value), max: max($value), avg: avg($value)}`)
		n.sendJSON(0, 1, a)
		results, refusal := n.sendJSON(0, 2, b)
		if !moderateNumber.MatchString(a) || !moderateNumber.MatchString(b) {
			return
		}
		var got map[string]json.Number
		if len(results) != 1 || json.Unmarshal([]byte(results[0]), &got) != nil {
			t.Fatalf("got %q, %s", results, refusal)
		}
		x, y := rational(a), rational(b)
		greater := x
		if y.Cmp(x) > 0 {
			greater = y
		}
		for name, want := range map[string]*big.Rat{
			"sum": new(big.Rat).Add(x, y), "squares": new(big.Rat).Add(new(big.Rat).Mul(x, x), new(big.Rat).Mul(y, y)), "max": greater,
		} {
			if rational(string(got[name])).Cmp(want) != 0 {
				t.Errorf("%s is %s, want %s", name, got[name], want)
			}
		}
	})
}

func rational(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

var strictTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[-+](0\d|1[0-7]):[0-5]\d)$`)

// max takes the later of two times, as Go reads them. Any other text must not crash it.
func FuzzComparedTimes(f *testing.F) {
	aggregate := load("aggregate", patient)
	for _, seed := range [][2]string{
		{"2024-02-29T23:59:59.25+05:30", "2024-02-29T19:00:00Z"}, {"0001-01-01T00:00:00-01:00", "0001-01-01T00:30:00.000000001Z"},
		{"2024-01-31T14:45+01:00[Europe/Paris]", "2024-01-31"}, {"13:45:00,5", "1.5s"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		n := aggregate.start(t, abi.RoleProcessor, `fields: {max: max($value)}`)
		n.sendJSON(0, 1, quote(a))
		results, refusal := n.sendJSON(0, 2, quote(b))
		x, errA := time.Parse(time.RFC3339, a)
		y, errB := time.Parse(time.RFC3339, b)
		if errA != nil || errB != nil || x.Equal(y) || !strictTime.MatchString(a) || !strictTime.MatchString(b) {
			return
		}
		want := a
		if y.After(x) {
			want = b
		}
		if len(results) != 1 || results[0] != fmt.Sprintf(`{"max":%q}`, want) {
			t.Errorf("got %q, %s; want %s", results, refusal, want)
		}
	})
}
