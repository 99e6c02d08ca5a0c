package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Admit returns an error unless the plan can keep running with the changed manifests in place of the ones it was built
// from. A swap needs this, since it cannot change the plan.
func (p *Plan) Admit(changed Manifests) error {
	manifests := maps.Collect(maps.All(p.manifests))
	maps.Copy(manifests, changed)
	next, err := buildKeeping(p.config, manifests, p.history, p.Repartitions)
	if err == nil {
		err = p.differsFrom(next)
	}
	if err != nil {
		return err
	}
	return checkSinkWriters(p.config, manifests)
}

// Under returns the plan of the same file for an application with that history. If the history makes no difference, it
// returns p itself, and stores the history in p for Admit.
func (p *Plan) Under(history History) (*Plan, error) {
	next, err := Build(p.config, p.manifests, history)
	if err != nil || next.Hash != p.Hash || p.differsFrom(next) != nil {
		return next, err
	}
	p.history = history
	return p, nil
}

func (p *Plan) differsFrom(next *Plan) error {
	before := map[string]*Node{}
	for _, slot := range p.Slots {
		before[slot.Node.ID] = slot.Node
	}
	for _, slot := range next.Slots {
		node, old := slot.Node, before[slot.Node.ID]
		if node.lacksTable && !old.lacksTable {
			return fmt.Errorf("the rows that %s gets could share keys, so they would need a repartition, and a swap cannot add one\n"+
				"  put the change in the pipeline's file, and deploy that", node.Label)
		}
		if slot != node.Processor || node.Global {
			continue
		}
		_, repartitioned := before["source:"+node.Name+repartitionSuffix]
		if node.AddedBecause != "" && !repartitioned || node.Pinned != "" && old.Pinned == "" ||
			node.Route.String() != old.Route.String() || node.CheckPath.String() != old.CheckPath.String() {
			return fmt.Errorf("the input of %s would have to be routed otherwise, since %s, and a swap cannot do that\n"+
				"  put the change in the pipeline's file, and deploy that",
				node.Label, cmp.Or(node.Pinned, node.AddedBecause, "it finds its state in another way"))
		}
		checked := func(was, is *Node) bool { return was != nil || is == nil }
		if node.Timed && !old.Timed || node.ReadsAsOf() && !old.ReadsAsOf() {
			return fmt.Errorf("%s would need its records in time order, and a swap cannot bring that about\n"+
				"  put the change in the pipeline's file, and deploy that", node.Label)
		}
		if node.Follows != old.Follows || !slices.Equal(node.rowSources, old.rowSources) ||
			node.CarriesRows != old.CarriesRows || node.Manifest.Rows != old.Manifest.Rows && len(old.Outlets) > 0 {
			return fmt.Errorf("%s would take or give a table in another way, and a swap cannot bring that about\n"+
				"  put the change in the pipeline's file, and deploy that", node.Label)
		}
		if node.ByKey && !old.ByKey || !slices.EqualFunc(old.Owners, node.Owners, checked) {
			return fmt.Errorf("%s would use its stores in a way that the running tasks do not check\n"+
				"  put the change in the pipeline's file, and deploy that", node.Label)
		}
	}
	return nil
}
