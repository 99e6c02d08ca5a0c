package plan

import "slices"

// checkHeldUpdates refuses a node whose results would depend on when a node above it lets its
// updates go. That goes by the wall clock, so on a backlog they may lie far back in event time.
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

// mindsWhenRecordsCome is false for a node that in the end depends only on each row's last value.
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
