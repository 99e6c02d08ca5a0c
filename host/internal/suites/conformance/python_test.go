package conformance

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// pythonScript loads a folder with this main.py, and other files as pairs of a path and its content.
func pythonScript(t *testing.T, main string, others ...string) guest {
	t.Helper()
	// Holding one version keeps the engine compiled.
	load(t, "python", "testdata/python")
	dir := t.TempDir()
	harness.WriteFile(t, filepath.Join(dir, "main.py"), main)
	for i := 0; i < len(others); i += 2 {
		harness.WriteFile(t, filepath.Join(dir, others[i]), others[i+1])
	}
	logs.take()
	return guest{T: t, sdk: sdk{name: "python"}, version: must(compile("python", must(toolchain.Build(t.Context(), dir))))}
}

// A pythonLine has r, ctx and v, the record's value. What it returns is emitted.
// Want is that as JSON, or else "!" and a part of the failure, which must name the line.
type pythonLine struct{ input, code, want string }

func checkPython(t *testing.T, lines []pythonLine, others ...string) {
	var main strings.Builder
	for i, line := range lines {
		fmt.Fprintf(&main, "def line%d(r, ctx, v): %s\n", i, line.code)
	}
	main.WriteString(`
import functools
from decimal import Decimal
kept = []
def deep(n): return n and 1 + deep(n - 1)
@functools.cache
def cached(n): return n and 1 + cached(n - 1)
def process(r, ctx):
    value = globals()["line" + r.key](r, ctx, r.value)
    if value is not None: ctx.emit(value=value)
`)
	n := pythonScript(t, main.String(), others...).processor("")
	for i, line := range lines {
		got := n.send(doc(line.input).key(fmt.Sprint(i)))
		if len(got) != 1 {
			t.Fatalf("%s: got %d entries", line.code, len(got))
		}
		result := string(record(got[0]).shown())
		message, fails := strings.CutPrefix(line.want, "!")
		failedThere := strings.HasPrefix(result, fmt.Sprintf("main.py:%d: ", i+1)) && strings.Contains(result, message)
		if fails && !failedThere || !fails && result != line.want {
			t.Errorf("line %d: %s\n got %s\nwant %s", i+1, line.code, result, line.want)
		}
	}
}

func TestPythonKeepsValuesExact(t *testing.T) {
	const awkward = `{"id":9007199254740993,"max":18446744073709551615,"huge":-123456789012345678901234567890,"price":1.50,` +
		`"long":0.12345678901234567890123,"far":1e400,"tiny":1e-400,"list":[1.0,1,1.5,0.10000000000000001]`
	checkPython(t, []pythonLine{
		{awkward + "}", `v["n"] = 1; ctx.emit(r)`, awkward + `,"n":1}`},
		{awkward + "}", `import copy; return copy.deepcopy(v)`, awkward + "}"},
		{awkward + "}", `return [type(v) is dict, v["id"] + 1, v["huge"] - 1, v["price"] * 1.5, str(v["price"])]`,
			`[true,9007199254740994,-123456789012345678901234567891,2.25,"1.50"]`},
		{`1234567890123456789012345678901234.50`, `return [v + 1, 2 * v, v - 0.25, -v, v / 2, round(v, 1)]`,
			`[1234567890123456789012345678901235.50,2469135780246913578024691357802469.00,1234567890123456789012345678901234.25,` +
				`-1234567890123456789012345678901234.50,617283945061728394506172839450617.25,1234567890123456789012345678901234.5]`},
		{`1234567890123456789012345678901234.50`, `return [v.normalize(), v.scaleb(-18), v.fma(2, 1), v.max(0), v.copy_abs() + 1, v.quantize(Decimal(1)) + 1]`,
			`[1234567890123456789012345678901234.5,1234567890123456.78901234567890123450,2469135780246913578024691357802470.00,` +
				`1234567890123456789012345678901234.50,1234567890123456789012345678901235.50,1234567890123456789012345678901235]`},
		{`1234567890123456789012345678901234.50`, `return [*divmod(v, 10**33), (v * v).sqrt() == v]`, `[1,234567890123456789012345678901234.50,true]`},
		{`0.10`, `s = ctx.store("notes"); s.put("d", Decimal(str(v))); return s.get("d") + Decimal("0.2")`, `0.30`},
		{`0`, `s = ctx.store("notes"); s.put("d", Decimal(1) / 3); return s.get("d") * Decimal("0.9")`, `0.3000000000000000000000000000`},
		{`0.12345678901234567890123`, `return len(functools.reduce(lambda x, _: x * 0.9 + 1, range(200), v).as_tuple().digits)`, `100`},
		{`[1.50,2.50]`, `import json, statistics; return [json.dumps(v), statistics.mean(v)]`, `["[1.5, 2.5]",2]`},
		{`1e999999999999999999`, `return v + 1`, `!TypeError`},
		{`0`, `import collections; return [collections.Counter("aab"), {1: (2, 3)}]`, `[{"a":2,"b":1},{"1":[2,3]}]`},
		{`0`, `ctx.emit(value={"1": 0, 1: 0})`, `!both as a str and as an int`},
		{`0`, `import datetime; ctx.emit(value=datetime.date.min)`, `!cannot hold a date: call its isoformat()`},
		{`{}`, `v["v"] = v; ctx.emit(r)`, `!contains itself`},
		{`0`, `r.headers = {"h": "kept"}; kept.extend([r, ctx.store("notes").scan()]); return 0`, `0`},
		{`"a later frame"`, `return [kept[0].topic, kept[0].header("h").decode()]`, `["orders","kept"]`},
		{`0`, `next(kept[1])`, `!a scan lasts only for the record`},
		{`0`, `s = ctx.store("notes"); [s.put(k, 1) for k in ("a", "b", "b/1", "b/2", "c")]; return dict(s.scan(prefix="b/", reverse=True))`, `{"b/2":1,"b/1":1}`},
		{`0`, `ctx.store("notes").get(None)`, `!key cannot be None`},
		{`0`, `ctx.emit({"n": 1})`, `!ctx.emit(key=k, value=v)`},
	})
}

