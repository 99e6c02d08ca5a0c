package plan

import (
	"fmt"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// builder holds what Build knows beyond the nodes themselves.
type builder struct {
	config    *config.Config
	plan      *Plan
	manifests Manifests
	history   History
	// kept lists the repartitions of a running plan, which must stay whatever the manifests say.
	kept []string
	// waiting names the processors that get a repartition so that they can wait for a table, or for one of their inputs.
	waiting []string
	report  yamlfile.Report

	// nodes holds the nodes that tasks run, in the order of the file. It leaves out the sinks of repartitions.
	nodes []*Node
	// named holds sources and processors.
	named map[string]*Node
	// from holds the from list of each processor and sink, and processors holds each processor's entry in the file.
	from       map[*Node][]config.Ref
	processors map[*Node]config.Processor
	// types holds what each source and processor takes and gives.
	types map[*Node]nodeTypes
	// parents holds each node's parents within its subtopology.
	parents       map[*Node][]*Node
	repartitions  map[*Node]*repartition
	subtopologyOf map[*Node]*Subtopology
	// places holds where the file declares each source.
	places map[*Node]config.Position
}

// repartition is the internal topic in front of a processor.
type repartition struct {
	processor config.Processor
	source    *Node
	sinks     []*Node
}

// Build plans a Config from config.Load. It is pure: equal arguments give an equal
// plan on every instance. An error is config.Errors.
func Build(c *config.Config, manifests Manifests, history History) (*Plan, error) {
	return buildKeeping(c, manifests, history, nil)
}

// ProcessorSlots returns the slot of each processor in a file, so that the caller can collect the manifests that Build
// needs. The slots' nodes belong to no plan.
func ProcessorSlots(c *config.Config) (slots []*Slot) {
	b := newBuilder(c, nil)
	for _, global := range b.plan.Globals {
		slots = append(slots, global.Nodes[1].Processor)
	}
	for _, node := range b.nodes {
		if node.Processor != nil {
			slots = append(slots, node.Processor)
		}
	}
	return slots
}

// newBuilder makes the nodes that the file names.
func newBuilder(c *config.Config, manifests Manifests) *builder {
	b := &builder{
		config:        c,
		manifests:     manifests,
		plan:          &Plan{Partitioners: map[string]partitioner.Partitioner{}, config: c, manifests: manifests},
		named:         map[string]*Node{},
		from:          map[*Node][]config.Ref{},
		processors:    map[*Node]config.Processor{},
		types:         map[*Node]nodeTypes{},
		parents:       map[*Node][]*Node{},
		repartitions:  map[*Node]*repartition{},
		subtopologyOf: map[*Node]*Subtopology{},
		places:        map[*Node]config.Position{},
	}
	for _, global := range c.Globals {
		b.addGlobal(global)
	}
	b.addNodes()
	return b
}

func buildKeeping(c *config.Config, manifests Manifests, history History, kept []string, waiting ...string) (*Plan, error) {
	b := newBuilder(c, manifests)
	b.history, b.plan.history, b.kept, b.waiting = history, history, kept, waiting
	b.checkGlobals()
	b.checkStages()
	b.checkSharing()
	b.typeEdges()
	b.checkHeldUpdates()
	b.cut()
	b.connect()
	b.markStoreFeeders()
	b.planTracking()
	b.copartition()
	if err := b.report.Err(); err != nil {
		return nil, err
	}
	b.number()
	b.planTime()
	more := b.readersAheadOfTables()
	if more == nil {
		more = b.firstToMixLevels()
	}
	if more != nil {
		return buildKeeping(c, manifests, history, kept, slices.Concat(waiting, more)...)
	}
	if err := b.report.Err(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(b.nodes, b.mayDeadLetter) {
		b.plan.DeadLetterTopic = c.Settings.DeadLetterTopic
	}
	b.plan.Hash = b.hash()
	return b.plan, nil
}

func newNode(kind NodeKind, name string, onError config.Ref) *Node {
	node := &Node{Kind: kind, ID: kind.String() + ":" + name, Name: name, StoredName: name, Label: fmt.Sprintf("%s %q", kind, name)}
	node.OnError = node.slot(onError, abi.RoleHandler, "")
	return node
}

// slot returns nil when the file names no plugin.
func (n *Node) slot(plugin config.Ref, role abi.Role, part string) *Slot {
	if plugin.Name == "" {
		return nil
	}
	return &Slot{Plugin: plugin, Role: role, Node: n, Part: part}
}

func (n *Node) setFormats(role abi.Role, key, value config.Ref) {
	n.Key, n.Value = n.slot(key, role, "key"), n.slot(value, role, "value")
}

func names(refs []config.Ref) (names []string) {
	for _, ref := range refs {
		names = append(names, ref.Name)
	}
	return names
}

func (b *builder) addGlobal(global config.Global) {
	source, processor := newNode(Source, global.Name, global.OnError), newNode(Processor, global.Name, global.OnError)
	nodes := []*Node{source, processor}
	for _, node := range nodes {
		node.ID, node.Label, node.Global = "global-"+node.ID, fmt.Sprintf("global %q", global.Name), true
	}
	processor.Manifest = b.manifests[processor.ID]
	source.Topic = global.Topic.Name
	source.setFormats(abi.RoleDeserializer, global.Key, global.Value)
	source.Children = []Edge{{To: processor}}
	processor.Parents, processor.Stores = []string{global.Name}, []int{0}
	processor.Processor = processor.slot(global.Plugin, abi.RoleProcessor, "")
	processor.Processor.Config, processor.Processor.Stores = global.Config, []string{global.Name}
	b.plan.Globals = append(b.plan.Globals, &Subtopology{
		ID:      len(b.plan.Globals),
		Name:    global.Name,
		Nodes:   nodes,
		Sources: []*Node{source},
		Stores:  []*Store{{Name: global.Name, Options: config.Store{Ref: global.Ref}}},
	})
}

func (b *builder) addNodes() {
	for _, source := range b.config.Sources {
		node := newNode(Source, source.Name, source.OnError)
		node.setTopics(source)
		node.setFormats(abi.RoleDeserializer, source.Key, source.Value)
		// Only the empty path fails here, and that means none.
		node.Timestamp, _ = document.ParsePath(source.Timestamp)
		node.TimeFormat, node.MaxAhead = source.TimeFormat, source.MaxAhead
		b.nodes, b.named[node.Name], b.places[node] = append(b.nodes, node), node, source.Pos
	}
	for _, processor := range b.config.Processors {
		b.addProcessor(processor)
	}
	for _, sink := range b.config.Sinks {
		node := newNode(Sink, sink.Name, sink.OnError)
		node.Topic, node.Topics, node.Parents = sink.Topic.Name, sink.Topics, names(sink.From)
		node.setFormats(abi.RoleSerializer, sink.Key, sink.Value)
		b.nodes, b.from[node] = append(b.nodes, node), sink.From
	}
}

func (b *builder) addProcessor(processor config.Processor) {
	node := newNode(Processor, processor.Name, processor.OnError)
	node.Parents, node.DropsLate, node.StoredName = names(processor.From), processor.DropsLate, processor.StoredName()
	slot := node.slot(processor.Plugin, abi.RoleProcessor, "")
	slot.Config, slot.Stores, slot.Globals = processor.Config, names(processor.Stores), names(processor.Globals)
	slot.Stage, slot.Parents = processor.Stage, names(processor.WrittenFrom)
	node.Processor, slot.pipeline = slot, b.config
	for _, name := range slot.Globals {
		node.Globals = append(node.Globals, slices.IndexFunc(b.config.Globals, func(g config.Global) bool { return g.Name == name }))
	}
	node.Manifest, b.from[node], b.processors[node] = b.manifests[node.ID], processor.From, processor
	b.nodes, b.named[node.Name] = append(b.nodes, node), node
}

// No name in the file contains a dot, so a name with this suffix cannot clash with one.
const repartitionSuffix = ".repartition"

func (b *builder) repartitionEnd(kind NodeKind, processor config.Processor) *Node {
	node := newNode(kind, processor.Name+repartitionSuffix, processor.OnError)
	node.Label, node.StoredName = fmt.Sprintf("repartition of processor %q", processor.Name), processor.StoredName()+repartitionSuffix
	node.Topic, node.Repartition = b.config.RepartitionTopic(processor), true
	return node
}

// parent returns the node and the output that an entry of a from list names.
func (b *builder) parent(from string) (node *Node, output string) {
	name, output := config.SplitFrom(from)
	return b.named[name], output
}

// connect adds the edges, children in the order of the file.
func (b *builder) connect() {
	for _, node := range b.nodes {
		for i, from := range node.Parents {
			parent, output := b.parent(from)
			to := node
			if r := b.repartitions[node]; r != nil {
				to = b.repartitionSink(r, b.subtopologyOf[parent])
			}
			parent.Children = append(parent.Children, Edge{Output: output, To: to, Parent: i})
		}
	}
}

// repartitionSink returns the sink of r in sub, adding it at the first call.
func (b *builder) repartitionSink(r *repartition, sub *Subtopology) *Node {
	if at := slices.IndexFunc(r.sinks, func(sink *Node) bool { return b.subtopologyOf[sink] == sub }); at >= 0 {
		return r.sinks[at]
	}
	sink := b.repartitionEnd(Sink, r.processor)
	sink.ID, sink.Route = sink.ID+"."+sub.Name, r.source.Route
	sink.Parents = names(r.processor.From)
	r.sinks, sub.Nodes, b.subtopologyOf[sink] = append(r.sinks, sink), append(sub.Nodes, sink), sub
	return sink
}

// number gives nodes their indexes and slots their IDs.
func (b *builder) number() {
	p := b.plan
	for _, sub := range slices.Concat(p.Globals, p.Subtopologies) {
		for i, node := range sub.Nodes {
			node.Index = i
			for _, slot := range node.Slots() {
				slot.ID = len(p.Slots)
				p.Slots = append(p.Slots, slot)
			}
		}
	}
}

// Slots lists the places where the node names a plugin.
func (n *Node) Slots() []*Slot {
	return slices.DeleteFunc(append([]*Slot{n.Key, n.Value, n.Processor, n.OnError}, n.Migrations...), func(slot *Slot) bool { return slot == nil })
}

func (b *builder) mayDeadLetter(node *Node) bool {
	builtin := b.config.Plugins[node.OnError.Plugin.Name].Builtin
	return builtin != "fail" && builtin != "skip"
}

func (k NodeKind) String() string { return [...]string{"source", "processor", "sink"}[k] }
