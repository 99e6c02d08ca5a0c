package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// edgeType is what the planner knows of the records on an edge.
type edgeType struct {
	// table is the node that gives the table whose updates these records are, or nil for events.
	table *Node
	// movedBy is a node after which records may not be in the partitions of their keys, or nil.
	movedBy *Node
	// scatteredBy is a node whose Route has spread the records of one key over several partitions. reorderedBy is a
	// node whose Route may have changed their order. addedFor is a node whose repartition the planner is adding for the
	// first time. Each may be nil.
	scatteredBy, reorderedBy, addedFor *Node
	// keyPath is the field of the value that the key is known to equal, or nil.
	keyPath *Route
	// topics are those that the records were last read from.
	topics []string
	rows   rowType
}

// nodeTypes is what a node takes and gives.
type nodeTypes struct{ in, out edgeType }

// typeEdges follows the records from the sources on, decides where they are
// repartitioned, and reports the arrangements that would give wrong results.
func (b *builder) typeEdges() {
	types := b.types
	for _, node := range ancestorsFirst(b.nodes, b.fromList) {
		if node.Kind == Source {
			out := edgeType{topics: b.knownTopics(node)}
			if b.config.WrapsKeys(node.keyFormat()) || node.ReadsMany() {
				out.movedBy = node
			}
			types[node] = nodeTypes{out: out}
			continue
		}
		in := b.inputOf(node)
		if node.Kind == Processor {
			b.checkTakes(node, in)
			b.checkRows(node, in)
			in = b.route(node, in)
			types[node] = nodeTypes{in, b.outputOf(node, in)}
			node.Gives = Events
			if types[node].out.table != nil {
				node.Gives = Table
			}
		}
		b.checkOrder(node, in)
	}
}

// inputOf merges what the entries of node's from list give.
func (b *builder) inputOf(node *Node) (in edgeType) {
	for i, from := range b.from[node] {
		if parent, output := b.parent(from.Name); output != "" {
			b.checkOutput(node, parent, output, from.Pos)
		}
		edge := b.typeOf(from.Name)
		if i > 0 {
			edge.rows = in.rows.merge(edge.rows, node)
		}
		if i > 0 && in.keyPath.String() != edge.keyPath.String() {
			edge.keyPath = nil
		}
		in = edgeType{
			table: cmp.Or(in.table, edge.table), movedBy: cmp.Or(in.movedBy, edge.movedBy),
			scatteredBy: cmp.Or(in.scatteredBy, edge.scatteredBy), reorderedBy: cmp.Or(in.reorderedBy, edge.reorderedBy), addedFor: cmp.Or(in.addedFor, edge.addedFor),
			rows: edge.rows, keyPath: edge.keyPath, topics: slices.Compact(slices.Sorted(slices.Values(slices.Concat(in.topics, edge.topics)))),
		}
	}
	return in
}

// typeOf returns what an entry of a from list gives.
func (b *builder) typeOf(from string) edgeType {
	parent, output := b.parent(from)
	edge := b.types[parent].out
	if output != "" {
		// A named output passes on records of the kind that came in.
		edge.table = b.types[parent].in.table
		if !parent.passesRows() {
			edge.rows = rowType{lost: fmt.Sprintf("%q is a named output of a processor with state", from)}
		}
	}
	return edge
}

func (b *builder) outputOf(node *Node, in edgeType) edgeType {
	m, out := node.Manifest, in
	out.keyPath, out.rows = nil, b.rowsFrom(node, in.rows)
	if m.Keys == KeysChanged {
		out.movedBy, out.reorderedBy = node, nil
	}
	if m.KeyPath != nil {
		out.keyPath = &Route{Path: m.KeyPath}
	}
	switch m.Gives {
	case Table:
		out.table, out.reorderedBy = node, nil
	case Events:
		out.table = nil
	}
	return out
}

// checkOrder refuses to keep the last record of a key whose records may have overtaken each other.
func (b *builder) checkOrder(node *Node, in edgeType) {
	keepsLast := node.keepsLast() || node.Manifest.Takes == Table ||
		node.Kind == Sink && (in.table != nil || slices.ContainsFunc(b.config.Topics, func(t config.Topic) bool { return t.Name == node.Topic && t.Compacted() }))
	if by := in.reorderedBy; by != nil && keepsLast {
		b.report.Addf(b.from[node][0].Pos, "%s needs each key's records in their order, and %s spreads them over partitions by %s: "+
			"give %q repartition: false if equal values of that lie in one partition already, or else rekey by it", node.Label, by.Label, by.Route, by.Name)
	}
}

// checkOutput reports a from entry that names an output which the parent does not have, and so would never get a
// record.
func (b *builder) checkOutput(node, parent *Node, output string, pos config.Position) {
	switch outputs := parent.Manifest.Outputs; {
	case outputs == nil || slices.Contains(outputs, output) || output == LateOutput && len(parent.storeNames()) > 0:
	case len(outputs) == 0:
		b.report.Addf(pos, "%s: %s has no output %q, since %s has only its main one: write from: %s", node.Label, parent.Label, output, parent.Processor.Plugin.Name, parent.Name)
	default:
		b.report.Unknown(pos, node.Label+": "+parent.Label+" has no output", output, outputs)
	}
}

// keepsLast reports whether the node makes a table of the last record of each key.
func (n *Node) keepsLast() bool { return n.Manifest.Gives == Table && n.Manifest.Takes == "" }

// saysEvents reports whether the node's config has input: events.
func (b *builder) saysEvents(node *Node) bool {
	slot := node.Processor
	input, _ := slot.Config.Over(b.config.Plugins[slot.Plugin.Name].Config).Text("input")
	return input == string(Events)
}

func (b *builder) checkTakes(node *Node, in edgeType) {
	slot := node.Processor
	if node.Manifest.Takes == Events && in.table != nil && !b.saysEvents(node) {
		b.report.Addf(slot.Plugin.Pos, "%s: %s would take every update of the table that %s gives for a new event, and never take back the value that it replaces: %s",
			node.Label, slot.Plugin.Name, in.table.Label, fmt.Sprintf("read from above %q, or say input: events in config if that is meant", in.table.Name))
	}
}
