package letter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Route is where a letter enters a plan.
type Route struct {
	Source *plan.Node
	// Start is Source, or the only node that is to get the record.
	Start *plan.Node
	// Parent is an index into the from list of the first processor that gets the record.
	Parent uint16
}

// PlacementOf describes what decides which task gets a record of source, whose topic has that many partitions.
func PlacementOf(p *plan.Plan, source *plan.Node, partitions int32) string {
	if !source.Repartition {
		return fmt.Sprintf("partitions=%d", partitions)
	}
	return fmt.Sprintf("partitions=%d partitioner=%s by=%s", partitions, p.Partitioners[source.Topic], cmp.Or(source.Route.String(), "key"))
}

// Route finds where l enters p, or says why it cannot. The letter's input topic has that many partitions.
func (l *Letter) Route(p *plan.Plan, partitions int32) (Route, error) {
	topic := l.Input().Topic
	if topic == "" {
		return Route{}, errors.New("a timer or punctuation failed, which has no record to take up; firing it now could give a result from only a part of its state")
	}
	source := p.Source(topic)
	if source == nil {
		return Route{}, fmt.Errorf("the pipeline no longer reads %s", topic)
	}
	if l.Partition < 0 || l.Partition >= partitions {
		return Route{}, fmt.Errorf("the partition %s no longer exists", l.Input())
	}
	if now := PlacementOf(p, source, partitions); l.Placement != "" && l.Placement != now && (source.Repartition || source.Placement != nil) {
		return Route{}, fmt.Errorf("its key may belong to another task now: %s had %s, and has %s", topic, l.Placement, now)
	}
	route, first := Route{Source: source, Start: source}, source
	if source.Repartition {
		first = source.Children[0].To
	}
	if l.Entry != "" {
		first = nodeBeside(p, source, l.Entry)
		if first == nil {
			return Route{}, fmt.Errorf("only node %q is to get it, and that is gone from the tasks which read %s", l.Entry, topic)
		}
		route.Start = first
	}

	if first.CarriesRows {
		return Route{}, fmt.Errorf("it is a change of a table that %s follows, and the row may have changed since; write the row to its topic again", first.Label)
	}

	parent := 0
	switch {
	case l.Kind == "" && l.Entry != "":
		i := slices.IndexFunc(source.Children, func(e plan.Edge) bool { return e.To == first })
		if i < 0 {
			return Route{}, fmt.Errorf("only %s is to get it, and that no longer reads straight from %s", first.Label, source.Label)
		}
		parent = max(0, source.Children[i].Parent)
	case len(first.Parents) > 1:
		parent = slices.IndexFunc(first.Parents, func(from string) bool { return storedFrom(p, from) == l.From })
		if l.From == "" {
			return Route{}, fmt.Errorf("it does not say which input of %s it came from", first.Label)
		} else if parent < 0 {
			return Route{}, fmt.Errorf("it came from %q, which %s no longer reads", l.From, first.Label)
		}
	}
	route.Parent = uint16(parent)
	return route, nil
}

// EntryOf returns the Letter.Entry of a record that only this processor or sink is to get.
func EntryOf(n *plan.Node) string {
	if n.Kind == plan.Sink {
		return n.ID
	}
	return n.StoredName
}

// nodeBeside returns the node that a Letter.Entry names, if that is in the subtopology of source, or else nil.
func nodeBeside(p *plan.Plan, source *plan.Node, entry string) *plan.Node {
	for _, sub := range p.Subtopologies {
		for _, n := range sub.Nodes {
			if n.Kind != plan.Source && EntryOf(n) == entry && slices.Contains(sub.Sources, source) {
				return n
			}
		}
	}
	return nil
}

// From returns the Letter.From of a record that processor has got from one of its parents.
func From(p *plan.Plan, processor *plan.Node, parent uint16) string {
	if int(parent) >= len(processor.Parents) {
		return ""
	}
	return storedFrom(p, processor.Parents[parent])
}

// storedFrom returns an entry of a from list, NODE or NODE.OUTPUT, with NODE replaced by the node's stored name.
func storedFrom(p *plan.Plan, from string) string {
	name, _, _ := strings.Cut(from, ".")
	for _, sub := range p.Subtopologies {
		for _, n := range sub.Nodes {
			if n.Kind != plan.Sink && n.Name == name {
				return n.StoredName + from[len(name):]
			}
		}
	}
	return from
}
