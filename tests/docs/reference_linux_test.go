package docs

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

// A reference page is not followed from top to bottom: each example stands
// alone. So these tests supply what it takes for granted, and then run it.

func blocksIn(t *testing.T, path, language string) []block {
	t.Helper()
	p, err := readPage(path)
	harness.Check(t, err)
	blocks := slices.DeleteFunc(p.blocks(), func(b block) bool { return b.language != language })
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", path, language)
	}
	return blocks
}

// try runs commands that must succeed, and returns what they print. It leaves
// them running if they ask for a terminal of their own.
func (r *reader) try(script string) string {
	r.t.Helper()
	r.t.Log(script)
	script = r.freePorts.Replace(script)
	if strings.HasPrefix(script, "# In a terminal of its own") {
		r.openTerminal(script)
		return ""
	}
	return r.run(script).ExpectExit(0).Stdout()
}

// waitFor repeats a command until it succeeds.
func (r *reader) waitFor(command string) {
	r.t.Helper()
	harness.Eventually(r.t, func() error {
		if p := r.run(r.freePorts.Replace(command) + "\n"); p.Wait() != 0 {
			return fmt.Errorf("%s: %s", command, p.Log())
		}
		return nil
	})
}

func (r *reader) save(name, text string) {
	harness.WriteFile(r.t, r.home+"/"+name, text)
}

func newShop(t *testing.T) *reader {
	r := newReader(t)
	harness.Check(t, os.CopyFS(r.home, os.DirFS("testdata/reference")))
	r.try("export API_ADDRESS=127.0.0.1:8484 WASMSTREAMS_API_TOKEN=a-token-for-the-examples\n")
	return r
}

func expectText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, got)
		}
	}
}

var needsAnInstance = regexp.MustCompile(`wasmstreams (plugin swap|deploy|status|get|group) `)

func TestExamplesOfCommandsOnAStoppedApplication(t *testing.T) {
	t.Parallel()
	r := newShop(t)
	var printed string
	for _, b := range blocksIn(t, "docs/commands.md", "sh") {
		if !needsAnInstance.MatchString(b.text) {
			printed += r.try(b.text)
		}
	}
	// The seed has one order, and the example of produce adds it again.
	expectText(t, printed, "1 passed", `"key":"US","value":{"orders":1}`, `{"key":"US","value":{"orders":2,`)
}

func TestExamplesOfCommandsOnARunningApplication(t *testing.T) {
	t.Parallel()
	r := newShop(t)
	r.try(`sed 's/ctx.emit/record.value.seen = true; ctx.emit/' enrich.js >enrich-v2.js
sed 's/orders: count/orders: count, revenue: sum(amount)/' pipeline.yaml >next.yaml
`)
	r.try("# In a terminal of its own\nwasmstreams run pipeline.yaml\n")
	r.waitFor("wasmstreams get pipeline.yaml totals US")
	var printed string
	for _, b := range blocksIn(t, "docs/commands.md", "sh") {
		switch {
		case strings.Contains(b.text, "group history"):
			// As the page says, the embedded broker keeps no history. tests/group reads Kafka's.
			r.run(b.text).ExpectExit(1, "__consumer_offsets")
		case needsAnInstance.MatchString(b.text):
			printed += r.try(b.text)
		}
	}
	expectText(t, printed, `{"key":"US","value":{"orders":1,`, "shop-totals-repartition")
}

func TestExampleOfCSV(t *testing.T) {
	t.Parallel()
	r := newShop(t)
	r.save("pipeline.yaml", blocksIn(t, "docs/csv.md", "yaml")[0].text)
	for _, b := range blocksIn(t, "docs/csv.md", "sh") {
		r.try(b.text)
	}
	expectText(t, r.try("cat revenue.csv\n"), "$key,revenue", "US,3.75")
}

// tryCountingScript runs the script with which a page begins, and expects the failure when it gets a tombstone.
func tryCountingScript(r *reader, path, language, file, failure string) {
	r.save(file, blocksIn(r.t, path, language)[0].text)
	r.save("pipeline.yaml", strings.ReplaceAll(blocksIn(r.t, "docs/scripts.md", "yaml")[0].text, "count.ts", file)+`
settings: {application.id: a, bootstrap.servers: embedded}
sources: {clicks: {topic: clicks, value: json}}
sinks: {out: {from: counted, topic: out, value: json}}
`)
	r.save("pipeline.test.yaml", `
tests:
  - name: counts
    steps:
      - send: {clicks: [{key: a, value: {}}, {key: a, value: {}}]}
        expect: {out: [{value: {n: 1}}, {value: {n: 2}}]}
      - send: {clicks: [{key: a, value: null}]}
        fails: "`+failure+`"
`)
	expectText(r.t, r.try("wasmstreams test pipeline.test.yaml\n"), "1 passed")
}

func TestExamplesOfScripts(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	tryCountingScript(r, "docs/scripts.md", "ts", "count.ts", strings.TrimSpace(blocksIn(t, "docs/scripts.md", "text")[0].text))
	for _, b := range blocksIn(t, "docs/scripts.md", "sh") {
		r.try(b.text)
	}
	r.terminals[0].WaitForStdout(`"topic":"output"`)
}
