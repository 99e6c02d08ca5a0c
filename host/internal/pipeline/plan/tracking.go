package plan

import (
	"fmt"
	"slices"
	"strings"
)

// A node that gives a table emits each row's new value, or a tombstone. The stateless nodes below it may drop a row,
// change its key, or turn it into several. An Outlet is an edge where the results leave those nodes. There the task
// compares them with the row's previous results, and adds a tombstone for each result that has gone.

// Follow says what a node must be told when a row of a table changes or is deleted. Each level needs more than the one
// before.
type Follow uint8

const (
	// FollowNothing passes records on as they come.
	FollowNothing Follow = iota
	// FollowKeys adds a tombstone for each key that a row no longer gives, as a sink needs.
	FollowKeys
	// FollowTable gives one record for each update: the row's last result, or else a tombstone.
	FollowTable
	// FollowChanges gives each result an id, and adds a tombstone for each id that a row no longer gives.
	FollowChanges
)

// Tracking is a node's part in following the rows of tables.
type Tracking struct {
	// Follows is set on a processor that takes a table or its changes, and on the sink of a repartition that brings rows to one.
	Follows Follow
	// CarriesRows marks the nodes that have Follows set, and the stateless nodes on the way to them.
	CarriesRows bool
	// lacksTable marks a sink in front of which AddSinkTables would put a table.
	lacksTable bool
	// Outlets is set on a node that gives a table, and on the source of a repartition
	// in front of a stateless node.
	Outlets []Outlet
	// FromStage says which entries of Parents are stages. It is nil for a node that reads no stage.
	FromStage []bool

	// rowSources says in words where the node's rows come from, and what their ids are made of.
	rowSources []string
	// destinations holds a table's parts of a fingerprint that begin with partDestination.
	destinations Fingerprint
}

// Outlet is an edge with a Follow, at which the task collects the results of one table's rows.
type Outlet struct {
	Edge
	// Branches holds the table's other edges with FollowKeys into the same node. A row's results on all of them share
	// one note, so that a row can move from one branch to another, and the branches can be edited.
	Branches []Edge
	// Name is part of the ids of its rows, and so must not change while they are stored.
	Name string
	// Keeper is the processor whose first store has the notes of what was sent.
	Keeper *Node
	// Direct says that each update reaches the outlet unchanged, so the task needs no notes.
	Direct bool
	// MovesKeys says that results are known to have other keys or partitions than their rows.
	MovesKeys bool
	// NeedsValues says that only a row's value tells where its results go, so a tombstone of the table is not to be passed on.
	NeedsValues bool
	// Identifies says that each result gets an id, since its reader must tell the rows of a key apart.
	Identifies bool
	// OwnKeys says that each result lies under its row's key, in a table or in a sink's only topic, which nothing else
	// feeds. So the task can delete a result of which it has no note.
	OwnKeys bool
}

// Takes reports whether e is the outlet's edge or one of its branches.
func (o *Outlet) Takes(e Edge) bool { return o.Edge == e || slices.Contains(o.Branches, e) }

// FeedsRows reports whether a node below follows this node's rows, and so must get every record that it emits.
func (n *Node) FeedsRows() bool {
	return slices.ContainsFunc(n.Children, func(e Edge) bool { return e.To.CarriesRows })
}

// reader returns the node that gets the records of e, which may be behind a repartition.
func (b *builder) reader(e Edge) *Node {
	if e.To.Repartition {
		return b.named[strings.TrimSuffix(e.To.Name, repartitionSuffix)]
	}
	return e.To
}

// planTracking marks the edges where rows are followed, and gives each table its outlets.
func (b *builder) planTracking() {
	order := ancestorsFirst(b.nodes, b.senders)
	demands := map[*Node]Follow{}
	for _, node := range slices.Backward(order) {
		for i := range node.Children {
			demands[node] = max(demands[node], b.markEdge(node, &node.Children[i], demands))
		}
		node.CarriesRows = node.Follows >= FollowTable || node.passesRows() && demands[node] >= FollowTable
		_, node.lacksTable = b.rowsForSink(node)
		for i, parent := range b.fromList(node) {
			if parent.isStage() && !parent.IsSinkTable() {
				node.FromStage = append(node.FromStage, make([]bool, len(node.Parents)-len(node.FromStage))...)
				node.FromStage[i] = true
			}
		}
	}
	for _, node := range order {
		switch {
		case node.Manifest.Gives == Table:
			b.addOutlets(node, node)
		case node.Repartition && node.Children[0].To.passesRows():
			b.addOutlets(node, node.Children[0].To)
		}
	}
}

