// Package plan turns a pipeline's file and its plugins' manifests into the graph that tasks run. It gives each edge a
// type, adds the repartitions that the types call for, refuses what would give wrong results, and cuts the graph into
// subtopologies.
//
// Start with the types in plan.go: a [Plan] has a list of [Subtopology], each a graph of [Node], and a [Slot] is a
// place where a node runs a plugin. Then read [Build], whose passes are listed in buildKeeping. A [Manifest] is what a
// plugin tells the planner. A [Layout] adds partition counts to a plan, and an [Outline] summarises a plan so that
// changes to it can be judged.
package plan

import (
	"path"
	"slices"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/partitioner"
)

// Plan is the whole pipeline. Its graph does not change once built.
type Plan struct {
	// Subtopologies is indexed by ID, each after those that feed it, unless it
	// feeds them too: a store or a join can span both sides of a repartition.
	// The order of the file has no bearing on IDs.
	Subtopologies []*Subtopology
	// Repartitions lists the repartition topics, each after all whose records
	// can reach it. Unlike that of Subtopologies, this order always exists.
	Repartitions []string
	// Globals holds, for each global, one source, one processor and one store
	// that bears the global's name.
	Globals []*Subtopology
	// Slots is indexed by Slot.ID.
	Slots []*Slot
	// DeadLetterTopic is empty when no task's handler can ask for one.
	DeadLetterTopic string
	// Partitioners says how to place keys in each topic that a task reads. Other topics take Murmur2, the zero value.
	Partitioners map[string]partitioner.Partitioner
	// Hash covers what the instances of a group must agree on: which topics
	// and stores each subtopology has, and how its repartitions are keyed.
	Hash string

	// groups holds each source of a task exactly once, feeders first.
	groups []*copartitionGroup
	// These are what the plan was made from.
	config    *config.Config
	manifests Manifests
	history   History
}

// Subtopology is the part of the graph that one task runs.
type Subtopology struct {
	// Name is the name of the source whose topic sorts first, so edits to other subtopologies do not change it.
	Name string
	// ID numbers the subtopology within one plan. Nothing that is stored is identified by it.
	ID int
	// Nodes is indexed by Node.Index, parents before children.
	Nodes []*Node
	// Sources each read different topics.
	Sources []*Node
	Stores  []*Store
}

// Reads reports whether one of the sources reads topic.
func (s *Subtopology) Reads(topic string) bool {
	return slices.ContainsFunc(s.Sources, func(n *Node) bool { return n.Reads(topic) })
}

// Store is a store of a subtopology.
type Store struct {
	Name    string
	Options config.Store
	// Changelog is empty for a global.
	Changelog string
	// ReadAsOf lists the nodes that read the store as it was at their records' timestamps.
	ReadAsOf []*Node
	// Followers lists the stores that hold data derived from the rows of this store's table.
	Followers []*Store
	// Mirrors lists other stores that hold some of those rows. Unlike a follower, a mirror need not have seen every
	// row.
	Mirrors []*Store
	// Migration is nil at version 1, and where old entries are kept or deleted with no plugin.
	Migration *Slot
}

// IsQueryable is false for the store of a sink's table, which holds only the task's own notes.
func (s *Store) IsQueryable() bool { return !config.IsStoreOfSink(s.Name) }

// NodeKind tells sources, processors and sinks apart.
type NodeKind uint8

// The kinds of node.
const (
	Source NodeKind = iota
	Processor
	Sink
)

