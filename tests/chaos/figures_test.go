//go:build ci && linux

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
)

// faultCount counts the faults of a kind that were begun, that were seen to happen, and of those, that met an application at work.
type faultCount struct{ Tried, Happened, AtWork int }

// figures are those of one run, or of several.
type figures struct {
	Seeds             []uint64
	Failed            int
	Took              time.Duration
	Inputs            int
	Faults            map[string]faultCount
	Results, Findings map[string]int
}

func (c *campaign) figures() figures {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.model.mu.Lock()
	defer c.model.mu.Unlock()
	f := figures{
		Seeds: []uint64{c.seed}, Inputs: c.model.inputs, Faults: map[string]faultCount{},
		Results: maps.Clone(c.model.results), Findings: maps.Clone(c.model.findings),
	}
	for name, count := range c.counts {
		f.Faults[name] = *count
	}
	return f
}

func (c faultCount) plus(other faultCount) faultCount {
	return faultCount{c.Tried + other.Tried, c.Happened + other.Happened, c.AtWork + other.AtWork}
}

func (f figures) allFaults() (all faultCount) {
	for _, count := range f.Faults {
		all = all.plus(count)
	}
	return all
}

func (f figures) happened() int { return f.allFaults().Happened }

// addTo adds the figures to those in a file, which need not exist, and returns the sum.
func (f figures) addTo(path string) (figures, error) {
	sum := figures{Faults: map[string]faultCount{}, Results: map[string]int{}, Findings: map[string]int{}}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &sum)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, fmt.Errorf("reading the figures in %s: %w", path, err)
	}
	sum.Seeds, sum.Failed, sum.Took, sum.Inputs = append(sum.Seeds, f.Seeds...), sum.Failed+f.Failed, sum.Took+f.Took, sum.Inputs+f.Inputs
	for name, count := range f.Faults {
		sum.Faults[name] = sum.Faults[name].plus(count)
	}
	for kind, count := range f.Results {
		sum.Results[kind] += count
	}
	for finding, count := range f.Findings {
		sum.Findings[finding] += count
	}
	text, err = json.Marshal(sum)
	return sum, errors.Join(err, os.WriteFile(path, text, 0o644))
}

// String gives tables in Markdown.
func (f figures) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Seeds %v, of which %d failed, in %v.\n\n| Fault | Tried | Happened | While at work |\n|---|---|---|---|\n", f.Seeds, f.Failed, f.Took.Round(time.Second))
	line := func(name string, c faultCount) {
		fmt.Fprintf(&b, "| %s%s | %d | %d | %d |\n", strings.ToUpper(name[:1]), name[1:], c.Tried, c.Happened, c.AtWork)
	}
	for _, kind := range faults {
		if count, ok := f.Faults[kind.name]; ok {
			line(kind.name, count)
		}
	}
	line("all", f.allFaults())
	var results int
	var byKind []string
	for _, kind := range slices.Sorted(maps.Keys(f.Results)) {
		results += f.Results[kind]
		byKind = append(byKind, fmt.Sprint(kind, " ", f.Results[kind]))
	}
	fmt.Fprintf(&b, "\n| Input records | Results checked | Lost | Repeated | Wrong |\n|---|---|---|---|---|\n| %d | %d | %d | %d | %d |\n\nResults by kind: %s.\n",
		f.Inputs, results, f.Findings[lost], f.Findings[repeated], f.Findings[wrong], strings.Join(byKind, ", "))
	return b.String()
}