// markEdge sets the Follow or SkipsDeletes of e. It returns the highest Follow that the nodes below e need.
func (b *builder) markEdge(from *Node, e *Edge, demands map[*Node]Follow) Follow {
	reader := b.reader(*e)
	if e.To.passesRows() {
		least, covered := leastFollow(e.To)
		e.SkipsDeletes = covered && (least >= FollowTable || e.To.Manifest.NeedsValues)
		return demands[e.To]
	}
	if from.Repartition {
		return FollowNothing
	}
	if e.To.Repartition && reader.CarriesRows {
		e.To.CarriesRows, e.To.Follows, e.To.FromStage = true, reader.Follows, reader.FromStage
		if reader.passesRows() {
			e.To.Follows = demands[reader]
		}
	}
	switch rows := b.typeOf(reader.Parents[e.Parent]).rows; {
	case !rows.followed():
	case reader.passesRows():
		e.Follow = demands[reader]
	case reader.Follows != FollowNothing:
		e.Follow = reader.Follows
	case rows.forSinks && (reader.Kind == Sink || reader.keepsLast() && reader.Manifest.Global == FillsLatest && len(reader.Stores) > 0):
		e.Follow = FollowKeys
		b.noteDestination(from, reader, rows.tables)
	}
	if e.Follow == FollowKeys && b.needsNoNotes(from, reader) {
		e.Follow = FollowNothing
	}
	return e.Follow
}

// needsNoNotes reports whether from is a table whose own tombstones are all that reader needs. Among several origins a
// table keeps notes all the same, for a filter that may be added later.
func (b *builder) needsNoNotes(from, reader *Node) bool {
	return from.Manifest.Gives == Table && reader.Route == nil && !b.mergesBranches(reader) && !b.hasSeveralOrigins(reader)
}

// mergesBranches reports whether a tombstone that the task adds on one of the node's inputs could hit a row of another.
func (b *builder) mergesBranches(node *Node) bool {
	return len(node.Parents) > 1 && slices.ContainsFunc(b.fromList(node), func(parent *Node) bool {
		rows := b.types[parent].out.rows
		return parent.passesRows() && rows.followed() && rows.forSinks
	})
}

// hasSeveralOrigins reports whether the node gets the records of several tables, or of a table and events. For a sink,
// the other sinks of its topic count too.
func (b *builder) hasSeveralOrigins(node *Node) bool {
	origins := map[*Node]bool{}
	for _, writer := range b.nodes {
		if writer != node && (node.Kind != Sink || writer.Kind != Sink || sharedTopic(node, writer) == "") {
			continue
		}
		for _, from := range writer.Parents {
			tables := b.typeOf(from).rows.tables
			if tables == nil {
				origins[writer] = true
			}
			for _, table := range tables {
				origins[table] = true
			}
		}
	}
	return len(origins) > 1
}

// leastFollow returns the lowest Follow of the edges by which rows leave a stateless node and the stateless nodes below
// it. The result covered says that all of the node's results reach outlets.
func leastFollow(node *Node) (least Follow, covered bool) {
	least = FollowChanges
	for _, e := range node.Children {
		follow := e.Follow
		if e.To.passesRows() {
			follow, _ = leastFollow(e.To)
		}
		least = min(least, follow)
	}
	return least, least != FollowNothing && len(node.Children) > 0
}

// addOutlets finds the outlets of table. Their notes go into the first store of keeper.
func (b *builder) addOutlets(table, keeper *Node) {
	below := ancestorsFirst([]*Node{table}, func(node *Node) (children []*Node) {
		for _, e := range node.Children {
			if e.To.passesRows() && (node != table || e.Output == "") {
				children = append(children, e.To)
			}
		}
		return children
	})
	movesKeys, needsValues := map[*Node]bool{}, map[*Node]bool{}
	for _, node := range slices.Backward(below) {
		for _, e := range node.Children {
			movesKeys[e.To] = movesKeys[e.To] || movesKeys[node] || e.To.passesRows() && e.To.Manifest.Keys == KeysChanged
			needsValues[e.To] = needsValues[e.To] || needsValues[node] || e.To.passesRows() && e.To.Manifest.NeedsValues
			if e.Follow != FollowNothing {
				routed := e.To.Repartition && e.To.Route != nil
				table.addOutlet(Outlet{
					Edge: e, Keeper: keeper, Direct: node == table && !routed, MovesKeys: movesKeys[node] || routed, NeedsValues: needsValues[node] || routed,
				})
			}
		}
	}
	for i := range table.Outlets {
		b.finishOutlet(table, keeper, &table.Outlets[i])
	}
}

func (n *Node) addOutlet(o Outlet) {
	at := slices.IndexFunc(n.Outlets, func(first Outlet) bool {
		return first.To == o.To && first.Follow == FollowKeys && o.Follow == FollowKeys
	})
	if at < 0 {
		n.Outlets = append(n.Outlets, o)
		return
	}
	first := &n.Outlets[at]
	first.Branches, first.Direct = append(first.Branches, o.Edge), false
	first.MovesKeys, first.NeedsValues = first.MovesKeys || o.MovesKeys, first.NeedsValues || o.NeedsValues
}

