package scripts

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const typeScriptPipeline = `
plugins:
  script: {source: script.ts, limits: {time: 3s, memory: 32MiB}}
sources:
  in: {topic: "{{in}}", value: json}
processors:
  run: {from: in, plugin: script, stores: [notes], on_error: dead-letter}
sinks:
  out: {from: run, topic: "{{out}}", value: json}
`

// A snippet is one line of a script, which has record, ctx and v, the record's value. What it returns
// is emitted. Want is that as JSON, or else "!" and a part of the failure, which must name the snippet's line.
type snippet struct{ input, code, want string }

// checkSnippets runs them all in one pipeline, and returns its log.
func checkSnippets(t *testing.T, snippets []snippet) string {
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	lines := []string{"const snippets: ((record: any, ctx: any, v: any) => unknown)[] = ["}
	var inputs []*kgo.Record
	for i, s := range snippets {
		lines = append(lines, "(record, ctx, v) => { "+s.code+" },")
		inputs = append(inputs, harness.Record(fmt.Sprint(i), s.input))
	}
	env.WriteFile("script.ts", strings.Join(lines, "\n")+`
		];
		let kept: any;
		export async function process(record: any, ctx: any) {
		  const value = await snippets[Number(record.key)](record, ctx, record.value);
		  if (value !== undefined) ctx.emit({value});
		}`)
	env.Produce("in", inputs...)
	log := runAlone(t, env, env.Pipeline(typeScriptPipeline), "--drain").ExpectExit(0).Log()

	got := harness.Latest(env.Read("out"))
	for _, letter := range env.Read("dead-letters") {
		got[string(letter.Key)] = "!" + harness.Header(letter, "__streams.errors.message")
	}
	for i, s := range snippets {
		result := got[fmt.Sprint(i)]
		failure, fails := strings.CutPrefix(s.want, "!")
		failedThere := strings.HasPrefix(result, fmt.Sprintf("!script.ts:%d: ", i+2)) && strings.Contains(result, failure)
		if fails && !failedThere || !fails && result != s.want {
			t.Errorf("line %d: %s\n got %s\nwant %s", i+2, s.code, result, s.want)
		}
	}
	return log
}

func TestJavaScriptKeepsValuesExact(t *testing.T) {
	t.Parallel()
	const awkward = `{"id":9007199254740993,"max":18446744073709551615,"huge":-123456789012345678901234567890,"price":1.50,` +
		`"long":0.12345678901234567890,"far":1e400,"2":2.00,"__proto__":1,"items":[{"p":1.50},{"p":1.5},{"p":2},{"p":2.0}],"l":[1.0,1,1.00]`
	checkSnippets(t, []snippet{
		{awkward + "}", `v.n = 1; ctx.emit(record)`, awkward + `,"n":1}`},
		{awkward + "}", `ctx.store("notes").put("k", v)`, ``},
		{`{}`, `return ctx.store("notes").get("k")`, awkward + "}"},
		{`{"a":1.50,"b":2.10,"c":[3.0]}`, `return {...v, b: v.b * 2, c: [...v.c], d: 1.5}`, `{"a":1.50,"b":4.2,"c":[3.0],"d":1.5}`},
		{`{"id":9007199254740993,"n":9007199254740991}`, `return [typeof v.id, v.id + 2n, typeof v.n, 2n ** 70n, -(2n ** 64n)]`,
			`["bigint",9007199254740995,"number",1180591620717411303424,-18446744073709551616]`},
		{`{"id":9007199254740993}`, `return v.id + 1`, `!TypeError`},
		{`{"x":0.12345678901234567890}`, `return v.x * 2`, `!0.12345678901234567890 is a Decimal`},
		{`{"x":0.12345678901234567890}`, `return v.x + 1`, `!is a Decimal`},
		{`{"x":0.12345678901234567890}`, "return [`${v.x}`, v.x.toNumber(), JSON.stringify(v)]",
			`["0.12345678901234567890",0.12345678901234568,"{\"x\":0.12345678901234567890}"]`},
		{`{"x":1234567.500000000000000000}`, `return [v.x + 1, v]`, `[1234568.5,{"x":1234567.500000000000000000}]`},
		{`{}`, `return [new Decimal("-0.050"), new Decimal((0.1 + 0.2).toFixed(2))]`, `[-0.050,0.30]`},
		{`null`, `ctx.emit({...record})`, `null`},
		{`{}`, `return {at: new Date(0), set: new Set([1]), map: new Map([[1, 2]]), gone: undefined, own: new (class { a = 1 })()}`,
			`{"at":"1970-01-01T00:00:00.000Z","set":[1],"map":{"1":2},"own":{"a":1}}`},
		{`[{"a":1,"b":2},{"a":3,"b":4},{"a":5,"b":6},{"a":7,"b":8}]`, `delete v[0].a; v[1].c = 0; Object.freeze(v[2]); v[3].a++; return v`,
			`[{"b":2},{"a":3,"b":4,"c":0},{"a":5,"b":6},{"a":8,"b":8}]`},
		{`{"first":1}`, `kept = record`, ``},
		{`{"second":2}`, `return [kept.document.json(), kept.topic === record.topic]`, `["{\"first\":1}",true]`},
	})
}

