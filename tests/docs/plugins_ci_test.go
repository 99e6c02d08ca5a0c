//go:build ci

package docs

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

const (
	filterPipeline = `
settings: {application.id: a, bootstrap.servers: embedded}
plugins: {large: {source: .}}
sources: {in: {topic: in, value: json}}
processors: {large: {from: in, plugin: large, config: {minimum: 10}}}
sinks: {out: {from: large, topic: out, value: json}}
`
	filterCases = `
tests:
  - name: keeps large orders
    steps:
      - send: {in: [{value: {amount: 9.5}}, {value: {amount: 12.5}}]}
        expect: {out: [{value: {amount: 12.5}}]}
`
)

// The page's first block in each language is the same whole plugin.
func TestThePluginInEachLanguageWorks(t *testing.T) {
	guide, err := readPage("docs/sdks.md")
	harness.Check(t, err)
	blocks := guide.blocks()
	for _, language := range []struct{ name, label, file string }{
		{"go", "go", "main.go"}, {"rust", "rust", "src/lib.rs"}, {"c", "c", "plugin.c"}, {"assemblyscript", "ts", "index.ts"},
		{"zig", "zig", "plugin.zig"},
	} {
		t.Run(language.name, func(t *testing.T) {
			first := slices.IndexFunc(blocks, func(b block) bool { return b.language == language.label })
			if first < 0 {
				t.Fatal("the page has no such block")
			}
			dir := t.TempDir()
			harness.Run(t, dir, "plugin", "new", ".", "--lang", language.name).ExpectExit(0)
			harness.WriteFile(t, filepath.Join(dir, language.file), blocks[first].text)
			harness.WriteFile(t, filepath.Join(dir, "pipeline.yaml"), filterPipeline)
			harness.WriteFile(t, filepath.Join(dir, "pipeline.test.yaml"), filterCases)
			if p := harness.Run(t, dir, "test"); p.Wait() != 0 {
				t.Errorf("%s:\n%s", blocks[first].place, p.Stdout())
			}
		})
	}
}
