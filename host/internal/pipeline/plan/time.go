package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/wasmstreams/wasmstreams/host/internal/support/eventtime"
)

// LateOutput is the output for records that come after their window has closed.
const LateOutput = "late"

// Timing is a node's part in event time.
type Timing struct {
	// Timed marks a node whose results depend on the order or the time of its records, and all
	// that feed one. Timed sources are read in time order, and timed repartitions carry progress.
	Timed bool
	// Clock is the index of the task's event clock that the node uses. Timed sources share a clock if their records
	// meet.
	Clock int
	// Level is above 0 only in a subtopology that feeds itself through a repartition. There a source cannot wait for
	// sources of a higher level, since they wait for it.
	Level int
	// Rank decides which source goes first at equal times: a table's source goes before that of the records which look
	// the table up.
	Rank int

	// TimeFormat and MaxAhead are a source's.
	TimeFormat eventtime.Format
	MaxAhead   time.Duration
	// FillsTables marks a source whose order matters only to tables that are read as of a time.
	FillsTables bool
	// Senders are the sinks that write a repartition's source.
	Senders []Sender
	// BelowWindows marks a repartition's source with a node above it that may hold results back.
	BelowWindows bool
	// FirstParent, on a repartition's sink, is the first entry of Parents that leads to it.
	FirstParent uint16
	// DropsLate marks a processor that says late: drop.
	DropsLate bool
}

// Sender is a repartition's sink.
type Sender struct {
	Subtopology *Subtopology
	Sink        *Node
}

// planTime decides where the order of records matters, and what keeps it.
func (b *builder) planTime() {
	b.markTimed()
	for _, sub := range b.plan.Subtopologies {
		for _, source := range sub.Sources {
			if r := b.repartitions[source]; r != nil {
				source.BelowWindows = slices.ContainsFunc(ancestorsFirst(b.senders(source), b.senders), (*Node).mayDelayResults)
				for _, sink := range r.sinks {
					source.Senders = append(source.Senders, Sender{b.subtopologyOf[sink], sink})
					sink.FirstParent = uint16(slices.IndexFunc(b.senders(source), func(n *Node) bool { return b.subtopologyOf[n] == b.subtopologyOf[sink] }))
				}
			}
		}
		if slices.Contains(ancestorsFirst(b.feeders(sub), b.feeders), sub) {
			depths := map[*Node]int{}
			for _, source := range sub.Sources {
				source.Level = b.depth(source, depths)
			}
		}
		assignClocks(sub)
		markAsOfReaders(sub)
	}
	b.markTableSources()
}

func (n *Node) mayDelayResults() bool {
	return len(n.storeNames()) > 0 && (!n.Manifest.KeepsTime || n.Manifest.Delay > 0)
}

func (b *builder) markTimed() {
	ordered := map[string]bool{}
	for _, node := range b.nodes {
		for _, store := range node.storeNames() {
			options := b.config.Stores[store]
			ordered[store] = ordered[store] || !node.Manifest.AnyOrder || options.TTL > 0 && !options.WallClock
		}
	}
	users := slices.DeleteFunc(slices.Clone(b.nodes), func(n *Node) bool {
		return !slices.ContainsFunc(n.storeNames(), func(store string) bool { return ordered[store] })
	})
	for _, node := range ancestorsFirst(users, b.senders) {
		node.Timed = true
		if node.Repartition {
			for _, sink := range b.repartitions[node].sinks {
				sink.Timed = true
			}
		}
	}
}

// depth counts the repartitions on the longest way to node.
func (b *builder) depth(node *Node, known map[*Node]int) int {
	depth, found := known[node]
	if found {
		return depth
	}
	for _, sender := range b.senders(node) {
		depth = max(depth, b.depth(sender, known))
	}
	if node.Repartition {
		depth++
	}
	known[node] = depth
	return depth
}

// assignClocks gives each node the clock and the level of the highest-level sources that feed it.
func assignClocks(sub *Subtopology) {
	shared, goesBy := disjointSets{}, map[*Node]*Node{}
	for _, node := range sub.Nodes {
		source := cmp.Or(goesBy[node], node)
		goesBy[node], node.Level = source, source.Level
		for _, edge := range node.Children {
			switch other := goesBy[edge.To]; {
			case other == nil || other.Level < source.Level:
				goesBy[edge.To] = source
			case other.Level == source.Level && edge.To.Timed:
				shared.join(source, other)
			}
		}
	}
	for _, node := range sub.Nodes {
		node.Clock = slices.Index(sub.Sources, shared.find(goesBy[node]))
	}
}

