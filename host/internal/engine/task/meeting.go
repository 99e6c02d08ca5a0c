package task

import (
	"errors"
	"slices"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Taking a whole batch through one node after another gives the same results as depth-first order, unless two paths
// meet in a node, a store or a topic. A node where paths meet is called a meeting. It can still get its records in one
// call: they are held until the branches above it are done, and then sorted by their inputs. Wherever else paths meet,
// the batch goes one record at a time.

// errOrderUnknown ends an attempt that has held records whose depth-first order it cannot tell.
var errOrderUnknown = errors.New("the order of merged records is unknown")

// stepwiseBatches is how many batches go one record at a time after errOrderUnknown, since it is likely to recur.
const stepwiseBatches = 100

// paths describes what lies below a node at which batches start.
type paths struct {
	meet bool
	// meetings is the nodes where paths meet, upstream first. It is empty unless records can be held at every one.
	meetings []*plan.Node
	// stepwiseLeft counts down from stepwiseBatches.
	stepwiseLeft int
}

func pathsBelow(start *plan.Node) (p paths) {
	nodes, ways := nodesBelow(start), map[*plan.Node][]int{}
	canHold := true
	for i, n := range nodes {
		if slices.ContainsFunc(nodes[:i], func(other *plan.Node) bool { return shareStoreOrTopic(n, other) }) {
			return paths{meet: true}
		}
		// A node with FromStage changes the batch's spellings for all later nodes (see
		// keepSpellings), so order matters.
		canHold = canHold && n.FromStage == nil
		for _, edge := range n.Children {
			if len(ways[edge.To]) == 1 {
				p.meetings = append(p.meetings, edge.To)
			}
			// A held record's Parent must identify the edge by which it came.
			canHold = canHold && !slices.Contains(ways[edge.To], edge.Parent)
			ways[edge.To] = append(ways[edge.To], edge.Parent)
		}
	}
	p.meet = len(p.meetings) > 0
	// A table's outlets need all the results of its updates at once, so no meeting below a table can hold records.
	feedsMeeting := func(n *plan.Node) bool {
		return slices.ContainsFunc(nodesBelow(n)[1:], func(below *plan.Node) bool { return slices.Contains(p.meetings, below) })
	}
	if !canHold || slices.ContainsFunc(nodes, func(n *plan.Node) bool { return len(n.Outlets) > 0 && feedsMeeting(n) }) {
		p.meetings = nil
	}
	// This sorts upstream first, since a node has more nodes below it than any node that it feeds.
	slices.SortStableFunc(p.meetings, func(a, b *plan.Node) int { return len(nodesBelow(b)) - len(nodesBelow(a)) })
	return p
}

// nodesBelow returns start, and then each node that it feeds.
func nodesBelow(start *plan.Node) []*plan.Node {
	nodes := []*plan.Node{start}
	for i := 0; i < len(nodes); i++ {
		for _, edge := range nodes[i].Children {
			if !slices.Contains(nodes, edge.To) {
				nodes = append(nodes, edge.To)
			}
		}
	}
	return nodes
}

func shareStoreOrTopic(a, b *plan.Node) bool {
	if a.Kind == plan.Sink && b.Kind == plan.Sink {
		return a.Topic == b.Topic || a.Topic == "" || b.Topic == ""
	}
	return slices.ContainsFunc(a.Stores, func(store int) bool { return slices.Contains(b.Stores, store) })
}

// meetingState is the state of an attempt that holds records at its meetings.
type meetingState struct {
	// held is indexed like paths.meetings, and empty in an attempt that holds nothing.
	held []heldRecords
	// overtaken says that the records of one input may have reached a meeting in another order than depth first.
	overtaken bool
}

// heldRecords is copies of what has reached a meeting. The rest is scratch.
type heldRecords struct {
	arrived, sorted []plugin.Record
	bytes           arena
	places          []int
}

// beginMerging decides whether the attempt holds records at its meetings.
func (r *runner) beginMerging() {
	r.merging = meetingState{}
	p := &r.start.paths
	if len(p.meetings) == 0 || len(r.inputs) == 1 {
		return
	}
	if p.stepwiseLeft > 0 {
		p.stepwiseLeft--
		return
	}
	for len(r.ctx.held) < len(p.meetings) {
		r.ctx.held = append(r.ctx.held, heldRecords{})
	}
	r.merging.held = r.ctx.held[:len(p.meetings)]
	for i := range r.merging.held {
		r.merging.held[i].reset()
	}
}

func (m *meetingState) isOn() bool { return len(m.held) > 0 }

func (h *heldRecords) reset() {
	h.arrived = h.arrived[:0]
	if cap(h.arrived) > 16*maxBatchRecords {
		h.arrived, h.sorted = nil, nil
	}
	h.bytes.reset()
}

// noteFork sets overtaken if a node with several children has several outputs for one input. Each child gets all the
// outputs before the next child gets any, which is depth-first order only if each input has at most one output.
func (m *meetingState) noteFork(from *node, outputs []plugin.Record) {
	for i := range outputs {
		m.overtaken = m.overtaken || outputs[i].Input < from.nextInput
		from.nextInput = outputs[i].Input + 1
	}
}

// add copies records, since a reply lasts only until its node is next called.
func (h *heldRecords) add(records []plugin.Record) error {
	for i := range records {
		if records[i].Row != nil {
			return errOrderUnknown
		}
		h.arrived = append(h.arrived, records[i])
		record := &h.arrived[len(h.arrived)-1]
		record.Key, record.Value, record.Output = h.bytes.copy(record.Key), h.bytes.copy(record.Value), nil
		record.Headers, record.Target = h.bytes.copy(record.Headers), h.bytes.copy(record.Target)
	}
	return nil
}

// byInput is a counting sort, which keeps the records of one input in the order of their arrival.
func (h *heldRecords) byInput(inputs int) []plugin.Record {
	h.places = append(h.places[:0], make([]int, inputs+1)...)
	for i := range h.arrived {
		h.places[h.arrived[i].Input+1]++
	}
	for input := range inputs {
		h.places[input+1] += h.places[input]
	}
	h.sorted = slices.Grow(h.sorted[:0], len(h.arrived))[:len(h.arrived)]
	for i := range h.arrived {
		place := &h.places[h.arrived[i].Input]
		h.sorted[*place] = h.arrived[i]
		*place++
	}
	return h.sorted
}

// releaseHeld hands each meeting its records.
func (r *runner) releaseHeld() error {
	for i := range r.merging.held {
		records := r.merging.held[i].byInput(len(r.inputs))
		for j := 1; r.merging.overtaken && j < len(records); j++ {
			if records[j].Input == records[j-1].Input && records[j].Parent != records[j-1].Parent {
				return errOrderUnknown
			}
		}
		for some := range slices.Chunk(records, maxBatchRecords) {
			if err := r.arrive(r.nodes[r.start.paths.meetings[i].Index], some); err != nil {
				return err
			}
		}
		// This meeting's outputs reach later meetings after all other records, which may not be depth-first order.
		r.merging.overtaken = true
	}
	return nil
}
