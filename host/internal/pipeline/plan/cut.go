package plan

import (
	"cmp"
	"slices"
)

// cut finds the subtopologies: nodes belong together when an edge other than a
// repartition joins them, or when they share a store.
func (b *builder) cut() {
	together := disjointSets{}
	for _, node := range b.nodes {
		b.parents[node] = b.directParents(node)
		for _, parent := range b.parents[node] {
			together.join(node, parent)
		}
	}
	b.joinByStore(together)

	var subs []*Subtopology
	for _, nodes := range together.partition(ancestorsFirst(b.nodes, func(n *Node) []*Node { return b.parents[n] })) {
		subs = append(subs, b.newSubtopology(nodes))
	}
	// Order by topic, since instances may have the nodes in different orders in their files.
	slices.SortFunc(subs, byFirstTopic)
	b.plan.Subtopologies = ancestorsFirst(subs, b.feeders)
	for id, sub := range b.plan.Subtopologies {
		sub.ID = id
	}
	for _, node := range ancestorsFirst(b.nodes, b.senders) {
		if node.Repartition {
			b.plan.Repartitions = append(b.plan.Repartitions, node.Topic)
		}
	}
}

// fromList returns the nodes that node's from list names.
func (b *builder) fromList(node *Node) (parents []*Node) {
	for _, from := range node.Parents {
		parent, _ := b.parent(from)
		parents = append(parents, parent)
	}
	return parents
}

func (b *builder) directParents(node *Node) []*Node {
	if r := b.repartitions[node]; r != nil && node.Kind == Processor {
		return []*Node{r.source}
	}
	return b.fromList(node)
}

// senders returns the node's parents. For the source of a repartition, it returns the nodes that feed the repartition.
func (b *builder) senders(node *Node) []*Node {
	if node.Repartition {
		return b.fromList(b.named[b.repartitions[node].processor.Name])
	}
	return b.parents[node]
}

func (n *Node) storeNames() []string {
	if n.Processor == nil {
		return nil
	}
	return n.Processor.Stores
}

func (b *builder) joinByStore(sets disjointSets) {
	lastUser := map[string]*Node{}
	for _, node := range b.nodes {
		for _, store := range node.storeNames() {
			sets.join(node, cmp.Or(lastUser[store], node))
			lastUser[store] = node
		}
	}
}

func (b *builder) newSubtopology(nodes []*Node) *Subtopology {
	sub := &Subtopology{Nodes: nodes}
	var stores []string
	for _, node := range nodes {
		b.subtopologyOf[node] = sub
		stores = append(stores, node.storeNames()...)
		if node.Kind == Source {
			sub.Sources = append(sub.Sources, node)
		}
	}
	sub.Name = slices.MinFunc(sub.Sources, byTopic).Name
	slices.Sort(stores)
	stores = slices.Compact(stores)
	for _, name := range stores {
		sub.Stores = append(sub.Stores, &Store{Name: name, Options: b.config.Stores[name], Changelog: b.config.ChangelogTopic(name)})
	}
	for _, node := range nodes {
		for _, name := range node.storeNames() {
			index, _ := slices.BinarySearch(stores, name)
			node.Stores = append(node.Stores, index)
		}
	}
	sub.addMigrations()
	return sub
}

func byTopic(a, b *Node) int { return cmp.Compare(a.Input(), b.Input()) }

func byFirstTopic(a, b *Subtopology) int {
	return byTopic(slices.MinFunc(a.Sources, byTopic), slices.MinFunc(b.Sources, byTopic))
}

// feeders returns the subtopologies that write the repartitions which sub reads.
func (b *builder) feeders(sub *Subtopology) (feeders []*Subtopology) {
	for _, source := range sub.Sources {
		for _, sender := range b.senders(source) {
			feeders = append(feeders, b.subtopologyOf[sender])
		}
	}
	slices.SortFunc(feeders, byFirstTopic)
	return feeders
}

// ancestorsFirst returns items and all their ancestors, each after its parents
// unless a cycle forbids, and otherwise in the order given.
func ancestorsFirst[T comparable](items []T, parents func(T) []T) (ordered []T) {
	seen := map[T]bool{}
	var visit func([]T)
	visit = func(items []T) {
		for _, item := range items {
			if !seen[item] {
				seen[item] = true
				visit(parents(item))
				ordered = append(ordered, item)
			}
		}
	}
	visit(items)
	return ordered
}

// disjointSets is a union-find structure. It maps a node to its parent on the way to the root of its set.
type disjointSets map[*Node]*Node

func (s disjointSets) find(node *Node) *Node {
	if s[node] == nil {
		return node
	}
	s[node] = s.find(s[node])
	return s[node]
}

func (s disjointSets) join(a, b *Node) {
	a, b = s.find(a), s.find(b)
	if a != b {
		s[a] = b
	}
}

// partition splits nodes by their set, and keeps their order.
func (s disjointSets) partition(nodes []*Node) (parts [][]*Node) {
	index := map[*Node]int{}
	for _, node := range nodes {
		at, seen := index[s.find(node)]
		if !seen {
			at, index[s.find(node)], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[at] = append(parts[at], node)
	}
	return parts
}
