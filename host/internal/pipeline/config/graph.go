package config

import (
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// SplitFrom splits an entry of a from list. The output is empty for the main one.
func SplitFrom(from string) (node, output string) {
	node, output, _ = strings.Cut(from, ".")
	return node, output
}

// graphCheck follows the from lists.
type graphCheck struct {
	*Config
	report     *yamlfile.Report
	names      []string
	sources    map[string]bool
	processors map[string]*Processor
	visited    map[string]bool
	// path holds the processors being visited, children first.
	path   []string
	onPath map[string]bool
}

// checkGraph finds from lists that name nothing, or lead round in a cycle.
func (c *Config) checkGraph(report *yamlfile.Report) {
	g := graphCheck{
		Config: c, report: report,
		sources: map[string]bool{}, processors: map[string]*Processor{}, visited: map[string]bool{}, onPath: map[string]bool{},
	}
	for _, s := range c.Sources {
		g.sources[s.Name] = true
		g.names = append(g.names, s.Name)
	}
	for i, p := range c.Processors {
		if g.sources[p.Name] {
			report.Addf(p.Pos, "%s: a source has this name too, and from could mean either: rename one", label("processor", p.Name))
			continue
		}
		g.processors[p.Name] = &c.Processors[i]
		g.names = append(g.names, p.Name)
	}
	for i := range c.Processors {
		g.visit(&c.Processors[i])
	}
	for _, s := range c.Sinks {
		g.input(label("sink", s.Name), s.From)
	}
}

// visit checks p once, after its parents.
func (g *graphCheck) visit(p *Processor) {
	if g.visited[p.Name] {
		return
	}
	g.path, g.onPath[p.Name] = append(g.path, p.Name), true
	g.input(label("processor", p.Name), p.From)
	g.path, g.onPath[p.Name], g.visited[p.Name] = g.path[:len(g.path)-1], false, true
}

// input checks a from list.
func (g *graphCheck) input(node string, from []Ref) {
	for _, ref := range from {
		name, output := SplitFrom(ref.Name)
		parent := g.processors[name]
		switch {
		case strings.HasSuffix(ref.Name, "."):
			g.report.Addf(ref.Pos, "%s: %q ends in a dot: write NODE or NODE.OUTPUT", node, ref.Name)
		case g.sources[name] && output != "":
			g.report.Addf(ref.Pos, "%s: source %q has no output %q, since only processors have named outputs: write from: %[2]s", node, name, output)
		case g.sources[name]:
		case parent == nil:
			g.unknownParent(node, name, ref.Pos)
		case g.onPath[name]:
			cycle := append(slices.Clone(g.path[slices.Index(g.path, name):]), name)
			slices.Reverse(cycle)
			g.report.Addf(ref.Pos, "%s: records would go round in a cycle (%s): remove a link, or loop through a sink and a source of one topic",
				node, strings.Join(cycle, " -> "))
		default:
			g.visit(parent)
		}
	}
}

func (g *graphCheck) unknownParent(node, name string, pos Position) {
	switch {
	case slices.ContainsFunc(g.Globals, func(global Global) bool { return global.Name == name }):
		g.report.Addf(pos, "%s: global %q sends no records: list it under a processor's globals to read it", node, name)
	case slices.ContainsFunc(g.Sinks, func(sink Sink) bool { return sink.Name == name }):
		g.report.Addf(pos, "%s: sink %q sends no records: name the source or processor that feeds it", node, name)
	default:
		g.report.Unknown(pos, node+": unknown source or processor", name, g.names)
	}
}