// outletName returns the name under which an outlet's notes are stored. With FollowKeys it uses the names of topics,
// because the nodes there, such as sinks, may be renamed freely.
func (b *builder) outletName(table *Node, o Outlet) string {
	reader := b.reader(o.Edge)
	if o.Follow != FollowKeys {
		return fmt.Sprintf("the rows of %q for %s %q", table.StoredName, reader.Kind, reader.StoredName)
	}
	// Name the origin too, since a repartition's source may keep its notes in the same store as a table.
	from := table.Topic
	if table.Kind == Processor {
		from = b.firstStore(table).Changelog
	}
	return fmt.Sprintf("the keys from %q for %q", from, b.destinationOf(reader))
}

func (b *builder) finishOutlet(table, keeper *Node, o *Outlet) {
	reader := b.reader(o.Edge)
	rows := b.typeOf(reader.Parents[o.Parent]).rows
	mayShareKeys := rows.shared != "" || reader.Route != nil || reader.IsSinkTable() || b.mergesBranches(reader)
	o.Identifies = o.Follow == FollowChanges || o.Follow == FollowKeys && reader.Kind == Processor && mayShareKeys
	o.Name = b.outletName(table, *o)
	if o.Follow == FollowKeys {
		// Tell two sinks for one topic apart. The first keeps its name, and so its notes, when the second is added.
		if slices.ContainsFunc(table.Outlets, func(other Outlet) bool { return other.Edge != o.Edge && other.Name == o.Name }) {
			o.Name += " to " + reader.StoredName
		}
		isTable := reader.keepsLast() && !reader.IsSinkTable()
		// A node that declares nothing about its keys may change none on the way to a store, unless the file allows it.
		keysMove := o.MovesKeys || reader.Route != nil || rows.rekeyed && (o.To.Repartition || reader.KeysStayPut)
		o.OwnKeys = (reader.Topic != "" || isTable && !keysMove) && !b.hasSeveralOrigins(reader)
		b.noteKeptRows(o, reader, rows)
		return
	}
	if slices.ContainsFunc(table.Outlets, func(other Outlet) bool { return other.Edge != o.Edge && b.outletName(table, other) == o.Name }) {
		parent, output := b.parent(reader.Parents[o.Parent])
		o.Name += fmt.Sprintf(" through %q", strings.TrimSuffix(parent.StoredName+"."+output, "."))
	}
	if o.Follow == FollowChanges {
		source := o.Name
		if len(keeper.Stores) > 0 {
			source += ", kept in " + b.firstStore(keeper).Changelog
		}
		// Behind a repartition, a row's id is derived from its id before the repartition, so the earlier sources count
		// too.
		reader.rowSources = slices.Concat(reader.rowSources, []string{source})
		if table != keeper {
			reader.rowSources = append(reader.rowSources, keeper.rowSources...)
		}
	}
	if o.Follow == FollowChanges && !o.Direct && len(keeper.Stores) == 0 {
		advice := "give it a store"
		if table != keeper {
			advice = "remove its repartition, since the planner adds the one that is needed"
		}
		b.report.Addf(b.processors[keeper].Pos, "%s has no store in which to note what comes of each row, and %s needs that: %s", keeper.Label, reader.Label, advice)
	}
	relied := rows.tables
	if o.Follow == FollowChanges {
		relied = slices.Concat(relied, rows.keepers)
	}
	for _, origin := range relied {
		if len(origin.Stores) == 0 || len(reader.Stores) == 0 || reader.Follows == FollowNothing {
			continue
		}
		store := b.firstStore(origin)
		store.Followers = append(store.Followers, b.firstStore(reader))
		if reader.Follows == FollowTable {
			reader.rowSources = append(reader.rowSources, "the rows kept in "+store.Changelog)
		}
	}
}

// noteKeptRows records the Mirrors for a reader that keeps all the rows which share a key. If their origin were
// emptied, nothing could delete such a row, and it would reappear when a later row with its key is deleted.
func (b *builder) noteKeptRows(o *Outlet, reader *Node, rows rowType) {
	if !o.Identifies || !reader.keepsLast() {
		return
	}
	for _, origin := range slices.Concat(rows.tables, rows.keepers) {
		store := b.firstStore(origin)
		store.Mirrors = append(store.Mirrors, b.firstStore(reader))
		if reader.IsSinkTable() {
			reader.rowSources = append(reader.rowSources, "the rows kept in "+store.Changelog)
		}
	}
}

func (b *builder) firstStore(node *Node) *Store { return b.subtopologyOf[node].Stores[node.Stores[0]] }
