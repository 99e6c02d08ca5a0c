package plan

import (
	"cmp"
	"slices"
	"strings"
)

// A table sends a row only when the row changes. So a join or an aggregate below the table holds each row as the nodes
// between them transformed it at that time. Editing those nodes, or migrating the table, would leave a mix of old and
// new rows. This file describes those nodes, so that such a change can be detected.

// followsRows reports whether the node's first store holds data that is derived from the rows of tables.
func (n *Node) followsRows() bool {
	return n.Kind == Processor && n.Follows >= FollowTable && len(n.Stores) > 0
}

// rowParents returns the parents whose rows the node hands on, reshaped or as they are.
func (o *outliner) rowParents(node *Node) []*Node {
	if !node.passesRows() && !node.keepsLast() {
		return nil
	}
	return slices.DeleteFunc(o.parents(node), func(parent *Node) bool { return parent.Gives != Table })
}

// derivation describes the nodes that turn the rows of tables into the node's input. It leaves out their names, so that
// they can be renamed.
func (o *outliner) derivation(node *Node) string {
	var ways []string
	for i, parent := range o.parents(node) {
		if parent.Gives == Table {
			ways = append(ways, o.derivationThrough(parent)+strings.TrimPrefix(node.Parents[i], parent.Name))
		}
	}
	slices.Sort(ways)
	return strings.Join(ways, " and ")
}

func (o *outliner) derivationThrough(node *Node) string {
	if len(o.rowParents(node)) == 0 {
		return "table"
	}
	if o.derived[node] == "" {
		code := o.code(node.Processor)
		step := cmp.Or(code.Builtin, "plugin") + " #" + digestOf(code.module(), string(code.Filled), node.Processor.Globals)
		// The text holds no secret. Redacting it would change the digests of the later steps, which cover it.
		text := o.derivation(node) + " > " + step
		o.derived[node] = abridged(text, text)
	}
	return o.derived[node]
}

// Derived lists the stores of the joins and aggregates that hold data derived from the rows in store.
func (p *Plan) Derived(store *Store) (derived []*Store) {
	o, first := p.newOutliner(nil), map[*Node]*Store{}
	for _, sub := range p.Subtopologies {
		for _, node := range sub.Nodes {
			if len(node.Stores) > 0 {
				first[node] = sub.Stores[node.Stores[0]]
			}
		}
	}
	isItsTable := func(above *Node) bool { return above.Manifest.Gives == Table && first[above] == store }
	for _, node := range o.nodes {
		if node.followsRows() && slices.ContainsFunc(ancestorsFirst(o.parents(node), o.rowParents), isItsTable) {
			derived = append(derived, first[node])
		}
	}
	return derived
}