// Node is one step of a subtopology.
type Node struct {
	Kind NodeKind
	// ID is unique in the plan, as in source:orders. It is made of names alone.
	ID string
	// Name is the one in the file. The ends of a repartition are PROCESSOR.repartition.
	Name string
	// StoredName is the name under which the node's timers and clocks are stored. A rename does not change it.
	StoredName string
	Index      int
	// Label names the node in messages, as in `source "orders"`.
	Label string
	// Global marks the two nodes of a global.
	Global bool

	// Topic is what a source reads or a sink writes. A sink has either Topic
	// or Topics, the patterns of path.Match. A source has Topic, a list of Topics or a Pattern.
	Topic   string
	Topics  []string
	Pattern *config.Pattern
	// Repartition marks the sink and the source of a repartition topic. Such
	// a sink's Key gives only the bytes to hash, and neither has a Value.
	Repartition bool
	// KeyTopic, on a repartition's sink, is the topic name that its Key format is given: the directly read topic whose
	// keys it must match, or else Topic. Without it, a format that finds its schema by the topic's name would give
	// different bytes to hash.
	KeyTopic string
	// Placement is set on a source whose topic is read directly into a store.
	Placement *Placement
	// Timestamp is a source's path into the value.
	Timestamp []string

	// Key and Value are nil where bytes pass as they are. OnError is never
	// nil: both ends of a repartition take its processor's handler.
	Key, Value, Processor, OnError *Slot
	// Migrations holds the migration slots of the stores that the node writes.
	Migrations []*Slot

	// Parents is a processor's or a sink's from list, as written.
	Parents []string
	// Stores indexes Subtopology.Stores, and Globals indexes Plan.Globals.
	Stores, Globals []int
	Children        []Edge

	// Manifest is the processor's manifest when the plan was made. Gives is what its main output carries.
	Manifest Manifest
	Gives    Kind
	// Route is set on a repartition that does not go by key, and on its processor.
	Route *Route
	// AddedBecause says why a processor has a repartition that the file does not ask for.
	AddedBecause string
	// Pinned says why the processor would be routed differently if it had no state yet. It keeps the routing of its
	// existing state.
	Pinned string
	// KeysStayPut marks a processor that says repartition: false.
	KeysStayPut bool

	Timing
	Tracking

	// The remaining fields let the task check, as it runs, what the planner could not.

	// ByKey marks a processor whose input must be in the partitions of its keys. FeedsStore marks a node whose records
	// reach such a processor with no repartition between.
	ByKey, FeedsStore bool
	// CheckPath is a field that must equal the key in each record that the processor gets.
	CheckPath *Route
	// Owners is indexed like Stores. An element is the other node that is the store's only writer, or nil.
	Owners []*Node
}

// Edge leads from an output of a node to a child.
type Edge struct {
	// Output is empty for the main output.
	Output string
	To     *Node
	// Parent indexes To.Parents. An edge into a repartition's sink holds the
	// index for the processor behind it, which travels with each record; the
	// edge out of its source holds -1.
	Parent int
	// Follow is set where the rows of a table leave the stateless nodes below it.
	Follow Follow
	// SkipsDeletes keeps a table's tombstones from reaching To, since the task itself makes the tombstones that are
	// needed below.
	SkipsDeletes bool
}

// Slot is one place where the pipeline names a plugin. Each thread has its own
// instance for each slot.
type Slot struct {
	ID     int
	Plugin config.Ref
	Role   abi.Role
	Node   *Node
	// Part is key or value for a format.
	Part string
	// Config is the node's config, whose fields override those of the plugin's.
	Config config.PluginConfig
	// Stores and Globals name what a processor may reach.
	Stores, Globals []string
	// Stage is the name of the stage, if the node is one that a manifest has asked for. For a stage, and for the
	// processor that asked for it, Parents is that processor's from list as written in the file.
	Stage   string
	Parents []string
	// StoreVersion is what a migration brings entries to.
	StoreVersion int64
	// Optional lets the plugin lack the role: a store with no old entries needs no migration.
	Optional bool

	// pipeline is set for the processor of a task.
	pipeline *config.Config
}

// Source returns the node of a task that reads topic, or nil.
func (p *Plan) Source(topic string) *Node {
	for _, sub := range p.Subtopologies {
		if i := slices.IndexFunc(sub.Sources, func(n *Node) bool { return n.Reads(topic) }); i >= 0 {
			return sub.Sources[i]
		}
	}
	return nil
}

// SinkMayWrite reports whether a sink names topic, or has a pattern that matches it.
func (p *Plan) SinkMayWrite(topic string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, topic)
		return matched
	}
	return slices.ContainsFunc(p.Subtopologies, func(sub *Subtopology) bool {
		return slices.ContainsFunc(sub.Nodes, func(n *Node) bool {
			return n.Kind == Sink && (n.Topic == topic || slices.ContainsFunc(n.Topics, matches))
		})
	})
}