func TestPythonHasItsStandardLibrary(t *testing.T) {
	checkPython(t, []pythonLine{
		{`"a1b22"`, `import re; return re.findall(r"\d+", v)`, `["1","22"]`},
		{`4118097600`, `import datetime, zoneinfo; return datetime.datetime.fromtimestamp(v, zoneinfo.ZoneInfo("Europe/Berlin")).strftime("%F %R %Z")`, `"2100-07-01 06:00 CEST"`},
		{`"2025-01-31"`, `import datetime; return datetime.datetime.strptime(v, "%Y-%m-%d").timestamp()`, `1738281600`},
		{`"abc"`, `import hashlib; return [hashlib.new(name, v.encode()).hexdigest()[:8] for name in ("md5", "sha1", "sha256")]`, `["90015098","a9993e36","ba7816bf"]`},
		{`"a,\"b,c\""`, `import csv; return next(csv.reader([v]))`, `["a","b,c"]`},
		{`"é"`, `import gzip; return gzip.decompress(gzip.compress(v.encode("cp1252"))).hex()`, `"e9"`},
		{`"<a>"`, `from xml.sax.saxutils import escape; return escape(v)`, `"&lt;a&gt;"`},
		{`0`, `import sysconfig, types; return [types.CapsuleType.__name__, sysconfig.get_config_var("CC")]`, `["PyCapsule",null]`},
		{`1000`, `return [deep(v), cached(v)]`, `[1000,1000]`},
		{`0`, `import json; json.loads("{")`, `!JSONDecodeError`},
		{`0`, `open("notes.txt")`, `!a script has no files`},
		{`0`, `import pathlib; pathlib.Path("notes.txt").write_text("")`, `!a script has no files`},
		{`0`, `import socket`, `!cannot use the network`},
		{`0`, `import urllib.request`, `!cannot use the network`},
	})
}

func TestPythonImportsPackages(t *testing.T) {
	checkPython(t, []pythonLine{
		{`0`, `import helper, rules.eu; return [helper.NAME, rules.eu.VAT]`, `["inner",19]`},
		{`0`, `import pure, importlib.resources as res, importlib.metadata as meta; return [pure.DATA, res.files(pure).joinpath("d.txt").read_text(), meta.version("Pure")]`, `["data","data","1.2"]`},
		{`0`, `import pure; pure.fail()`, `!ZeroDivisionError`},
		{`0`, `import fast`, `!fast._core is native code`},
		{`0`, `import absent`, `!pip install --target packages`},
	},
		"helper.py", "from inner import NAME",
		".venv/lib/python3.13/site-packages/inner.py", "NAME = 'inner'",
		"rules/eu.py", "VAT = 19",
		"packages/pure/__init__.py", "import os\nDATA = open(os.path.join(os.path.dirname(os.path.abspath(__file__)), 'd.txt')).read()\ndef fail(): 1 / 0",
		"packages/pure/d.txt", "data",
		"packages/pure-1.2.dist-info/RECORD", "pure/__init__.py,,\n",
		"packages/pure-1.2.dist-info/METADATA", "Name: pure\nVersion: 1.2\n",
		"packages/fast/__init__.py", "from . import _core",
		"packages/fast/_core/__init__.pyi", "",
		"packages/fast/_core.cpython-313-x86_64-linux-gnu.so", "\x7fELF",
	)
}

