package main

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAVerdictGoesByTheWorstFigureAndNeedsThemAll(t *testing.T) {
	for _, c := range []struct {
		target  target
		figures []float64
		want    string
	}{
		{target{least: 2}, []float64{3, 2}, "met"},
		{target{least: 2}, []float64{3, 1.9, 4}, "**missed**"},
		{target{most: 0.5}, []float64{0.5, 0.1}, "met"},
		{target{most: 0.5}, []float64{0.1, 0.6, 0.2}, "**missed**"},
		{target{least: 2}, []float64{3, math.NaN()}, "**not all measured**"},
		{target{least: 2}, []float64{math.NaN(), 1, math.NaN()}, "**missed**"},
	} {
		for _, value := range c.figures {
			c.target.figures = append(c.target.figures, labelled{value: value})
		}
		if got := c.target.verdict(); got != c.want {
			t.Errorf("%+v: %s, want %s", c.target, got, c.want)
		}
	}
}

func TestARunResumesOnlyWithTheSameOrigin(t *testing.T) {
	path, first := filepath.Join(t.TempDir(), "results.json"), origin{Commit: "aaa", Binary: "111", conditions: conditions{Scale: 1}}
	started := must(loadResults(path, first))
	started.Rows["start"] = &row{Figures: map[string]samples{"builtin/cold": {1, 9, 2}}}
	check(started.save(path))

	if got := must(loadResults(path, first)).row("start").figure("builtin/cold"); got != 2 {
		t.Errorf("the median came back as %v, want 2", got)
	}
	for _, other := range []origin{
		{Commit: "bbb", Binary: "111", conditions: conditions{Scale: 1}},
		{Commit: "aaa", Binary: "222", conditions: conditions{Scale: 1}},
		{Commit: "aaa", Binary: "111", conditions: conditions{Scale: 0.5}},
	} {
		if _, err := loadResults(path, other); err == nil || !strings.Contains(err.Error(), "from another run") {
			t.Errorf("%+v: %v, want a refusal", other, err)
		}
	}
}

func TestPublishingShowsLossesAndKeepsTheRestOfThePages(t *testing.T) {
	root := t.TempDir()
	check(os.Mkdir(filepath.Join(root, "docs"), 0o755))
	read := func(root, name string) string { return string(must(os.ReadFile(filepath.Join(root, name)))) }
	for _, name := range []string{"README.md", "docs/performance.md"} {
		writeFile(filepath.Join(root, name), read("../..", name))
	}
	page{&results{Origin: origin{conditions: conditions{Scale: 1, Rounds: 1}}, Rows: map[string]*row{
		"throughput/join": {Figures: map[string]samples{"builtin/perCPU": {30_000}, "rocksdb/perCPU": {20_000}, "memory/perCPU": {60_000}}},
		"nexmark/q5":      {Failure: "the results differ"},
	}}}.publish(root)

	for name, texts := range map[string][]string{
		"docs/performance.md": {
			"| Join of streams | 30 | 20 | **1.50** | 60 | **0.50** |",
			"| at least 1.25 | 0.50 | Join of streams | **missed** |",
			"have no figures:** `nexmark/q5`",
			"## Deployments",
		},
		"docs/performance.svg": {`fill="#c0392b"`, "0.50×"},
		"README.md":            {"## Limits", "wasmstreams meets 0 of", "## What it looks like"},
	} {
		for _, text := range texts {
			if !strings.Contains(read(root, name), text) {
				t.Errorf("%s lacks %q", name, text)
			}
		}
	}
}