func TestJavaScriptHasWhatADataJobNeeds(t *testing.T) {
	t.Parallel()
	log := checkSnippets(t, []snippet{
		{`{"a":[1,"b"]}`, `console.log("saw %s and", "this", v, 5n)`, ``},
		{`"é水😀"`, `const b = new TextEncoder().encode(v); return [b.length, new TextDecoder().decode(b), new TextDecoder().decode(b.subarray(0, 4))]`,
			"[9,\"é水😀\",\"é\ufffd\"]"},
		{`"é水😀"`, `const d = new TextDecoder(); return [...new TextEncoder().encode(v)].map((b) => d.decode(Uint8Array.of(b), {stream: true})).join("")`, `"é水😀"`},
		{`{}`, `new TextDecoder("utf-8", {fatal: true}).decode(Uint8Array.of(255))`, `!not valid UTF-8`},
		{`"../b c?q=a+b#f"`, `const u = new URL(v, "HTTPS://Bücher.example:443/x/y/z"); return [u, u.searchParams.get("q")]`,
			`["https://xn--bcher-kva.example/x/b%20c?q=a+b#f","a b"]`},
		{`"https://a.example:8080/x?q=a+b%21&r"`, `const u = new URL(v); u.searchParams.set("r", "é"); return [u.host, u.searchParams.get("q"), u]`,
			`["a.example:8080","a b!","https://a.example:8080/x?q=a+b%21&r=%C3%A9"]`},
		{`{"a":{"b":1}}`, `const c = structuredClone(v); c.a.b = 2; return [v, c, btoa("hi")]`, `[{"a":{"b":1}},{"a":{"b":2}},"aGk="]`},
		{`1000`, `const depth = (n: number): number => n && 1 + depth(n - 1); return depth(v)`, `1000`},
		{`1000`, `const depth = (n: number): number => n && 1 + [n - 1].map(depth)[0]; return depth(v)`, `1000`},
		{`{}`, `const s = ctx.store("notes"); for (const k of ["a", "b/1", "b/2", "b0"]) s.put(k, k); return [...s.scan({prefix: "b/", reverse: true})]`,
			`[["b/2","b/2"],["b/1","b/1"]]`},
		{`{}`, `const s = ctx.store("notes"); s.put({b: 1, a: 2}, 7); s.put(42, 8); return [s.get('{"a":2,"b":1}'), s.get("42")]`, `[7,8]`},
	})
	expectText(t, log, `saw this and {a: [1, \"b\"]} 5n`)
}