func TestPythonNamesASyntaxError(t *testing.T) {
	g := pythonScript(t, "import helper\ndef process(record, ctx): pass", "helper.py", "x = 1\nif x\n")
	if got := g.refusal(g.setup(abi.RoleProcessor, "")).Message; !strings.Contains(got, "helper.py:2: SyntaxError: expected ':'") {
		t.Errorf("got %q", got)
	}
}

func TestPythonLosesNothingToASlip(t *testing.T) {
	g := pythonScript(t, "def process(record, ctx):\n    yield record\ndef migrate(entry, ctx):\n    entry.value['n'] = 1")
	g.expect(g.processor("").send(doc("{}")), failure("main.py:1: TypeError: process returned a generator"))
	g.expect(g.start(g.setup(abi.RoleMigration, "")).send(doc("{}").key("k")), failure("main.py:3: TypeError: migrate returned None"))
}

func TestPythonFormatsGiveATombstoneOnlyOnPurpose(t *testing.T) {
	g := pythonScript(t, `from wasmstreams import DELETE
def deserialize(data, ctx):
    if data == b"gone": return DELETE
def serialize(value, ctx):
    if value == b"gone": return DELETE`)
	for role, want := range map[abi.Role]string{
		abi.RoleDeserializer: "main.py:2: TypeError: deserialize returned None",
		abi.RoleSerializer:   "main.py:4: TypeError: serialize returned None",
	} {
		n := g.start(g.setup(role, ""))
		g.expect(n.send(raw("other")), failure(want))
		if got := n.send(raw("gone")); len(got) != 1 || got[0].Status != abi.StatusResult || got[0].Kind != abi.KindNull {
			t.Errorf("%s: got %v, want a tombstone", role, got)
		}
	}
}

func TestPythonLimitsNameTheLine(t *testing.T) {
	g := pythonScript(t, `import re
def process(record, ctx):
    if record.key == "loop":
        while True: pass
    if record.key == "pattern": re.match("(a+)+b", "a" * 99)
    if record.key == "memory": bytes(300 << 20)
    if record.key == "recursion": process(record, ctx)
    ctx.emit(record)`)
	limits := config.DefaultLimits()
	limits.Time = 2 * time.Second
	g.version = must(loader.Compile(config.Plugin{Ref: config.Ref{Name: "python"}, Limits: limits}, g.version.Wasm))
	n := g.processor("")
	for key, want := range map[string]string{"loop": "timeout main.py:4: ", "pattern": "timeout main.py:5: ", "memory": "limit main.py:6: out of memory"} {
		_, err := n.try(frameOf(raw("").key(key)))
		kind, message, _ := strings.Cut(want, " ")
		if fault, ok := errors.AsType[*plugin.Fault](err); !ok || string(fault.Kind) != kind || !strings.Contains(fault.Message, message) {
			t.Errorf("%s: got %#v, want %s", key, err, want)
		}
	}
	n.expect(n.send(raw("").key("recursion")), failure("main.py:7: RecursionError"))
	n.expect(n.send(raw("after")), raw("after"))
}

func TestPythonPrintsAndDrawsItsOwnRandomNumbers(t *testing.T) {
	g := pythonScript(t, "import random\ndef process(record, ctx):\n    print('saw', record.value)\n    ctx.emit(value=random.getrandbits(128))")
	first, second := record(g.processor("").send(doc(`{"a":1.50}`))[0]), record(g.processor("").send(doc("2"))[0])
	if first.Status != abi.StatusResult || first.matches(second) {
		t.Errorf("two instances gave %v and %v", first, second)
	}
	if lines := logs.take(); len(lines) != 2 || !strings.Contains(lines[0], `"saw {'a': 1.50}"`) {
		t.Errorf("got the log %q", lines)
	}
}
