package cli

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// exampleCases lists the examples' files of test cases, by whether Go alone can run them.
func exampleCases(t *testing.T, onlyGo bool) (files []string) {
	pipelines, err := filepath.Glob(filepath.Join(harness.Root(), "plugins", "examples", "*", "pipeline.yaml"))
	harness.Check(t, err)
	for _, pipeline := range pipelines {
		dir, needsMore := filepath.Dir(pipeline), false
		for _, source := range []string{"Cargo.toml", "plugin.c", "index.ts", "requirements.txt"} {
			_, err := os.Stat(filepath.Join(dir, source))
			needsMore = needsMore || err == nil
		}
		if needsMore != onlyGo {
			files = append(files, filepath.Join(dir, "pipeline.test.yaml"))
		}
	}
	return files
}

func passCases(t *testing.T, files ...string) {
	harness.Run(t, t.TempDir(), append([]string{"test"}, files...)...).ExpectExit(0)
}

func scaffold(t *testing.T, args ...string) (cases string) {
	dir := t.TempDir()
	harness.Run(t, dir, args...).ExpectExit(0)
	return filepath.Join(dir, "pipeline.test.yaml")
}

func TestShippedCasesPass(t *testing.T) {
	t.Parallel()
	passCases(t, append(exampleCases(t, true), filepath.Join(harness.Root(), "config.example.test.yaml"),
		scaffold(t, "init", "."), scaffold(t, "plugin", "new", ".", "--lang", "go"))...)
}

const countsPipeline = `settings: {application.id: a, bootstrap.servers: embedded}
topics: {in: {partitions: 2}}
globals: {names: {topic: names}}
sources:
  in: {topic: in, key: int64, value: json, on_error: dead-letter}
  strict: {topic: strict, value: json}
processors:
  counts: {from: in, plugin: aggregate, stores: [counts], config: {fields: {n: count}}}
  minutes: {from: in, plugin: aggregate, stores: [minutes], config: {fields: {n: count}, window: {size: 1m}, emit: final, idle: 1m}}
sinks:
  out: {from: counts, topic: out, key: int64, value: json}
  minutes: {from: minutes, topic: minutes, value: json}
  copy: {from: strict, topic: copy, value: json}
`

func runCases(t *testing.T, cases string, flags ...string) *harness.Process {
	dir := filepath.Join(t.TempDir(), "mes données")
	harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), countsPipeline)
	harness.WriteFile(t, filepath.Join(dir, "t.yaml"), cases)
	return harness.Run(t, dir, append([]string{"test", "t.yaml"}, flags...)...)
}

const passingCases = `x-record: &record {key: 7, value: {}, partition: 1}
tests:
  - name: every kind of step, with accents é
    start: 60000
    steps:
      - send:
          names: [{key: k, value: some text}]
          in: [*record, {<<: *record, timestamp: "1970-01-01T00:01:30Z", headers: {h: [x, y]}}, {key: 7, base64: /w==}]
          strict: [{value: {b: 1.50, a: 18446744073709551617}}, {value: null}]
        expect:
          out: [{key: 7, value: {n: 1}, timestamp: 60000}, {raw: '{"n":2}', headers: {h: [x, y]}}]
          minutes: []
          copy: [{key: null, value: {a: 18446744073709551617, b: 1.5}}, {value: null}]
        dead_letters: [{base64: /w==, error: byte 0}]
        stores: {counts: {7: {n: 2, $timestamp: 90000}}}
        globals: {names: {k: some text}}
      - restart: true
        advance: 1m
        expect: {out: [], minutes: [{value: {n: 2, window_start: 60000, window_end: 120000}}]}
      - send: {strict: [{raw: "{"}]}
        fails: plugin json failed
`

func TestCaseFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	inUTF16 := func(order binary.AppendByteOrder) (text []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + passingCases)) {
			text = order.AppendUint16(text, unit)
		}
		return text
	}
	dir := filepath.Join(t.TempDir(), "mes données")
	harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), countsPipeline)
	var files []string
	for name, text := range map[string]string{
		"plain":           passingCases,
		"byte-order mark": "\ufeff" + passingCases,
		"UTF-16LE":        string(inUTF16(binary.LittleEndian)),
		"UTF-16BE":        string(inUTF16(binary.BigEndian)),
		"CRLF":            strings.ReplaceAll(passingCases, "\n", "\r\n"),
		"blank lines":     "\n" + strings.ReplaceAll(passingCases, "\n", "\n\n"),
		"no last newline": strings.TrimSpace(passingCases),
		"quoted":          strings.NewReplacer(" start: 60000", ` start: "60000"`, "true", `"true"`, "key: 7", `key: "7"`, "partition: 1", `partition: "1"`).Replace(passingCases),
	} {
		files = append(files, harness.WriteFile(t, filepath.Join(dir, name+".yaml"), text))
	}
	passCases(t, files...)
}

