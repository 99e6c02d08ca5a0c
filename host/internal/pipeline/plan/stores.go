package plan

// storeUser is one node's use of a store.
type storeUser struct {
	node *Node
	// index is the store's place among the node's.
	index int
	StoreUse
}

// checkSharing reports nodes that cannot share a store. One that declares nothing
// may share with an exclusive writer, and the task then lets it only read.
func (b *builder) checkSharing() {
	users := map[string][]storeUser{}
	for _, node := range b.nodes {
		node.Owners = make([]*Node, len(node.storeNames()))
		for i, store := range node.storeNames() {
			user := storeUser{node, i, node.Manifest.Use(i)}
			if user.NeverExpires && b.config.Stores[store].TTL > 0 {
				b.report.Addf(b.processors[node].Stores[i].Pos, "%s keeps entries in store %q that refer to each other, so its results would be wrong once some had expired: "+
					"remove the store's ttl; to bound an aggregate's state, give it a window", node.Label, store)
			}
			for _, other := range users[store] {
				if !b.checkPair(store, other, user) {
					break
				}
			}
			users[store] = append(users[store], user)
		}
	}
}

func (b *builder) checkPair(store string, first, second storeUser) (compatible bool) {
	refuse := func(reason string, args ...any) bool {
		b.report.Addf(b.processors[second.node].Stores[second.index].Pos, "%s cannot share store %q with %s, since "+reason+": give each a store of its own",
			append([]any{second.node.Label, store, first.node.Label}, args...)...)
		return false
	}
	if first.Layout != "" && second.Layout != "" && first.Layout != second.Layout {
		return refuse("it takes the entries for %s, and they are %s", second.Layout, first.Layout)
	}
	for _, pair := range [][2]storeUser{{first, second}, {second, first}} {
		switch owner, other := pair[0], pair[1]; {
		case owner.Access != AccessExclusive:
		case other.Access != AccessRead && other.index < len(other.node.Manifest.Stores):
			return refuse("both write it, and %q must be the only one", owner.node.Name)
		default:
			other.node.Owners[other.index] = owner.node
		}
	}
	return true
}

func (b *builder) checkGlobals() {
	for _, global := range b.plan.Globals {
		if node := global.Nodes[1]; node.Manifest.Global == FillsNever {
			b.report.Addf(node.Processor.Plugin.Pos, "%s: plugin %q cannot fill a global, at least with this config: run it in a processor, and have a sink write the global's topic",
				node.Label, node.Processor.Plugin.Name)
		}
	}
}