func TestJavaScriptFailuresNameTheirLine(t *testing.T) {
	t.Parallel()
	checkSnippets(t, []snippet{
		{`{}`, `return v.a.b`, `!TypeError: cannot read property 'b' of undefined`},
		{`{}`, `throw "plain text"`, `!plain text`},
		{`{}`, `[1].forEach(async () => { throw new Error("in a promise that nothing awaits") })`, `!nothing awaits`},
		{`{}`, `for (;;) {}`, `!stopped at the time limit of 3s`},
		{`{}`, `const f = (): number => 1 + f(); f()`, `!stack`},
		{`{}`, `const all = []; for (;;) try { all.push(new Uint8Array(1 << 20)) } catch {}`, `!out of memory at the memory limit of 32 MiB`},
		{`{}`, `fetch("x")`, `!no files and no network`},
		{`{}`, `setTimeout(() => {})`, `!ctx.setTimer`},
		{`{}`, `ctx.store("other")`, `!there is no store "other" here`},
		{`{}`, `ctx.store("notes").put("k", v.absent)`, `!the value is undefined`},
		{`{}`, `ctx.store("notes").put("k".repeat(40000), 1)`, `!past the limit`},
		{`{}`, `ctx.emit({total: 1})`, `!fields belong in its value`},
		{`{}`, `ctx.emit(record, {to: "large"})`, `!takes an object with output, topic or row`},
		{`{}`, `[...ctx.store("notes").scan({start: "a"})]`, `!scan takes an object with from`},
		{`{}`, `ctx.store("notes").get(null)`, `!a store's key cannot be null`},
		{`{"user":null}`, `ctx.store("notes").put(v.user, 1)`, `!a store's key cannot be null`},
		{`{}`, `ctx.store("notes").delete(null)`, `!a store's key cannot be null`},
		{`{}`, `ctx.cancelTimer("wall", 0, null)`, `!a timer's key cannot be null`},
		{`{}`, `[...ctx.store("notes").scan({prefix: v.absent})]`, `!prefix cannot be null or undefined`},
		{`{}`, `[...ctx.store("notes").scan({prefix: null})]`, `!prefix cannot be null or undefined`},
		{`{}`, `const s = ctx.store("notes"); s.put("", 1); return [s.get(""), ...s.scan({prefix: ""})]`, `[1,["",1]]`},
		{`{}`, `v.self = v; ctx.emit(record)`, `!holds itself`},
		{`{}`, `ctx.setTimer("wall", 0, "k")`, `!must export onTimer`},
		{`{}`, `return "and the next record is served"`, `"and the next record is served"`},
	})
}

func TestJavaScriptMayNotReturnItsResults(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	env.WriteFile("script.ts", `
		const ways = {
		  record: (record) => record,
		  copy: (record) => ({...record}),
		  list: (record) => [record],
		  value: (record) => record.value * 2,
		  promise: async (record) => ({...record}),
		  *generator(record) { yield record },
		  filter: (record, ctx) => record.value > 1 && ctx.emit(record),
		  all: (record, ctx) => Promise.all([1, 2].map(async (value) => ctx.emit({value}))),
		};
		export const process = (record, ctx) => ways[record.key](record, ctx);`)
	refused := []string{"record", "copy", "list", "value", "promise", "generator"}
	for _, way := range append([]string{"filter", "all"}, refused...) {
		env.Produce("in", harness.Record(way, "1"))
	}
	runAlone(t, env, env.Pipeline(typeScriptPipeline), "--drain").ExpectExit(0)
	harness.ExpectValues(t, env.Read("out"), "1", "2")
	var got []string
	for _, letter := range env.Read("dead-letters") {
		got = append(got, string(letter.Key))
		expectText(t, harness.Header(letter, "__streams.errors.message"), "pass it to ctx.emit")
	}
	if !slices.Equal(got, refused) {
		t.Errorf("got letters for %v, want %v", got, refused)
	}
}

