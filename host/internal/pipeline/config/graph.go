package config

import (
	"cmp"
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
	// streams holds the processors that have been visited.
	streams map[string]stream
	// path holds the processors being visited, children first.
	path   []string
	onPath map[string]bool
}

// stream is what built-in plugins are known to have done to a node's records.
type stream struct {
	// rekeyedBy names a rekey with no repartition after it.
	rekeyedBy string
	// table names a table with no aggregate after it.
	table string
}

// checkGraph finds the mistakes in how nodes connect. They are found here, not
// when the topology is built, so that one run reports them with all the others.
func (c *Config) checkGraph(report *yamlfile.Report) {
	g := graphCheck{
		Config: c, report: report,
		sources: map[string]bool{}, processors: map[string]*Processor{}, streams: map[string]stream{}, onPath: map[string]bool{},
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

// visit checks p once, after its parents, and returns what it emits.
func (g *graphCheck) visit(p *Processor) stream {
	if out, visited := g.streams[p.Name]; visited {
		return out
	}
	g.path, g.onPath[p.Name] = append(g.path, p.Name), true
	in := g.input(label("processor", p.Name), p.From)
	g.path, g.onPath[p.Name] = g.path[:len(g.path)-1], false
	g.streams[p.Name] = g.checkBuiltin(p, in)
	return g.streams[p.Name]
}

// input checks a from list, and returns what arrives through it.
func (g *graphCheck) input(node string, from []Ref) (in stream) {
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
			g.checkOutput(node, parent, output, ref.Pos)
			out := g.visit(parent)
			in = stream{rekeyedBy: cmp.Or(in.rekeyedBy, out.rekeyedBy), table: cmp.Or(in.table, out.table)}
		}
	}
	return in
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

// checkOutput catches an output that would stay silent for ever.
func (g *graphCheck) checkOutput(node string, parent *Processor, output string, pos Position) {
	builtin := g.Plugins[parent.Plugin.Name].Builtin
	if output == "" || builtin == "" || builtin == "jq" {
		return
	}
	if builtin == "table" || builtin == "lookup" || builtin == "rekey" {
		g.report.Addf(pos, "%s: processor %q has no output %q, since %s has only its main one: write from: %[2]s", node, parent.Name, output, builtin)
	} else if output != "late" {
		g.report.Unknown(pos, node+": "+label("processor", parent.Name)+" has no output", output, []string{"late"})
	}
}

// checkBuiltin catches the arrangements that run, but give wrong results.
func (g *graphCheck) checkBuiltin(p *Processor, in stream) (out stream) {
	node, plugin := label("processor", p.Name), g.Plugins[p.Plugin.Name]
	out = in
	if p.Repartition != nil {
		out.rekeyedBy = ""
	}
	switch plugin.Builtin {
	case "", "jq":
		return out
	case "rekey":
		out.rekeyedBy = p.Name
		return out
	case "table":
		out.table = p.Name
	case "aggregate":
		out.table = ""
		if input, _ := p.Config.Over(plugin.Config).Text("input"); in.table != "" && input != "events" {
			g.report.Addf(p.Plugin.Pos, "%s: aggregate adds every update of table %q and never subtracts the value that it replaces: "+
				"read from above the table, or say input: events in config if that is meant", node, in.table)
		}
	}
	if out.rekeyedBy != "" && len(p.Stores) > 0 {
		g.report.Addf(p.Pos, "%s keeps state by key, but %q has changed the keys, so one key would be spread over several tasks: "+
			"add repartition: true, or repartition: false if the input is already partitioned that way", node, out.rekeyedBy)
		out.rekeyedBy = ""
	}
	return out
}
