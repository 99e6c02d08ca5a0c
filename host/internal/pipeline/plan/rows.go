package plan

import (
	"cmp"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// rowType is what the planner knows of the rows on an edge. The zero rowType is that of events.
type rowType struct {
	// tables are the nodes that give the rows.
	tables []*Node
	// keepers are the stateless nodes on the way whose stores hold the task's notes on the rows.
	keepers []*Node
	// lost says why a task cannot tell which row a record stands for, or is empty.
	lost string
	// shared says why a key may have several rows, or is empty.
	shared string
	// rekeyed says that the rows' keys may differ from their keys in the table.
	rekeyed bool
	// forSinks says that when a row is removed, a sink must get a tombstone for it.
	forSinks bool
	// unnoted says why the task cannot make such tombstones, if the only reason is that it has no store for its notes.
	unnoted string
}

func (t rowType) followed() bool { return t.tables != nil && t.lost == "" }

func (t rowType) merge(other rowType, at *Node) rowType {
	merged := rowType{
		tables: slices.Concat(t.tables, other.tables), keepers: slices.Concat(t.keepers, other.keepers),
		lost: cmp.Or(t.lost, other.lost), unnoted: cmp.Or(t.unnoted, other.unnoted),
		shared: at.Label + " merges its inputs", rekeyed: t.rekeyed || other.rekeyed, forSinks: t.forSinks && other.forSinks,
	}
	if (t.tables == nil) != (other.tables == nil) {
		merged.lost = cmp.Or(merged.lost, at.Label+" merges a table with events")
	}
	return merged
}

// passesRows reports whether the node is a stateless processor, whose results therefore stand for the rows that it
// gets. It may read stores.
func (n *Node) passesRows() bool {
	for i := range n.storeNames() {
		if n.Manifest.Use(i).Access != AccessRead {
			return false
		}
	}
	return n.Kind == Processor && n.Manifest.Takes == "" && n.Manifest.Gives == ""
}

// canRemember reports whether the node's first store has no TTL, so that the task can keep lasting notes on rows in it.
func (b *builder) canRemember(node *Node) bool {
	return len(node.storeNames()) > 0 && b.config.Stores[node.storeNames()[0]].TTL == 0
}

func (b *builder) rowsFrom(node *Node, in rowType) rowType {
	switch m := node.Manifest; {
	case m.Gives == Table:
		out := rowType{tables: []*Node{node}, forSinks: m.Rows == "" && b.canRemember(node)}
		if !b.canRemember(node) {
			out.unnoted = node.Label + " has no store without a ttl"
		}
		if node.keepsLast() && in.unnoted != "" {
			out.lost = node.Label + " does not hear of every row that goes, as " + in.unnoted
		}
		if m.Rows != "" {
			out.shared = node.Label + " keeps several, such as one for each window"
		}
		if m.Rows == RowsUnnamed {
			out.lost = node.Label + " does not say which row of a key each result replaces"
		}
		return out
	case m.Gives == Events || in.tables == nil:
		return rowType{}
	case !node.passesRows():
		in.lost = cmp.Or(in.lost, node.Label+" has state, and does not say that it gives a table")
		return in
	}
	switch {
	case b.repartitions[node] == nil:
	case b.canRemember(node):
		in.keepers = append(slices.Clone(in.keepers), node)
	default:
		in.forSinks, in.unnoted = false, node.Label+" has a repartition, and no store without a ttl"
	}
	if node.Manifest.Keys == KeysChanged {
		in.shared = node.Label + " changes keys"
	}
	in.rekeyed, in.forSinks = in.rekeyed || node.Manifest.Keys != KeysKept, in.forSinks && node.Manifest.KeepsTable
	return in
}

// checkRows decides whether node follows the rows of tables, and reports anything that would prevent it from doing so.
func (b *builder) checkRows(node *Node, in edgeType) {
	switch {
	case node.Manifest.Takes == Table:
		node.Follows = FollowTable
	case node.Manifest.Takes == Changes && in.table != nil && !b.saysEvents(node):
		node.Follows = FollowChanges
	default:
		return
	}
	plugin := node.Processor.Plugin
	// Report nothing for a stage, since its processor reports the same errors.
	report := func(pos config.Position, format string, args ...any) {
		if !node.isStage() {
			b.report.Addf(pos, "%s: %s "+format, append([]any{node.Label, plugin.Name}, args...)...)
		}
	}
	if b.config.Settings.Guarantee == config.AtLeastOnce {
		report(plugin.Pos, "follows the changes of a table, and one that is lost or repeated would leave it wrong for good: remove processing.guarantee: at_least_once")
	}
	if node.Follows == FollowChanges && len(node.storeNames()) == 0 {
		report(plugin.Pos, "takes a table's changes, for which its rows are kept in its first store: add stores: [%s]", node.Name)
	}
	keepers := []*Node{node}
	for _, from := range b.writtenFrom(node) {
		switch rows := b.typeOf(from.Name).rows; {
		case slices.ContainsFunc(rows.tables, func(table *Node) bool { return table.keepsLast() && b.types[table].in.rows.unnoted != "" }):
			report(from.Pos, "cannot follow the rows of %q, since %s: remove that repartition or ttl%s", from.Name, rows.lost, orEvents(node))
		case rows.lost != "":
			report(from.Pos, "cannot follow the rows of %q, since %s: put a processor with plugin: table between%s", from.Name, rows.lost, orEvents(node))
		case rows.tables == nil && node.Follows == FollowTable:
			report(from.Pos, "takes tables here, and %q gives events: put a processor with plugin: table between; a join of events needs before or after", from.Name)
		case rows.tables == nil:
			report(from.Pos, "takes either tables or events, and %q gives events beside the table of %s: put a processor with plugin: table between%s", from.Name, in.table.Label, orEvents(node))
		case rows.shared != "" && node.Follows == FollowTable:
			report(from.Pos, "needs one row for each key, and %q may have more, since %s: aggregate them first, or join by foreign_key; "+
				"to take the last row of each key, put a processor with plugin: table between", from.Name, rows.shared)
		default:
			keepers = append(keepers, rows.tables...)
		}
	}
	for _, keeper := range keepers {
		if len(keeper.storeNames()) > 0 && !b.canRemember(keeper) {
			report(plugin.Pos, "must hear of every row that goes, and the entries of store %q would expire unseen: remove its ttl", keeper.storeNames()[0])
		}
	}
}

func orEvents(node *Node) string {
	if node.Follows == FollowChanges {
		return ", or say input: events in config to take each update for a new event"
	}
	return ""
}

// writtenFrom returns a processor's from list as written in the file. For a stage, it returns that of the stage's
// processor.
func (b *builder) writtenFrom(node *Node) []config.Ref {
	if written := b.processors[node].WrittenFrom; written != nil {
		return written
	}
	return b.from[node]
}