// writersOf lists the nodes that may write each store, indexed like sub.Stores.
func writersOf(sub *Subtopology) [][]*Node {
	writers := make([][]*Node, len(sub.Stores))
	for _, node := range sub.Nodes {
		for i, index := range node.Stores {
			if node.Manifest.Use(i).Access != AccessRead {
				writers[index] = append(writers[index], node)
			}
		}
	}
	return writers
}

// markAsOfReaders finds the nodes that read a store on another clock than its writers use. It ranks their sources after
// the others, and adds the nodes that need past values to Store.ReadAsOf.
func markAsOfReaders(sub *Subtopology) {
	writers := writersOf(sub)
	for _, node := range sub.Nodes {
		for i, index := range node.Stores {
			use := node.Manifest.Use(i)
			elsewhere := len(writers[index]) > 0 && !slices.ContainsFunc(writers[index], func(writer *Node) bool { return writer.Clock == node.Clock })
			if use.Access != AccessRead || !elsewhere {
				continue
			}
			if use.History > 0 {
				sub.Stores[index].ReadAsOf = append(sub.Stores[index].ReadAsOf, node)
			}
			for _, source := range sub.Sources {
				if source.Clock == node.Clock {
					source.Rank = 1
				}
			}
		}
	}
}

func (b *builder) markTableSources() {
	var tables, others []*Node
	for _, node := range b.nodes {
		isTable := node.keepsLast() && !slices.ContainsFunc(node.Stores, func(index int) bool {
			store := b.subtopologyOf[node].Stores[index]
			return store.ReadAsOf == nil || store.Options.TTL > 0
		})
		switch {
		case !node.Timed || len(node.Stores) == 0:
		case isTable:
			tables = append(tables, node)
		default:
			others = append(others, node)
		}
	}
	others = ancestorsFirst(others, b.senders)
	for _, node := range ancestorsFirst(tables, b.senders) {
		node.FillsTables = node.Kind == Source && !slices.Contains(others, node)
	}
}

// readersAheadOfTables names the processors that would read a table before its records have come through a repartition,
// and so need a repartition too. It reports an error for a processor that reads as of a time and cannot be given one.
func (b *builder) readersAheadOfTables() (names []string) {
	for _, sub := range b.plan.Subtopologies {
		writers := writersOf(sub)
		for _, node := range sub.Nodes {
			for i, index := range node.Stores {
				ahead := slices.IndexFunc(writers[index], func(writer *Node) bool { return writer.Level > node.Level })
				switch {
				case ahead < 0 || node.Manifest.Use(i).Access != AccessRead:
				case len(node.Stores) == 1 && b.repartitions[node] == nil && !node.KeysStayPut:
					names = append(names, node.Name)
				case node.ReadsAsOf():
					b.report.Addf(b.processors[node].Pos, "%s cannot wait for %s to fill store %q, since that waits for the same input: "+
						"let it have a repartition, fill the store from other records than its results, or say as_of: latest to take whatever is there",
						node.Label, writers[index][ahead].Label, sub.Stores[index].Name)
				}
			}
		}
	}
	return names
}

// firstToMixLevels names a stateful processor in which records of several levels meet, and which needs a repartition.
// Those of the lower level would come ahead of their turn, by as much as timing decides. Only one is named, since its
// repartition may cut the subtopology so that no levels remain.
func (b *builder) firstToMixLevels() []string {
	for _, sub := range b.plan.Subtopologies {
		hasState := slices.ContainsFunc(sub.Stores, func(store *Store) bool { return b.history.Filled[store.Changelog] })
		for _, node := range sub.Nodes {
			mixes := slices.ContainsFunc(b.parents[node], func(parent *Node) bool { return parent.Level < node.Level })
			// Cutting a subtopology can move the keys of any of its stores, so one that has state and has run uncut stays so.
			if mixes && node.Timed && node.ByKey && (!hasState || !b.ranWithNoRepartition(node)) {
				return []string{node.Name}
			}
		}
	}
	return nil
}

func (b *builder) ranWithNoRepartition(node *Node) bool {
	changelogs, own := b.changelogsOf(node), b.config.RepartitionTopic(b.processors[node])
	// A shared store can keep a node in the task of its inputs, even behind its own repartition.
	return b.history.fedBy(changelogs, b.types[node].in.topics) && !b.history.fedBy(changelogs, []string{own})
}

// IsRead reports whether some node reads that output.
func (n *Node) IsRead(output string) bool {
	return slices.ContainsFunc(n.Children, func(e Edge) bool { return e.Output == output })
}

// ReadsAsOf reports whether the node reads a store as of its records' timestamps.
func (n *Node) ReadsAsOf() bool {
	return slices.ContainsFunc(n.Manifest.Stores, func(use StoreUse) bool { return use.History > 0 })
}
