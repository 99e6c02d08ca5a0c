package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Code is what runs in one slot.
type Code struct {
	// Builtin names a built-in module, whose Digest changes with each release.
	Builtin, Digest string
	// Config has each ${…} unexpanded, and Filled has their values. Filled may hold secrets, so only a digest of it may
	// be stored.
	Config, Filled []byte
	Manifest       Manifest
	// Redact takes the values of ${…} out of a text.
	Redact func(string) string
}

func (c Code) module() string { return cmp.Or(c.Builtin, c.Digest) }

// Outline summarises a plan and its code, with just enough to judge a change to them. It holds no config.
type Outline struct {
	// Fingerprints is by changelog, and Sides by the topic of a repartition.
	Fingerprints map[string]Fingerprint
	Sides        map[string]Sides
	// Nodes is by Node.StoredID, and leaves out the ends of repartitions.
	Nodes map[string]NodeDigest
}

// Sides holds digests of the nodes that a repartition's records pass through, above it and below it. A record meets two
// versions of the pipeline only if both sides change while it waits in the repartition.
type Sides struct {
	Above string `json:"above"`
	Below string `json:"below"`
}

// NodeDigest holds a digest of a node's place in the graph, and a digest of its modules and configs.
type NodeDigest struct {
	Wiring string `json:"wiring"`
	Code   string `json:"code"`
}

// StoredID is like ID, but has the node's original name, so a rename does not change it.
func (n *Node) StoredID() string { return strings.TrimSuffix(n.ID, n.Name) + n.StoredName }

type outliner struct {
	plan *Plan
	code func(*Slot) Code
	// nodes holds the nodes that the file names, and named holds the sources and processors among them, by name.
	nodes []*Node
	named map[string]*Node
	// repartitionOf holds a sink of the repartition in front of a processor.
	repartitionOf map[*Node]*Node
	// These cache the digests and derivations of each node.
	above, below, derived map[*Node]string
}

func (p *Plan) newOutliner(code func(*Slot) Code) *outliner {
	o := &outliner{plan: p, code: code, named: map[string]*Node{}, repartitionOf: map[*Node]*Node{}, above: map[*Node]string{}, below: map[*Node]string{}, derived: map[*Node]string{}}
	for _, sub := range p.Subtopologies {
		for _, node := range sub.Nodes {
			switch {
			case node.Repartition && node.Kind == Source:
				o.repartitionOf[node.Children[0].To] = node.Senders[0].Sink
			case node.Repartition:
			case node.Kind == Sink:
				o.nodes = append(o.nodes, node)
			default:
				o.nodes, o.named[node.Name] = append(o.nodes, node), node
			}
		}
	}
	return o
}

// Outline describes the plan with its code. The function code must answer for every slot of the plan's tasks and
// globals.
func (p *Plan) Outline(code func(*Slot) Code) *Outline {
	o := p.newOutliner(code)
	outline := &Outline{Fingerprints: map[string]Fingerprint{}, Sides: map[string]Sides{}, Nodes: map[string]NodeDigest{}}
	for _, sub := range p.Subtopologies {
		for index, store := range sub.Stores {
			outline.Fingerprints[store.Changelog] = o.fingerprint(sub, index)
		}
	}
	for node, sink := range o.repartitionOf {
		below := o.digestBelow(node)
		if len(node.Parents) > 1 {
			// Each record carries the index of its parent.
			below = digestOf(below, o.storedParents(node))
		}
		above := digestOf(o.digestsOfParents(node), sink.Route.String(), sink.Timed, o.keyForm(sink))
		if sink.Follows != FollowNothing {
			above = digestOf(above, sink.Follows)
		}
		outline.Sides[sink.Topic] = Sides{Above: above, Below: below}
	}
	nodes := slices.Clone(o.nodes)
	for _, global := range p.Globals {
		nodes = append(nodes, global.Nodes...)
	}
	for _, node := range nodes {
		outline.Nodes[node.StoredID()] = NodeDigest{o.wiring(node), digestOf(o.codeOf(node.Slots()...))}
	}
	return outline
}

// Downstream returns the IDs of the nodes that match, and of all that their records reach.
func (p *Plan) Downstream(matches func(*Node) bool) map[string]bool {
	o, reached := p.newOutliner(nil), map[string]bool{}
	for _, node := range ancestorsFirst(o.nodes, o.parents) {
		if matches(node) || slices.ContainsFunc(o.parents(node), func(parent *Node) bool { return reached[parent.ID] }) {
			reached[node.ID] = true
		}
	}
	return reached
}

func digestOf(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return fmt.Sprintf("%x", sum[:6])
}

// parents returns the nodes in the node's from list, even if a repartition lies between.
func (o *outliner) parents(node *Node) (parents []*Node) {
	for i := 0; i < len(node.Parents) && !node.Global; i++ {
		name, _ := config.SplitFrom(node.Parents[i])
		parents = append(parents, o.named[name])
	}
	return parents
}

func (o *outliner) storedParents(node *Node) (names []string) {
	for i, parent := range o.parents(node) {
		names = append(names, parent.StoredName+strings.TrimPrefix(node.Parents[i], parent.Name))
	}
	return names
}

// walkUp visits each of nodes once, and the parents of those for which visit says so.
func (o *outliner) walkUp(nodes []*Node, visit func(*Node) (goOn bool)) {
	ancestorsFirst(nodes, func(node *Node) []*Node {
		if !visit(node) {
			return nil
		}
		return o.parents(node)
	})
}

func (o *outliner) codeOf(slots ...*Slot) (parts []string) {
	for _, slot := range slots {
		if slot != nil {
			code := o.code(slot)
			parts = append(parts, slot.Part, code.module(), string(code.Config))
		}
	}
	return parts
}

// place returns a digest of what a node reads and writes apart from its parents' records, such as topics and stores.
func (o *outliner) place(node *Node) string {
	parts := []any{node.Topic, node.Topics, node.Timestamp, node.DropsLate, o.repartitionOf[node] != nil}
	if node.Pattern != nil {
		parts = append(parts, node.Pattern.Name)
	}
	if slot := node.Processor; slot != nil {
		parts = append(parts, slot.Stores, slot.Globals)
	}
	return digestOf(parts...)
}

func (o *outliner) wiring(node *Node) string {
	var plugins []string
	for _, slot := range node.Slots() {
		plugins = append(plugins, slot.Part, slot.Plugin.Name)
	}
	return digestOf(o.place(node), o.storedParents(node), plugins)
}

// work returns a digest of what a node does. It leaves out names and the error handler, which change no result.
func (o *outliner) work(node *Node) string {
	return digestOf(o.place(node), o.codeOf(node.Key, node.Value, node.Processor))
}

func (o *outliner) digestsOfParents(node *Node) (digests []string) {
	for i, parent := range o.parents(node) {
		if o.above[parent] == "" {
			o.above[parent] = digestOf(o.work(parent), o.digestsOfParents(parent))
		}
		digests = append(digests, o.above[parent]+strings.TrimPrefix(node.Parents[i], parent.Name))
	}
	return digests
}

func (o *outliner) digestBelow(node *Node) string {
	if o.below[node] != "" {
		return o.below[node]
	}
	var children []string
	for _, child := range o.nodes {
		for _, from := range child.Parents {
			if name, output := config.SplitFrom(from); o.named[name] == node {
				children = append(children, output+" "+o.digestBelow(child))
			}
		}
	}
	slices.Sort(children)
	o.below[node] = digestOf(o.work(node), children)
	return o.below[node]
}
