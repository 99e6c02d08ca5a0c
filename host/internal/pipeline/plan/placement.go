package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Placement says which partitions the keys must be in, for the topics that are read into a store. The sources that meet
// in the store share one Placement.
type Placement struct {
	// Allowed holds the partitioners that may have written the topics. One of them must have written all.
	Allowed partitioner.Set
	// Required says that a key in an unexpected partition gives wrong results. Otherwise, such a key may only be a sign
	// that a topic has gained partitions.
	Required bool
	// Declared says that the file names the partitioner.
	Declared bool
	// Rewriter is the sink of a repartition that places keys by a key format, or nil.
	Rewriter *Node
	// Framed lists the sources whose key format skips a schema id in front of the key.
	Framed []*Node
	// Topics lists the topics that meet in the stores, including repartitions. Meeting names those stores, for
	// messages.
	Topics  []string
	Meeting string
}

// choosePlacement gives the group's repartitions the partitioner of the topics that they meet, and sets the Placement
// by which tasks check those topics' keys.
func (b *builder) choosePlacement(g *copartitionGroup, nodes []*Node) {
	declaring := b.declaringSource(g)
	placement := &Placement{Allowed: partitioner.Known, Declared: declaring != nil, Meeting: g.meeting()}
	by := partitioner.Murmur2
	if declaring != nil {
		by = b.partitionerOf(declaring)
	}
	for _, source := range slices.Concat(g.direct, g.repartitioned) {
		for _, topic := range source.NamedTopics() {
			placement.Topics, b.plan.Partitioners[topic] = append(placement.Topics, topic), by
		}
		if source.Pattern != nil {
			placement.Topics = append(placement.Topics, source.Pattern.Name)
		}
	}
	if len(g.stores) == 0 {
		return
	}

	// With repartition: false, the user vouches that records lie where their new keys belong.
	vouched := slices.ContainsFunc(nodes, func(n *Node) bool { return n.KeysStayPut })
	several := len(placement.Topics) > 1 || slices.ContainsFunc(g.direct, (*Node).ReadsMany)
	placement.Required = by != partitioner.Custom && (placement.Declared || several && !vouched)
	if placement.Declared || placement.Required && len(g.repartitioned) > 0 {
		placement.Allowed = partitioner.Only(by)
	}
	if by == partitioner.Custom && len(g.repartitioned) > 0 {
		b.report.Addf(b.places[declaring], "%s has partitioner: custom, but meets %s in %s, which cannot place keys that way: "+
			"repartition both, with repartition: true on each processor that names the store", declaring.Label, g.repartitioned[0].Label, g.meeting())
	}
	for _, source := range g.repartitioned {
		if sinks := b.repartitions[source].sinks; placement.Required && len(sinks) > 0 && b.wireForm(sinks[0].keyFormat()) != "" {
			placement.Rewriter = sinks[0]
		}
	}
	for _, source := range g.direct {
		source.Placement = placement
		if b.readsFrames(source.keyFormat()) {
			placement.Framed = append(placement.Framed, source)
		}
	}
}

func (b *builder) readsFrames(format config.Ref) bool {
	plugin := b.config.Plugins[format.Name]
	switch framed, _ := plugin.Config.Text("framed"); plugin.Builtin {
	case "json":
		return true
	case "avro", "protobuf":
		return len(b.config.Settings.SchemaRegistry.URLs) > 0 && !strings.EqualFold(framed, "false")
	}
	return false
}

func (b *builder) partitionerOf(node *Node) partitioner.Partitioner {
	at := slices.IndexFunc(b.config.Sources, func(source config.Source) bool { return source.Name == node.Name })
	return partitioner.Named(b.config.Sources[at].Partitioner.Name)
}

// declaringSource returns the first of the group's sources that names a partitioner, or nil.
func (b *builder) declaringSource(g *copartitionGroup) (first *Node) {
	for _, source := range b.config.Sources {
		node := b.named[source.Name]
		if source.Partitioner.Name == "" || !slices.Contains(g.direct, node) {
			continue
		}
		first = cmp.Or(first, node)
		if other := b.partitionerOf(first); other != b.partitionerOf(node) {
			b.report.Addf(source.Partitioner.Pos, "%s has the partitioner %s, but meets %s, which has %s, in %s, so equal keys would reach different tasks: "+
				"add repartition: true to the first processor on one side", node.Label, source.Partitioner.Name, first.Label, other, g.meeting())
		}
	}
	return first
}

// PartitionsChanged returns the error for a source with a Placement whose topic's partition count has changed since the
// state was built.
func (n *Node) PartitionsChanged(topic string, from, to int32) error {
	return fmt.Errorf("%s: topic %q has gone from %d to %d partitions, which moves keys away from their state in %s\n"+
		"  add repartition: true to the first processor after this source, and run `wasmstreams reset` to build the state again", n.Label, topic, from, to, n.Placement.Meeting)
}