func TestEveryExpectationCanFail(t *testing.T) {
	t.Parallel()
	head, test, _ := strings.Cut(passingCases, "tests:\n")
	changes := [][2]string{
		{"{key: 7, value: {n: 1}", "{key: 8, value: {n: 1}"},
		{"value: {n: 1}", `value: {n: "1"}`},
		{"value: {n: 1}", "value: {n: 1, more: null}"},
		{"timestamp: 60000}", "timestamp: 60001}"},
		{"timestamp: 60000}", "partition: 1}"},
		{`'{"n":2}'`, `'{"n": 2}'`},
		{"headers: {h: [x, y]}}]", "headers: {h: [y, x]}}]"},
		{"minutes: []", "minutes: [{}]"},
		{"key: null", `key: ""`},
		{"{a: 18446744073709551617", "{a: 18446744073709551616"},
		{"b: 1.5}}, {value: null}", "b: 1.5}}"},
		{"b: 1.5}}, {value: null}", `b: 1.5}}, {value: ""}`},
		{"error: byte 0", "error: byte 1"},
		{"dead_letters: [{base64: /w==, error: byte 0}]", ""},
		{"{7: {n: 2, $timestamp: 90000}}", "{}"},
		{"{k: some text}", "{k: other text}"},
		{"advance: 1m", "advance: 59s"},
		{"fails: plugin json failed", ""},
		{"fails: plugin json failed", "fails: plugin avro failed"},
		{`raw: "{"`, `raw: "{}"`},
	}
	cases := head + "tests:\n" + test
	for _, change := range changes {
		cases += strings.Replace(test, change[0], change[1], 1)
	}
	var report struct {
		Passed, Failed int
		Tests          []struct{ Passed bool }
	}
	harness.Check(t, json.Unmarshal([]byte(runCases(t, cases, "--json").ExpectExit(1).Stdout()), &report))
	if report.Passed != 1 || report.Failed != len(changes) {
		t.Errorf("%d passed and %d failed", report.Passed, report.Failed)
	}
	for i, change := range changes {
		if report.Tests[i+1].Passed {
			t.Errorf("it passes with %q in place of %q", change[1], change[0])
		}
	}
}

func TestAFailureShowsADiff(t *testing.T) {
	t.Parallel()
	got := runCases(t, `tests:
  - name: copies
    steps:
      - send:
          strict: [{value: 1}, {value: 2}, {value: 3}, {value: 4}, {key: k, value: {a: 5}}, {value: 6}, {value: 7}]
        expect:
          copy:
            [{value: 1}, {value: 2}, {value: 3}, {value: 4},
             {key: k, value: {a: 50}}, {value: 6}]
`).ExpectExit(1).Stdout()
	const want = `FAIL  t.yaml: copies
  t.yaml:9:14: topic copy differs (- expected, + actual)
      … 2 more as expected
      {key: null, value: 3}
      {key: null, value: 4}
    - {key: "k", value: {"a":50}}
    + {key: "k", value: {"a":5}}
      {key: null, value: 6}
    + {key: null, value: 7}
0 passed, 1 failed
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestMistakesInCasesAreLocated(t *testing.T) {
	t.Parallel()
	runCases(t, `tests:
  - name: misspelt
    steps:
      - send: {inn: [{value: 1, timestamp: today}]}
        expect: {outt: []}
        stores: {count: {}}
        advanse: 1m
  - name: checks nothing
    steps:
      - send: {in: [{key: 1}]}
`).ExpectExit(2,
		`t.yaml:4:16: send: the pipeline reads no topic "inn" (did you mean "in"?)`, "t.yaml:4:44:", `t.yaml:5:18: expect: the pipeline writes no topic "outt"`,
		`t.yaml:6:18: stores: the pipeline has no store "count"`, `t.yaml:7:9:`, "check nothing", "has a record with no value")
	runCases(t, "tests: [{name: a, steps: [{send: {in: [{key: x, value: 1}]}, expect: {out: []}}]}]").
		ExpectExit(2, "t.yaml:1:40: the key does not fit the format of topic in")
	runCases(t, countsPipeline).ExpectExit(2, "this is a pipeline")
	runCases(t, "").ExpectExit(2, "tests is required")
}

func TestNullIsNotTakenForNoBytes(t *testing.T) {
	t.Parallel()
	dir := embeddedProject(t)
	harness.WriteFile(t, filepath.Join(dir, "p.test.yaml"),
		"pipeline: p.yaml\ntests: [{name: a, steps: [{send: {in: [{raw: null}]}, expect: {out: [{base64: null}]}}]}]")
	harness.Run(t, dir, "test").ExpectExit(2, "raw is null", "base64 is null", "value: null for a tombstone")
}

func TestFoldersAreSearchedForCases(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, project := range []string{".", "a/b", ".hidden", "node_modules/c", "a/target"} {
		harness.WriteFile(t, filepath.Join(dir, project, "pipeline.yaml"), embeddedPipeline)
		harness.WriteFile(t, filepath.Join(dir, project, "p.test.yaml"),
			"tests: [{name: copies, steps: [{send: {in: [{raw: x}]}, expect: {out: [{raw: x}]}}]}]")
	}
	for _, test := range []struct {
		args []string
		want string
	}{
		{[]string{"test"}, "ok    a/b/p.test.yaml: copies\nok    p.test.yaml: copies\n2 passed, 0 failed\n"},
		{[]string{"test", ".hidden", "a"}, "ok    .hidden/p.test.yaml: copies\nok    a/b/p.test.yaml: copies\n2 passed, 0 failed\n"},
	} {
		if got := harness.Run(t, dir, test.args...).ExpectExit(0).Stdout(); got != test.want {
			t.Errorf("%s printed\n%s\nwant\n%s", test.args, got, test.want)
		}
	}
}
