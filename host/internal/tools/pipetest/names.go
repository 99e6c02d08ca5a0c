package pipetest

import (
	"maps"
	"path"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// checkNames refuses what the pipeline lacks: expecting nothing of a misspelt
// topic would always pass.
func (f *File) checkNames(report *yamlfile.Report) {
	var inputs, outputs, globals []string
	for _, source := range f.Config.Sources {
		inputs = append(inputs, source.Topic.Name)
	}
	for _, global := range f.Config.Globals {
		inputs, globals = append(inputs, global.Topic.Name), append(globals, global.Name)
	}
	for _, sink := range f.Config.Sinks {
		outputs = append(outputs, sink.Topics...)
		if sink.Topic.Name != "" {
			outputs = append(outputs, sink.Topic.Name)
		}
	}
	stores := slices.Sorted(maps.Keys(f.Config.Stores))

	check := func(groups []group, what string, known []string) {
		for _, g := range groups {
			if !slices.ContainsFunc(known, func(pattern string) bool {
				matches, _ := path.Match(pattern, g.Name)
				return matches
			}) {
				report.Unknown(g.Pos, what, g.Name, known)
			}
		}
	}
	for _, c := range f.cases {
		for _, g := range c.given {
			if store, known := f.Config.Stores[g.Name]; !known {
				report.Unknown(g.Pos, "given: the pipeline has no store", g.Name, stores)
			} else if g.version > store.Version {
				report.Addf(g.Pos, "given: store %q has version %d, and the pipeline has version %d: give one that is no higher", g.Name, g.version, store.Version)
			}
		}
		for _, s := range c.steps {
			check(s.send, "send: the pipeline reads no topic", inputs)
			check(s.expect, "expect: the pipeline writes no topic", outputs)
			check(s.stores, "stores: the pipeline has no store", stores)
			check(s.globals, "globals: the pipeline has no global", globals)
		}
	}
}
