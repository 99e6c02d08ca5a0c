package plan

import "slices"

// checkHeldUpdates refuses a node whose results would depend on when a node above it releases the updates that it holds
// back. Those are released by the wall clock, so during a backlog they may be far behind in event time.
func (b *builder) checkHeldUpdates() {
	holds := func(n *Node) bool { return n.Manifest.HoldsUpdates }
	if !slices.ContainsFunc(b.nodes, holds) {
		return
	}
	for _, node := range b.nodes {
		if node.Kind != Processor || node.isStage() || !b.mindsWhenRecordsCome(node) {
			continue
		}
		above := ancestorsFirst(b.fromList(node), b.fromList)
		if i := slices.IndexFunc(above, holds); i >= 0 {
			b.report.Addf(node.Processor.Plugin.Pos, "%s: its results would depend on timing, since %s holds updates back by the wall clock: "+
				"have that one emit every update, and merge them only in the last node", node.Label, above[i].Label)
		}
	}
}

// mindsWhenRecordsCome reports whether the node's final results depend on when its records arrive, and not only on the
// last value of each row.
func (b *builder) mindsWhenRecordsCome(node *Node) bool {
	switch {
	case node.passesRows():
		return node.ReadsAsOf()
	case node.Follows == FollowChanges:
		return !node.Manifest.AnyOrder
	case node.Follows == FollowNothing && !node.keepsLast():
		return true
	}
	isOwn := func(store string) bool { return slices.Contains(node.storeNames(), store) }
	return slices.ContainsFunc(b.nodes, func(reader *Node) bool { return reader.ReadsAsOf() && slices.ContainsFunc(reader.storeNames(), isOwn) })
}
