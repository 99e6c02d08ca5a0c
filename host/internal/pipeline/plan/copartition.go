package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// copartitionGroup is a set of sources whose records meet in a store. Equal keys
// must come from equal partitions, so its topics share one partition count and
// one wire form of keys. A source that meets no other is a group by itself.
type copartitionGroup struct {
	subtopology int
	// direct and repartitioned are sorted by topic.
	direct, repartitioned []*Node
	// stores names the stores in which the sources' records meet.
	stores []string
	// partitions is the count that the file gives a repartition, or zero.
	partitions int32
	// feeders are the subtopologies that write the group's repartitions.
	feeders []*Subtopology
	// places holds where the file declares each source.
	places map[*Node]config.Position
}

func (g *copartitionGroup) meeting() string {
	if len(g.stores) == 1 {
		return fmt.Sprintf("store %q", g.stores[0])
	}
	return `stores "` + strings.Join(g.stores, `", "`) + `"`
}

func (b *builder) copartition() {
	stateful := slices.DeleteFunc(slices.Clone(b.nodes), func(n *Node) bool { return len(n.storeNames()) == 0 })
	meet := disjointSets{}
	for _, node := range ancestorsFirst(stateful, func(n *Node) []*Node { return b.parents[n] }) {
		for _, parent := range b.parents[node] {
			meet.join(node, parent)
		}
	}
	b.joinByStore(meet)
	for _, nodes := range meet.partition(b.nodes) {
		if slices.ContainsFunc(nodes, func(n *Node) bool { return n.Kind == Source }) {
			g := b.newGroup(nodes)
			b.chooseKeys(g)
			b.choosePartitions(g)
			b.choosePlacement(g, nodes)
			b.plan.groups = append(b.plan.groups, g)
		}
	}
	slices.SortStableFunc(b.plan.groups, func(x, y *copartitionGroup) int { return cmp.Compare(x.subtopology, y.subtopology) })
}

func (b *builder) newGroup(nodes []*Node) *copartitionGroup {
	g := &copartitionGroup{subtopology: b.subtopologyOf[nodes[0]].ID, places: b.places}
	slices.SortFunc(nodes, byTopic)
	for _, node := range nodes {
		g.stores = append(g.stores, node.storeNames()...)
		if node.Repartition {
			g.repartitioned = append(g.repartitioned, node)
			for _, sink := range b.repartitions[node].sinks {
				g.feeders = append(g.feeders, b.subtopologyOf[sink])
			}
		} else if node.Kind == Source {
			g.direct = append(g.direct, node)
		}
	}
	slices.Sort(g.stores)
	g.stores = slices.Compact(g.stores)
	return g
}

// chooseKeys checks the group's key formats, and gives one to each repartition.
func (b *builder) chooseKeys(g *copartitionGroup) {
	model, format := b.keyModel(g)
	for _, source := range g.direct {
		if own := source.keyFormat(); b.wireForm(own) != b.wireForm(format) {
			b.report.Addf(cmp.Or(own.Pos, b.places[source]),
				"%s has %s, but meets %s, which has %s, in %s, so equal keys would reach different tasks: "+
					"repartition both, with repartition: true on each processor that names the store",
				source.Label, describeKey(own), model.Label, describeKey(format), g.meeting())
		}
	}
	for _, source := range g.repartitioned {
		r := b.repartitions[source]
		own := cmp.Or(r.processor.Repartition.Key, format)
		// Allow a mismatch with a user's plugin, which may well be the serializer for another plugin's format.
		if b.wireForm(own) != b.wireForm(format) && !b.isUserPlugin(own) && !b.isUserPlugin(format) {
			b.report.Addf(own.Pos, "%s has %s, but meets %s, which has %s, in %s, so equal keys would reach different tasks: "+
				"remove this key, and it will match", source.Label, describeKey(own), model.Label, describeKey(format), g.meeting())
		}
		for _, sink := range r.sinks {
			sink.Key, sink.KeyTopic = sink.slot(own, abi.RoleSerializer, "key"), model.firstTopic()
		}
	}
}

// keyModel returns the source whose keys the rest of the group must match: a
// topic that is read directly, or else a repartition that names a format.
func (b *builder) keyModel(g *copartitionGroup) (model *Node, format config.Ref) {
	if len(g.direct) > 0 {
		return g.direct[0], g.direct[0].keyFormat()
	}
	for _, source := range g.repartitioned {
		if key := b.repartitions[source].processor.Repartition.Key; key.Name != "" {
			return source, key
		}
	}
	return g.repartitioned[0], config.Ref{}
}

func (n *Node) keyFormat() config.Ref {
	if n.Key == nil {
		return config.Ref{}
	}
	return n.Key.Plugin
}

func describeKey(format config.Ref) string {
	if format.Name == "" {
		return "no key format"
	}
	return fmt.Sprintf("the key format %q", format.Name)
}

func (b *builder) isUserPlugin(format config.Ref) bool {
	return format.Name != "" && b.config.Plugins[format.Name].Builtin == ""
}

// wireForm is equal for formats that write equal keys as equal bytes.
func (b *builder) wireForm(format config.Ref) string {
	switch builtin := b.config.Plugins[format.Name].Builtin; {
	case b.isUserPlugin(format):
		return "plugin " + format.Name
	case builtin == "string":
		// The string format writes text as it is, which gives the same bytes as no format at all.
		return ""
	default:
		return builtin
	}
}

func (b *builder) choosePartitions(g *copartitionGroup) {
	var first *Node
	for _, source := range g.repartitioned {
		switch count := b.repartitions[source].processor.Repartition.Partitions; {
		case count == 0:
		case first == nil:
			first, g.partitions = source, count
		case count != g.partitions:
			b.report.Addf(b.places[source], "%s has %d partitions, but meets %s, which has %d, in %s: give the count only once",
				source.Label, count, first.Label, g.partitions, g.meeting())
		}
	}
}