func TestJavaScriptThatCannotRunIsRefusedAtItsLine(t *testing.T) {
	t.Parallel()
	const process = "\nexport function process() {}"
	for code, want := range map[string]string{
		"\nlet a = ;" + process:                          `main.ts:2:9: Unexpected ";"`,
		"\nexport const a = /(?<x>a)(?<x>b)/;" + process: `main.ts:2: SyntaxError`,
		"\nthrow new Error('at the top');" + process:     `main.ts:2: Error: at the top`,
		"export function other() {}":                     `main.ts: the script has no role`,
		"export function serialize() {}":                 `it is a serializer, and a processor is needed here`,
		"export const process = 1":                       `must be a function`,
		"export const manifest = {key: 1}" + process:     `a field of the manifest must be one of keys,`,
		`import "node:fs"` + process:                     `main.ts:1:8: "node:fs" is part of Node`,
		`import "client"` + process:                      `node_modules/client/index.js:1:9: "net" is part of Node`,
		`import "addon"` + process:                       `node_modules/addon/index.js:1:9: this loads native code`,
		`import "absent"` + process:                      `the package "absent" is not installed`,
		`import "./absent"` + process:                    `there is no file "./absent"`,
		`import "https://example.invalid/a"` + process:   `scripts have no network`,
	} {
		dir := t.TempDir()
		for name, content := range map[string]string{
			"main.ts":                       code,
			"node_modules/client/index.js":  `require("net")`,
			"node_modules/addon/index.js":   `require("./addon.node")`,
			"node_modules/addon/addon.node": "\x7fELF",
			"pipeline.yaml": `{settings: {application.id: a, bootstrap.servers: embedded}, plugins: {p: {source: .}},
 sources: {in: {topic: in}}, processors: {p: {from: in, plugin: p}}, sinks: {out: {from: p, topic: out}}}`,
		} {
			harness.WriteFile(t, filepath.Join(dir, name), content)
		}
		check := startAlone(t, dir, "check", "pipeline.yaml")
		if check.Wait() == 0 {
			t.Errorf("%q was accepted", code)
		}
		expectText(t, check.Log(), want)
	}
}

func TestJavaScriptRandomNumbersDifferBetweenInstances(t *testing.T) {
	t.Parallel()
	env := harness.New(t)
	env.CreateTopics(1, "in", "out")
	env.WriteFile("script.ts", `export function process(record, ctx) { ctx.emit({value: Math.random()}); ctx.emit({value: crypto.randomUUID()}) }`)
	for range 2 {
		env.Produce("in", harness.Record("k", "1"))
		runAlone(t, env, env.Pipeline(typeScriptPipeline), "--drain").ExpectExit(0)
	}
	got := harness.Values(env.Read("out"))
	if slices.Sort(got); len(slices.Compact(got)) != 4 {
		t.Errorf("got %v, want four different values", got)
	}
}

func TestNewJavaScriptInEveryRole(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"typescript", "javascript"} {
		for _, role := range []string{"processor", "deserializer", "serializer", "handler"} {
			dir := t.TempDir()
			startAlone(t, dir, "plugin", "new", ".", "--lang", language, "--role", role).ExpectExit(0)
			startAlone(t, dir, "test", ".").ExpectExit(0)
			startAlone(t, dir, "plugin", "build", ".").ExpectExit(0)
			expectText(t, startAlone(t, dir, "plugin", "inspect", "plugin.wasm").ExpectExit(0).Stdout(), "Roles        "+role+"\n")
			expectText(t, harness.ReadFile(t, dir, "sdk", "wasmstreams.d.ts"), "interface Context")
		}
	}
}

func TestTheVisitsExample(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(harness.Root(), "plugins", "examples", "visits")
	startAlone(t, dir, "test", ".").ExpectExit(0)
	run := startAlone(t, dir, "run", "pipeline.yaml", "--drain", "--tail", "visits", "--set", "state.dir="+t.TempDir(), "--set", "bootstrap.servers=embedded")
	expectText(t, run.ExpectExit(0).Stdout(),
		`{"started":"2025-03-01T09:00:00.000Z","seconds":270,"views":2,"landing":"/shoes","campaign":"spring sale"}`,
		`{"started":"2025-03-01T09:01:00.000Z","seconds":0,"views":1,"landing":"/","campaign":null}`)
}
